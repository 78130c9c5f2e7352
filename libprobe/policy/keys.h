// The policy's keys: where each may stand, and how its value is read and shown.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/policy.h"

namespace fc {

struct PolicyKey {
  enum class Scope {
    partition,  // DEFAULT and partition lines
    hardware,   // any line
    privilege,  // DEFAULT and node lines: a step's partition is the user's word
  };
  std::string_view name;
  Scope scope;
  // The failure says what is wrong with the value.
  std::optional<Failure> (*read)(Policy& policy, std::string_view value);
  std::string (*show)(const Policy& policy);
};

std::span<const PolicyKey> policy_keys();

// A finding's or a group's name in its proper spelling.
Result<std::string> read_finding_name(std::string_view word);

}  // namespace fc
