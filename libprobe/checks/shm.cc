// The shm group: is there room in /dev/shm for this node's ranks?
#include "checks/checks.h"

namespace fc {
namespace {

// Measured: with two ranks on a node, Intel MPI 2021 and MPICH 4.3 fail with 512 KiB free, may fail
// with 1 MiB, and start with 4. Open MPI falls back to a slower path.
constexpr uint64_t fails_at = 512 * kib;
constexpr uint64_t may_fail_per_rank = mib;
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
  const bool is_open_mpi = mpi.family == MpiFamily::open_mpi;
  if (ranks == 1) {
    if (free <= fails_at && facts.launch.tasks > facts.launch.nodes && !is_open_mpi) {
      raise(out, "shm.too-small", format_size(free), "ranks that share a node")
          .note("this step has only one rank there, which needs none")
          .sure_if(false);
    }
  } else if (is_open_mpi) {
    if (free < open_mpi_per_rank * ranks) {
      too_small("its ranks will take a slower path to each other", false);
    }
  } else if (free < may_fail_per_rank * ranks) {
    const bool is_measured = mpi.family == MpiFamily::intel || mpi.family == MpiFamily::mpich;
    too_small(cat("it needs up to ", format_size(may_fail_per_rank), " for each rank to start"),
              is_measured && free <= fails_at);
  }
}

}  // namespace fc
