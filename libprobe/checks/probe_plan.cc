#include "checks/probe_plan.h"

#include "checks/open_mpi_choice.h"
#include "facts/stack.h"
#include "node/port.h"

namespace fc {
namespace {

// Of the variables that Intel MPI sets before it opens libfabric, those that change the outcome or
// the time it takes. A bare probe would pick psm3 on Ethernet, and let UCX use TCP.
void set_as_intel_does(Environment& environment) {
  const auto set_default = [&](std::string_view name, std::string_view value) {
    if (!environment.has(name)) environment.set(name, value);
  };
  if (const std::string wanted(environment.get("I_MPI_OFI_PROVIDER")); !wanted.empty())
    set_default("FI_PROVIDER", wanted);
  set_default("PSM3_HAL", "verbs");
  set_default("FI_MLX_TLS", "rc,sm,self");
  set_default("FI_HMEM", "system");
  set_default("FI_PSM2_DELAY", "0");
  set_default("FI_PSM3_DELAY", "0");
}

// It gives UCX the prefix MPI, so that MPI_UCX_TLS overrides UCX_TLS.
void set_as_open_mpi_does(Environment& environment, const Environment& of_job) {
  for (const auto& [name, value] : of_job.variables()) {
    if (name.starts_with("MPI_UCX_")) environment.set(after(name, "_"), value);
  }
}

// Letter case does not matter, with one exception: 2021.17 finds no "TCP" by this variable alone.
std::string provider_that_intel_wants(const Facts& facts) {
  const std::string wanted(facts.environment().get("I_MPI_OFI_PROVIDER"));
  const Version version = facts.program.mpi.value_or(MpiLibrary{}).version();
  const bool is_strict = version >= Version{2021, 17} && version < Version{2021, 18} &&
                         lower(wanted) == "tcp" && !facts.environment().has("FI_PROVIDER");
  return is_strict ? wanted : lower(wanted);
}

void plan_ofi(OfiRequest& ofi, const Facts& facts) {
  const Environment& environment = facts.environment();
  ofi.library = facts.stack.libfabric;
  if (facts.is_family(MpiFamily::intel)) {
    ofi.wanted = provider_that_intel_wants(facts);
    if (ofi.library.empty() && intel_uses_libfabric(facts) &&
        environment.get("I_MPI_OFI_LIBRARY").empty()) {
      ofi.library = "libfabric.so.1";
    }
  } else if (facts.is_family(MpiFamily::open_mpi)) {
    const auto list = [&](const std::string& name, std::string_view fallback) {
      return split(facts.open_mpi.value_of(
                       {"mtl_ofi_provider_" + name, "opal_common_ofi_provider_" + name}, fallback),
                   ",");
    };
    const bool knows_net = !facts.program.mpi.value_or(MpiLibrary{}).is_older_than({4, 1, 5});
    ofi.included = list("include", "");
    ofi.excluded =
        list("exclude", cat("shm,sockets,tcp,udp,rstream,usnic", knows_net ? ",net" : ""));
    if (!libfabric_could_matter(facts)) ofi.library.clear();
  }
  // These spend up to 200 ms in looking for hardware that sysfs already says is not there.
  const std::string named =
      lower(cat(environment.get("FI_PROVIDER"), ofi.wanted, join(ofi.included, ",")));
  const std::vector<const Port*> ports = facts.node.ports();
  if (!has_technology(ports, Technology::omni_path) && !contains(named, "psm2"))
    ofi.needless_files.emplace_back("libpsmx2-fi.so");
  if (!has_technology(ports, Technology::efa) && !contains(named, "efa"))
    ofi.needless_files.emplace_back("libefa-fi.so");
  if (!ports.empty()) return;
  if (!contains(named, "verbs")) {
    ofi.needless_files.insert(ofi.needless_files.end(),
                              {"libverbs-fi.so", "libverbs-1.1-fi.so", "libverbs-1.12-fi.so"});
  }
  // Intel MPI keeps psm3 off plain Ethernet, unless this variable says otherwise.
  if (facts.is_family(MpiFamily::intel) && !environment.has("PSM3_HAL") &&
      !contains(named, "psm3")) {
    ofi.needless_files.emplace_back("libpsm3-fi.so");
  }
}

void plan_verbs(ProbeRequest& request, const Facts& facts, const Policy& policy) {
  const Program& program = facts.program;
  const bool limit_may_bite = facts.launch.memlock.soft < 2 * registration_for_rc;
  const bool is_promised = policy.promises_rdma() && facts.spans_nodes() && !facts.launch.is_batch;
  // The host's libraries say nothing about a container's.
  if (program.is_container ||
      !(program.mpi || is_promised || (limit_may_bite && facts.spans_nodes())))
    return;
  for (const Port* port : promised_ports(facts.node, policy)) {
    // Omni-Path is driven without verbs.
    if (port->is_active() && port->technology != Technology::omni_path)
      add_once(request.verbs_adapters, port->adapter);
  }
  request.verbs_library = facts.stack.verbs.empty() ? "libibverbs.so.1" : facts.stack.verbs;
}

// The helper is not the program, so the program's own DT_RPATH must reach it another way.
void inherit_search_path(Environment& environment, const Program& program) {
  const LoadedObject* mpi = program.mpi_object();
  if (mpi == nullptr || mpi->inherited_folders.empty()) return;
  Strings folders = mpi->inherited_folders;
  if (!environment.get("LD_LIBRARY_PATH").empty())
    folders.emplace_back(environment.get("LD_LIBRARY_PATH"));
  environment.set("LD_LIBRARY_PATH", join(folders, ":"));
}

}  // namespace

ProbePlan plan_probes(const Facts& facts, const Policy& policy) {
  ProbePlan plan{{}, facts.environment()};
  ProbeRequest& request = plan.request;
  if (policy.depth == Depth::files) return plan;
  request.memlock = facts.launch.memlock.soft;
  if (!policy.skips("verbs")) plan_verbs(request, facts, policy);
  if (facts.program.mpi && facts.program.missing_libraries.empty()) {
    if (!policy.skips("ofi")) plan_ofi(request.ofi, facts);
    request.skip_ucx = policy.skips("ucx");
    if (!request.skip_ucx && (!facts.is_family(MpiFamily::open_mpi) || ucx_could_matter(facts))) {
      request.ucx_library = facts.stack.ucx;
    }
  }
  if (!policy.skips("pmi") && facts.launch.server == PmiServer::pmix) {
    if (facts.pmi.named.has_pmix && facts.pmi.named.loads())
      request.pmix_library = facts.pmi.named.path;
    for (const PmiLibrary& library : facts.pmi.own) {
      if (library.has_pmix) request.pmix_library = library.path;
    }
  }
  if (facts.is_family(MpiFamily::intel)) set_as_intel_does(plan.environment);
  if (facts.is_family(MpiFamily::open_mpi))
    set_as_open_mpi_does(plan.environment, facts.environment());
  inherit_search_path(plan.environment, facts.program);
  // A rank may connect to its PMI server only once, and that is for the program to do.
  for (const auto& [name, value] : facts.environment().variables()) {
    if (starts_with_any(name, {"PMI_", "PMIX_SERVER_", "PMIX_NAMESPACE", "PMIX_RANK"}))
      plan.environment.unset(name);
  }
  // Profilers and tracers would report on the helper as if it were a rank.
  plan.environment.unset("LD_PRELOAD");
  plan.environment.unset("LD_AUDIT");
  return plan;
}

}  // namespace fc
