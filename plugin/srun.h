// The plugin's part in srun. slurmstepd does not depend on it.
#pragma once

#include "spank_api.h"

namespace fc {

// Tells slurmstepd of srun's options that no SPANK item shows. It is removed before a task starts.
constexpr const char* srun_options_variable = "SLURM_FABRIC_CHECK_SRUN";
constexpr const char* task_prolog_word = "task-prolog";
constexpr const char* kill_word = "kill-on-bad-exit";

void pass_on_srun_options(spank_t spank);

// If mpirun started this srun, sees to it that its user gets the report, and the prompt back.
void look_after_mpirun(spank_t spank);

}  // namespace fc
