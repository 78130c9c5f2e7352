// Which libfabric, UCX and verbs a program will load. Most are opened with dlopen, so they are not
// among its ELF dependencies.
#pragma once

#include "facts/facts.h"

namespace fc {

// Needs the program, the node and Open MPI's parameters in `facts`.
Stack read_stack(const Facts& facts);

// Whether Intel MPI opens libfabric at all with this I_MPI_FABRICS.
bool intel_uses_libfabric(const Facts& facts);

// The variable that chooses MPICH's netmod, and the netmod that it will use; empty if none.
std::string_view netmod_variable(const Environment& environment);
std::string chosen_netmod(const Facts& facts);

// Whether Open MPI will consider this pml. Of a list of names, it takes only the first.
bool considers_pml(const OpenMpi& open_mpi, const std::string& pml);

}  // namespace fc
