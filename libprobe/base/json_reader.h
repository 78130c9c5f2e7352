// Fills values from untrusted JSON, and names the first member that does not fit.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace fc {

// A type takes part by listing its members:
//
//   template <class Visit> void members(Visit& visit, Point& point) { visit("x", point.x); }
//
// An enumeration takes part through name_of and last_value. Texts come out printable. An absent
// or null member keeps its default value.
class JsonReader {
 public:
  // Empty if all went well.
  template <class Value>
  static std::string fill(const Json& json, Value& value) {
    JsonReader reader;
    reader.get(json, value);
    return reader.problem_;
  }

  template <class Value>
  void operator()(const char* name, Value& value) {
    const auto member = object_->find(name);
    if (member == object_->end() || member->is_null()) return;
    name_ = name;
    get(*member, value);
  }

 private:
  static constexpr size_t max_text = 64 * kib;

  bool expect(bool fits, std::string_view what) {
    if (!fits && problem_.empty()) problem_ = cat('"', name_, "\" is not ", what);
    return problem_.empty();
  }

  void get(const Json& json, std::string& text) {
    if (!expect(json.is_string(), "a string")) return;
    text = printable(json.get_ref<const std::string&>(), max_text);
  }
  void get(const Json& json, bool& flag) {
    if (expect(json.is_boolean(), "true or false")) flag = json.get<bool>();
  }
  void get(const Json& json, double& number) {
    constexpr double highest = 1e9;
    const bool fits = json.is_number() && json.get<double>() >= 0 && json.get<double>() <= highest;
    if (expect(fits, "a number in range")) number = json.get<double>();
  }
  template <class T>
  void get(const Json& json, std::optional<T>& value) {
    get(json, value.emplace());
  }
  template <class T>
  void get(const Json& json, std::vector<T>& list) {
    if (!expect(json.is_array(), "a list")) return;
    for (const Json& item : json) get(item, list.emplace_back());
  }
  template <class T>
  void get(const Json& json, std::map<std::string, T>& map) {
    if (!expect(json.is_object(), "an object")) return;
    for (const auto& item : json.items()) get(item.value(), map[printable(item.key(), max_text)]);
  }
  template <class T>
  void get(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      get_enumerator(json, value);
    } else if constexpr (std::is_integral_v<T>) {
      const bool fits = json.is_number_unsigned()
                            ? std::in_range<T>(json.get<uint64_t>())
                            : json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
      if (expect(fits, "a whole number in range")) value = json.get<T>();
    } else if (expect(json.is_object(), "an object")) {
      const Json* outer = std::exchange(object_, &json);
      members(*this, value);
      object_ = outer;
    }
  }
  template <class Enum>
  void get_enumerator(const Json& json, Enum& value) {
    std::string name;
    get(json, name);
    for (int i = 0; i <= static_cast<int>(last_value(Enum{})); ++i) {
      value = static_cast<Enum>(i);
      if (name_of(value) == name) return;
    }
    expect(false, "a known value");
  }

  const Json* object_ = nullptr;
  std::string_view name_ = "the document";
  std::string problem_;
};

}  // namespace fc
