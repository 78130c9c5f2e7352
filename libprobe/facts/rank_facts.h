// What only a look inside a node's ranks can tell, as they enter MPI_Init.
#pragma once

#include <cstdint>

namespace fc {

// Hydra is the mpirun of MPICH, Intel MPI and MVAPICH.
enum class Launcher : uint8_t { none, srun, hydra, open_mpi };

struct RankFacts {
  Launcher launcher = Launcher::none;
  bool pmi_socket_is_closed = false;
  uint64_t open_files_limit = UINT64_MAX;
  bool in_separate_user_namespaces = false;
  // The node has more than one.
  bool share_one_cpu = false;
};

}  // namespace fc
