// --fabric-check, on srun, sbatch and salloc and again in slurmstepd.
#pragma once

#include <optional>

#include "policy/policy.h"
#include "spank_api.h"

namespace fc {

void register_option(spank_t spank);

// Ends the submitting command if SLURM_FABRIC_CHECK holds a bad value.
void refuse_bad_variable();

// In slurmstepd. A bad value that got this far counts as none.
std::optional<UserOption> option_of_step(spank_t spank);

}  // namespace fc
