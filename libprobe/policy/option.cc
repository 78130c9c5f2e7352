#include "policy/option.h"

#include "policy/keys.h"

namespace fc {
namespace {

Failure unknown_word(std::string_view word) {
  std::vector<std::string_view> words(mode_names.begin(), mode_names.end());
  words.insert(words.end(), depth_names.begin(), depth_names.end());
  words.insert(words.end(), {"verbose", "skip:NAME", "program:PATH"});
  return {cat("unknown word \"", printable(word, 60), "\"; did you mean ", nearest(word, words),
              "? The words are ", join(words, ", "))};
}

}  // namespace

Result<UserOption> parse_option(std::string_view value) {
  if (value.size() > max_option_size) {
    return Failure{"the value is longer than the limit of " + format_size(max_option_size)};
  }
  UserOption option;
  // sbatch and salloc hand a bare option on to srun as the text "(null)".
  const Strings words = value == "(null)" ? Strings{} : split(value, ",");
  if (words.empty()) option.mode = Mode::fix;
  for (const std::string& untrimmed : words) {
    const std::string_view word = trim(untrimmed);
    const std::string prefix = lower(before(word, ':'));
    const std::string_view argument = after(word, ":");
    if (const auto mode = by_name<Mode>(mode_names, word)) {
      option.mode = mode;
    } else if (const auto depth = by_name<Depth>(depth_names, word)) {
      option.depth = depth;
    } else if (same_ignoring_case(word, "verbose")) {
      option.verbose = true;
    } else if (prefix == "skip" && !argument.empty()) {
      const auto name = read_finding_name(argument);
      if (!name) return name.failure();
      option.skip.push_back(*name);
    } else if (prefix == "program" && !argument.empty()) {
      option.program = argument;
    } else {
      return unknown_word(word);
    }
  }
  return option;
}

Policy apply_option(Policy policy, const std::optional<UserOption>& option, bool user_is_exempt) {
  if (policy.disable) {
    policy.mode = Mode::off;
    return policy;
  }
  if (user_is_exempt) policy.mode = std::min(policy.mode, Mode::log);
  if (!option) return policy;

  // Someone who passes only "verbose" or a depth still wants to hear the answer.
  const Mode mode = option->mode.value_or(policy.mode >= Mode::warn ? policy.mode : Mode::fix);
  const Depth depth = option->depth.value_or(policy.depth);
  const bool may_weaken = policy.user_override || user_is_exempt;
  policy.asked_by_name = mode >= Mode::warn;
  policy.mode = may_weaken ? mode : std::max(mode, policy.mode);
  policy.depth = may_weaken ? depth : std::max(depth, policy.depth);
  if (may_weaken) policy.skip.insert(policy.skip.end(), option->skip.begin(), option->skip.end());
  policy.verbose = option->verbose;
  policy.program = option->program;
  return policy;
}

}  // namespace fc
