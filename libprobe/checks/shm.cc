// The shm group: is there room in /dev/shm for this node's ranks?
#include "checks/checks.h"

namespace fc {
namespace {

// Measured: with two ranks or more, Intel MPI 2021 fails with 64 MiB free and starts with 68, and
// MPICH 4.3 dies of a bus error with 1 MiB. Open MPI falls back to a slower path.
constexpr uint64_t intel_fails_at = 64 * mib;
constexpr uint64_t mpich_fails_at = mib;
constexpr uint64_t open_mpi_per_rank = 4 * mib;

}  // namespace

void check_shm(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (!facts.shm_free || !facts.program.mpi) return;
  const MpiLibrary& mpi = *facts.program.mpi;
  const uint64_t free = *facts.shm_free;
  const uint64_t ranks = facts.launch.local_tasks;
  const auto too_small = [&](const std::string& need, bool is_sure) {
    raise(out, "shm.too-small", format_size(free), cat(counted(ranks, "rank"), " of ", mpi.name()))
        .note(need)
        .sure_if(is_sure);
  };
  if (uses_ucx(facts, evidence.route)) {
    const UcxAnswer& ucx = *facts.live.ucx;
    if (!ucx.worker_error.empty() && free < 8 * mib)
      return too_small("UCX says: " + ucx.worker_error, true);
    if (free < ucx.shm_per_rank * ranks)
      return too_small(cat("UCX takes ", format_size(ucx.shm_per_rank), " for each rank"), true);
  }
  if (ranks == 1) return;
  if (mpi.family == MpiFamily::intel) {
    const bool is_default = !facts.environment().has("I_MPI_SHM") && !mpi.is_older_than({2021});
    if (free <= intel_fails_at) {
      too_small("it needs more than " + format_size(intel_fails_at),
                is_default || free <= mpich_fails_at);
    }
  } else if (mpi.family == MpiFamily::open_mpi) {
    if (free < open_mpi_per_rank * ranks)
      too_small("its ranks will take a slower path to each other", false);
  } else if (free <= mpich_fails_at) {
    too_small("it needs more than " + format_size(mpich_fails_at), mpi.family == MpiFamily::mpich);
  }
}

}  // namespace fc
