// A launch of the stand-in for Intel MPI, for the tests that read real files.
#pragma once

#include "fixtures.h"
#include "step/examiner.h"

namespace fc {

inline Examination stand_in_launch(std::string_view policy) {
  // These groups would judge the machine that runs the tests.
  Examination given{.policy = policy_of(cat("Skip=verbs,topology,shm,net ", policy))};
  given.launch = {.commands = {{stand_in("bin/c_mpi")}},
                  .environment = {{"LD_LIBRARY_PATH", stand_in("intel_2021")}},
                  .nodes = 2,
                  .job_nodes = 2,
                  .tasks = 2,
                  .server = PmiServer::pmi2};
  return given;
}

}  // namespace fc
