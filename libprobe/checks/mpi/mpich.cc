// The rules of MPICH, MVAPICH and Cray MPICH.
#include "checks/checks.h"

namespace fc {
namespace {

std::string_view netmod_variable(const Facts& facts) {
  for (const char* name : {"MPIR_CVAR_CH4_NETMOD", "MPIR_PARAM_CH4_NETMOD", "MPICH_CH4_NETMOD"}) {
    if (!facts.variable(name).empty()) return name;
  }
  return {};
}

void plan_mpich(const Facts& facts, ProbePlan& plan) {
  const Strings& built = facts.mpi().netmods;
  // Cray MPICH leaves libfabric alone on one node.
  if (built.empty() || (facts.is_family(MpiFamily::cray) && !facts.spans_nodes())) return;
  std::string netmod = lower(facts.variable(netmod_variable(facts)));
  // A build with one netmod ignores the variable.
  if (netmod.empty() || built.size() == 1) netmod = built.front();
  if (!has(built, netmod)) return;
  if (netmod == "ucx") plan.request.ucx_library = facts.stack.ucx;
  if (netmod == "ofi") plan.request.ofi.library = facts.stack.libfabric;
}

void check_mpich_client(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  const MpiLibrary& mpi = facts.mpi();
  PmiClients clients = linked_clients(facts.pmi);
  clients.pmi2 = clients.pmi2 || mpi.has_own_pmi1 || facts.pmi.own.empty();
  // PMIx may be linked in statically, or chosen by a variable.
  clients.is_sure = mpi.family != MpiFamily::cray && (mpi.has_own_pmi1 || !facts.pmi.own.empty()) &&
                    is_one_of(facts.variable("MPIR_CVAR_PMI_VERSION"), {"", "1"});
  clients.aborts = mpi.refuses_pmix_server && facts.launch.server == PmiServer::pmix;
  if (clients.pmi2) clients.advised = PmiServer::pmi2;
  if (mpi.family == MpiFamily::cray) clients.advised = PmiServer::cray;
  check_clients(facts, clients, out);
}

void check_netmod(const Facts& facts, Findings& out) {
  const Strings& built = facts.mpi().netmods;
  const std::string_view variable = netmod_variable(facts);
  const std::string named = lower(facts.variable(variable));
  if (named.empty() || built.empty() || has(built, named)) return;
  Finding& finding = raise(out, "mpi.unknown-component", variable, named, facts.mpi().name())
                         .advise(cat("unset ", variable));
  if (built.size() == 1) {
    finding.note(cat("it was built with ", built[0], " alone, and ignores the variable"))
        .harmless();
  } else {
    finding.note("it was built with " + join(built, " and ")).offer(unsetting(variable));
  }
}

void check_mpich(const Evidence& evidence, Findings& out) {
  const bool is_measured = evidence.facts.is_family(MpiFamily::mpich);
  check_netmod(evidence.facts, out);
  check_shm(evidence, is_measured ? WithoutShm::fails : WithoutShm::may_fail, out);
  check_ofi(evidence, false, out);
}

}  // namespace

const Family mpich_family{plan_mpich, route_of_probes, check_mpich_client, check_mpich};

}  // namespace fc
