// A launch with all that decides how it goes, and the step that rehearses it.
#pragma once

#include <optional>
#include <string>

#include "doctor/launch_line.h"
#include "doctor/steps.h"

namespace fc::doctor {

// The name of every trial step, for squeue and sacct.
constexpr const char* trial_step_name = "fabric-check";

struct Setup {
  LaunchLine line;
  Environment environment;
  // Applied as the MPI program starts, over whatever a wrapper has set.
  VariableChanges late_variables;
  // Unset at the same moment, but no part of the cure: mpirun may make them from a file's lines.
  Strings withheld_variables;
  std::optional<uint64_t> memlock;

  // The folder of the stage, and the programs that the user vouches for as wrappers.
  std::string libexec;
  Strings wrappers;

  // Where the launch runs: first the whole allocation, then what its first trial showed.
  Strings nodes;
  uint32_t tasks = 0;
  uint32_t tasks_per_node = 1;

  void learn_layout(const Observation& first);
  // Replaces the line's own placement. Every node gets as many tasks, since an uneven layout is
  // enough to break some libraries.
  void place(const Strings& chosen, uint32_t per_node);
  // The step ends by itself at the deadline. With `sweep_rounds` it also measures the paths.
  TrialStep step(Deadline deadline, uint32_t sweep_rounds = 0) const;
};

// The names in a host range; none if it is not one.
Strings hosts_in(std::string_view range);

}  // namespace fc::doctor
