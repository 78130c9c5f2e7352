// The compact encoding that root reads: a type's members in order, as varints and counted strings.
#pragma once

#include <bit>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/members.h"
#include "base/node_set.h"

namespace fc {

// A set may hold ranks, which outnumber the nodes by far.
constexpr size_t max_set_size = size_t{1} << 24;

class WireWriter {
 public:
  template <class... Values>
  void operator()(const char* /*names*/, const Values&... values) {
    (put(values), ...);
  }
  std::string take() { return std::move(bytes_); }

 private:
  void put_number(uint64_t number);
  void put(const std::string& text);
  void put(const NodeSet& nodes);

  template <class T>
  void put(const T& value) {
    if constexpr (is_a<T, std::optional>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (is_a<T, std::vector> || is_a<T, std::map>) {
      put(value.size());
      for (const auto& item : value) put(item);
    } else if constexpr (is_a<T, std::pair>) {
      (*this)("", value.first, value.second);
    } else if constexpr (std::is_floating_point_v<T>) {
      put_number(std::bit_cast<uint64_t>(value));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      put_number(static_cast<uint64_t>(value));
    } else {
      members(*this, const_cast<T&>(value));  // Only read: one list serves both directions.
    }
  }

  std::string bytes_;
};

// Reads untrusted bytes. After the first fault every read yields zero, and `ok` is false.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(const char* /*names*/, Values&... values) {
    (get(values), ...);
  }
  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }

 private:
  uint64_t get_number(uint64_t highest);
  void get(std::string& text);
  void get(NodeSet& nodes);

  template <class T>
  void get(T& value) {
    if constexpr (is_a<T, std::optional>) {
      if (get_number(1) != 0) get(value.emplace());
    } else if constexpr (is_a<T, std::vector>) {
      for (auto left = get_number(rest_.size()); left > 0 && ok_; --left) get(value.emplace_back());
    } else if constexpr (is_a<T, std::map>) {
      for (auto left = get_number(rest_.size()); left > 0 && ok_; --left) {
        typename T::key_type key{};
        get(key);
        get(value[std::move(key)]);
      }
    } else if constexpr (std::is_floating_point_v<T>) {
      value = std::bit_cast<T>(get_number(UINT64_MAX));
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(get_number(static_cast<uint64_t>(last_value(T{}))));
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(get_number(std::numeric_limits<T>::max()));
    } else {
      members(*this, value);
    }
  }

  std::string_view rest_;
  bool ok_ = true;
};

template <class T>
std::string encode(const T& value) {
  WireWriter writer;
  writer("", value);
  return writer.take();
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
  WireReader reader(bytes);
  T value{};
  reader("", value);
  if (!reader.ok() || !reader.at_end()) return std::nullopt;
  return value;
}

}  // namespace fc
