// The compact encoding of everything that travels between nodes: varints and counted strings.
//
// A type takes part by listing its fields once, for both directions:
//
//   template <class Wire> void fields(Wire& wire, Point& point) { wire(point.x, point.y); }
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/node_set.h"

namespace fc {

class WireWriter {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  std::string take() { return std::move(bytes_); }

 private:
  void put_number(uint64_t number);
  void put(const std::string& text);
  void put(const NodeSet& nodes);

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& list) {
    put(list.size());
    for (const T& item : list) put(item);
  }
  template <class Key, class Value>
  void put(const std::map<Key, Value>& map) {
    put(map.size());
    for (const auto& [key, value] : map) (*this)(key, value);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      put_number(static_cast<uint64_t>(value));
    } else {
      fields(*this, const_cast<T&>(value));  // Only read: one field list serves both directions.
    }
  }

  std::string bytes_;
};

// Reads untrusted bytes. After the first fault every read yields zero, and `ok` is false.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }

 private:
  uint64_t get_number(uint64_t highest);
  void get(std::string& text);
  void get(NodeSet& nodes);

  template <class T>
  void get(std::optional<T>& value) {
    if (get_number(1) != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& list) {
    for (uint64_t left = get_number(rest_.size()); left > 0 && ok_; --left) {
      get(list.emplace_back());
    }
  }
  template <class Key, class Value>
  void get(std::map<Key, Value>& map) {
    for (uint64_t left = get_number(rest_.size()); left > 0 && ok_; --left) {
      Key key{};
      Value value{};
      (*this)(key, value);
      map.emplace(std::move(key), std::move(value));
    }
  }
  // An enumeration names its highest value with an overload of `last_value`.
  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(get_number(static_cast<uint64_t>(last_value(T{}))));
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(get_number(std::numeric_limits<T>::max()));
    } else {
      fields(*this, value);
    }
  }

  std::string_view rest_;
  bool ok_ = true;
};

template <class T>
std::string encode(const T& value) {
  WireWriter writer;
  writer(value);
  return writer.take();
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
  WireReader reader(bytes);
  T value{};
  reader(value);
  if (!reader.ok() || !reader.at_end()) return std::nullopt;
  return value;
}

}  // namespace fc
