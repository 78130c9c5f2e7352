#include "base/environment.h"

namespace fc {

Environment::Environment(const char* const* entries) {
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    // As with getenv, the first of two entries with one name counts.
    variables_.emplace(before(entry, '='), after(entry, "="));
  }
}

std::string_view Environment::get(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? std::string_view{} : found->second;
}

void Environment::set(std::string_view name, std::string_view value) {
  variables_.insert_or_assign(std::string(name), std::string(value));
}

void Environment::apply(const VariableChanges& changes) {
  for (const auto& [name, value] : changes) {
    if (value) {
      set(name, *value);
    } else {
      unset(name);
    }
  }
}

std::string Environment::setting(std::string_view name) const {
  return cat(name, '=', shell_quote(get(name)));
}

Strings Environment::entries() const {
  Strings out;
  out.reserve(variables_.size());
  for (const auto& [name, value] : variables_) out.push_back(cat(name, '=', value));
  return out;
}

}  // namespace fc
