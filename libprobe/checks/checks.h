// One node's checks: pure functions of facts and policy, one file to a group.
#pragma once

#include "checks/route.h"
#include "facts/facts.h"
#include "findings/finding.h"
#include "policy/grade.h"

namespace fc {

// What every check is given.
struct Evidence {
  const Facts& facts;
  const Policy& policy;
  const Route& route;

  bool rdma_is_promised() const { return policy.promises_rdma() && facts.spans_nodes(); }
  // Only an MPI program's route is certain enough to hold the node to it.
  bool rdma_is_needed() const {
    return rdma_is_promised() || (route.is_rdma() && facts.program.kind == ProgramKind::mpi);
  }
};

// Every finding that applies, graded, with consequences left out where the cause is known.
Findings run_checks(const Facts& facts, const Policy& policy);

Standing standing_of(const Facts& facts, const Policy& policy);

void check_program(const Program& program, Findings& out);
void check_memlock(const Evidence& evidence, Findings& out);
void check_verbs(const Evidence& evidence, Findings& out);
void check_pmi(const Evidence& evidence, Findings& out);
void check_intel_pmi(const Evidence& evidence, Findings& out);
void check_mpi_settings(const Evidence& evidence, Findings& out);
void check_open_mpi(const Evidence& evidence, Findings& out);
void check_shm(const Evidence& evidence, Findings& out);
void check_ofi(const Evidence& evidence, Findings& out);
void check_ucx(const Evidence& evidence, Findings& out);
void check_gid_indexes(const Evidence& evidence, Findings& out);
void check_net(const Evidence& evidence, Findings& out);
void check_silent_tcp(const Evidence& evidence, Findings& out);

void check_pmix_modules(const Evidence& evidence, const PmiLibrary& client, Findings& out);
// Adds the other providers that might work, for a finding about the selected one.
void offer_other_providers(const Evidence& evidence, Finding& finding);
// Why no library can use the node's adapters; empty if the node shows no reason.
std::string why_adapters_fail(const Facts& facts);

}  // namespace fc
