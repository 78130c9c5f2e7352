// Runs trial steps side by side, and leaves none of them behind.
#pragma once

#include <functional>
#include <vector>

#include "base/deadline.h"
#include "base/environment.h"
#include "doctor/observation.h"

namespace fc::doctor {

struct TrialStep {
  // The first word is a path.
  Strings command;
  Environment environment;
};

struct Limits {
  Deadline deadline;
  // A step hangs when none of its ranks has shown progress for this long.
  Seconds silence{10};
  // Asked several times a second; may be null.
  std::function<bool()> is_cancelled;

  bool is_over() const { return passed(deadline) || (is_cancelled && is_cancelled()); }
};

// Steps that are cut short by the limits stay undecided.
std::vector<Observation> run_steps(const std::vector<TrialStep>& steps, const Limits& limits);

// The lines that a quick command writes.
Strings output_of(const TrialStep& command, Deadline deadline);

}  // namespace fc::doctor
