// The value of --fabric-check, and what it may change in the policy.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/policy.h"

namespace fc {

constexpr const char* option_variable = "SLURM_FABRIC_CHECK";
constexpr size_t max_option_size = 8 * kib;

struct UserOption {
  std::optional<Mode> mode;
  std::optional<Depth> depth;
  bool verbose = false;
  Strings skip;
  std::string program;
};

// An empty value is the bare option.
Result<UserOption> parse_option(std::string_view value);

// The policy that holds for this user's step.
Policy apply_option(Policy policy, const std::optional<UserOption>& option, bool user_is_exempt);

}  // namespace fc
