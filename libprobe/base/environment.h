// A job's variables, as a value.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace fc {

// New values by variable name. No value means that the variable is unset.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

class Environment {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  Environment() = default;
  Environment(std::initializer_list<Variables::value_type> variables) : variables_(variables) {}
  // From an array of NAME=VALUE that ends in a null pointer.
  explicit Environment(const char* const* entries);

  bool has(std::string_view name) const { return variables_.contains(name); }
  // Empty if the variable is unset.
  std::string_view get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name) { variables_.erase(std::string(name)); }
  void apply(const VariableChanges& changes);
  // NAME=VALUE, as the user would type it.
  std::string setting(std::string_view name) const;

  const Variables& variables() const { return variables_; }
  Strings entries() const;

 private:
  Variables variables_;
};

}  // namespace fc
