// What InRank=yes needs of srun and salloc.
#pragma once

#include "plugin/spank/spank.h"

namespace fc {

// A stop kills the wrappers of the ranks, lest they hide it. This makes srun exit 78 all the same.
void keep_stop_status(spank_t spank);

// Lets the mpirun of salloc's shell be checked, and pass the library on to its ranks.
void preload_in_salloc(const Strings& plugin_arguments);

}  // namespace fc
