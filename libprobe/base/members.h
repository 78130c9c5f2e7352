// A type lists its members once, and that list serves every encoding (wire.h and json.h):
//
//   struct Point { int x; int y; FC_MEMBERS(x, y) };
//
// A type that cannot hold the list, or stores a member under another name, has a function:
//
//   template <class Visit> void members(Visit& visit, Point& point) { visit("x", point.x); }
//
// An enumeration names its highest value with an overload of `last_value`.
#pragma once

#include <tuple>

#define FC_MEMBERS(...)                                     \
  static constexpr const char* member_names = #__VA_ARGS__; \
  auto tie() { return std::tie(__VA_ARGS__); }              \
  auto tie() const { return std::tie(__VA_ARGS__); }

namespace fc {

template <class Visit, class T, auto names = &T::member_names>
void members(Visit& visit, T& value) {
  std::apply([&](auto&... all) { visit(*names, all...); }, value.tie());
}

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

}  // namespace fc
