// The rules that need a look inside a rank or inside mpirun.
#pragma once

#include <optional>

#include "checks/checks.h"
#include "facts/launcher.h"

namespace fc {

// Finds nothing unless the launch was read in a rank.
void check_rank(const Evidence& evidence, Findings& out);

// A cause that was too doubtful to name beforehand, for ranks that have died in MPI_Init or were
// not joined by it.
std::optional<Finding> likely_cause(const Facts& facts, uint32_t earlier_starts);

// Not graded.
Findings check_launcher(const LauncherFacts& launcher);

}  // namespace fc
