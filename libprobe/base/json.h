// JSON from and to people and programs that are not trusted.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace nlohmann {

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json(nullptr);
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

}  // namespace nlohmann

namespace fc {

using Json = nlohmann::json;

// A discarded value if `text` is not JSON. Deep nesting is dropped, since copying it would recurse.
inline Json parse_json(std::string_view text) {
  constexpr int max_depth = 16;
  return Json::parse(
      text, [](int depth, Json::parse_event_t, Json&) { return depth < max_depth; }, false);
}

template <class T>
std::optional<T> json_as(const Json& json) {
  try {
    return json.is_object() ? std::optional<T>(json.get<T>()) : std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

// Bytes that are not UTF-8 are replaced. With no indent the text is one line.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace fc
