// What becomes of a step.
#pragma once

#include <string>

#include "findings/finding.h"
#include "policy/policy.h"

namespace fc {

// The two "would" outcomes say what Mode=fix would have done with a step that ran unchanged.
enum class Outcome : uint8_t { ok, warned, fixed, stopped, would_fix, would_stop };
constexpr Outcome last_value(Outcome /*unused*/) { return Outcome::would_stop; }
// "ok", "warned", "fixed", "stopped", "would-fix", "would-stop"
std::string_view name_of(Outcome outcome);

constexpr int stop_status = 78;

struct Verdict {
  Outcome outcome = Outcome::ok;
  // Errors first.
  PlacedFindings findings;
  // What every node applies. Empty unless the outcome is `fixed`.
  Repair repair;
  // The nodes that were heard.
  NodeSet answered;
  // What was checked, such as "Intel MPI 2021.17, --mpi=pmi2, provider tcp".
  std::string description;
  // More of the same, a line each, for verbose output.
  Strings details;
};

}  // namespace fc
