// Intel MPI picks its PMI client when it starts, so its wiring can be repaired.
#include <numeric>

#include "checks/checks.h"
#include "facts/task_layout.h"

namespace fc {
namespace {

constexpr const char* interface_variable = "I_MPI_PMI";
constexpr const char* length_variable = "I_MPI_PMI_VALUE_LENGTH_MAX";

constexpr const char* layout_variable = "I_MPI_NODEMAP_ALGORITHM";
constexpr const char* ask_for_layout = "pmi_process_mapping";

// Measured with Intel MPI 2021.13 to 2021.17: its PMIx client carries a UCX address of 264 bytes,
// and not one of 288. The mlx provider itself has room for 1024.
constexpr uint64_t pmix_carries = 264;
constexpr uint64_t pmix_drops = 288;
constexpr uint64_t mlx_carries = 1024;
// mpi/pmi2 reads 1024 bytes of a PMI-1 command, key and all.
constexpr uint64_t pmi1_line_carries = 960;

struct Wiring {
  const Facts& facts;
  const MpiLibrary& mpi;
  const Environment& environment;
  PmiServer server;
};

bool offers(const PmiLibrary& library, std::string_view interface) {
  if (interface == "pmi1") return library.has_pmi1;
  return interface == "pmi2" ? library.has_pmi2 : library.has_pmix;
}

bool is_served(const PmiLibrary& library, std::string_view interface, PmiServer server) {
  if (interface == "pmi1" && library.talks_to_srun) return true;
  return server == (library.runs_on_pmix ? PmiServer::pmix : PmiServer::pmi2);
}

// Whether this release has a client for the interface. Between 2021.7 and 2021.10 nobody knows.
bool release_speaks(const Wiring& wiring, std::string_view interface) {
  if (interface == "pmix") return !wiring.mpi.is_older_than({2021, 7});
  if (interface != "pmi2" || !wiring.mpi.is_older_than({2019, 7})) return true;
  return wiring.mpi.is_older_than({2019}) && !wiring.mpi.is_older_than({2017, 1}) &&
         wiring.environment.has("I_MPI_PMI2");
}

// Over the nodes, as in "block:cyclic,Pack".
std::string_view distribution_of(const Wiring& wiring) {
  return before(before(wiring.environment.get("SLURM_DISTRIBUTION"), ':'), ',');
}

// With PMI-1 it deals the tasks out in its head, one or a plane at a time, and never looks at how
// many each node really has.
bool would_misplace_ranks(const Wiring& wiring) {
  const Environment& environment = wiring.environment;
  const std::string_view distribution = distribution_of(wiring);
  const std::string_view listed = environment.get("SLURM_TASKS_PER_NODE");
  // With --preserve-env the variable describes the job, and what follows from that is not known.
  const bool is_of_step = is_one_of(environment.get("SLURM_STEP_TASKS_PER_NODE"), {"", listed});
  if (wiring.mpi.is_older_than({2019}) || wiring.facts.launch.nodes == 1 || !is_of_step ||
      !is_one_of(environment.get(layout_variable), {"", "auto", "slurm"}) ||
      !is_one_of(distribution, {"", "block", "cyclic", "plane"})) {
    return false;
  }
  const uint32_t hand =
      distribution == "plane"
          ? to_number<uint32_t>(environment.get("SLURM_DIST_PLANESIZE")).value_or(0)
          : 1;
  const TaskCounts counts = parse_task_counts(listed);
  const uint64_t tasks = std::reduce(counts.begin(), counts.end());
  const TaskCounts dealt = deal_tasks(tasks, counts.size(), hand);
  // Planes that would leave a node empty were seen to work.
  return !dealt.empty() && dealt.back() != 0 && dealt != counts;
}

void check_layout(const Wiring& wiring, Findings& out) {
  if (!would_misplace_ranks(wiring)) return;
  const Version version = wiring.mpi.version();
  raise(out, "pmi.task-layout", wiring.mpi.name())
      .note(cat("the tasks per node are ", wiring.environment.get("SLURM_TASKS_PER_NODE")))
      // The releases in which it was seen. What they do with planes is only partly known.
      .sure_if(version >= Version{2021, 13} && version < Version{2021, 18} &&
               distribution_of(wiring) != "plane")
      .offer({{{layout_variable, ask_for_layout}}});
}

void offer_library(const Wiring& wiring, Finding& finding, const PmiLibrary& library,
                   const char* interface) {
  if (!library.loads() || !offers(library, interface) ||
      !is_served(library, interface, wiring.server) || !release_speaks(wiring, interface)) {
    return;
  }
  Repair repair{{{intel_pmi_variable, library.path}}};
  if (wiring.environment.has(interface_variable)) repair.variables[interface_variable] = interface;
  if (interface == std::string_view("pmi1") && would_misplace_ranks(wiring)) {
    repair.variables[layout_variable] = ask_for_layout;
  }
  finding.offer(std::move(repair));
}

void offer_rewiring(const Wiring& wiring, Finding& finding) {
  const PmiFacts& pmi = wiring.facts.pmi;
  offer_library(wiring, finding, pmi.spare_pmi2, "pmi2");
  if (!wiring.mpi.is_older_than({2021, 11})) offer_library(wiring, finding, pmi.spare_pmix, "pmix");
  offer_library(wiring, finding, pmi.spare_pmi1, "pmi1");
  if (wiring.server == PmiServer::none)
    finding.note("PMI-1 starts large jobs slowly; for those, use srun --mpi=pmi2");
  finding.advise(
      cat("use srun --mpi=pmi2, with ", intel_pmi_variable, " unset or set to Slurm's libpmi2.so"));
}

// Without a library that loads, Intel MPI speaks PMI-1 on PMI_FD, or opens libpmix.so by itself.
std::string check_own_client(const Wiring& wiring, Findings& out) {
  const Facts& facts = wiring.facts;
  const bool is_named = wiring.environment.has(intel_pmi_variable);
  const bool finds_pmix = !facts.pmi.own.empty() && release_speaks(wiring, "pmix");
  const bool runs_alone = wiring.server != PmiServer::pmi2 && !finds_pmix;
  if (is_named) {
    const bool breaks = runs_alone && facts.launch.tasks > 1;
    Finding& finding = raise(out, "pmi.bad-library", wiring.mpi.name(),
                             wiring.environment.setting(intel_pmi_variable));
    finding.note("the file " + facts.pmi.named.problem).sure_if(breaks);
    if (breaks) {
      finding.note(cat("with --mpi=", name_of(wiring.server), " it would run as ",
                       facts.launch.tasks, " separate one-rank jobs"));
      offer_rewiring(wiring, finding);
    } else {
      finding.note("it is ignored, which does no harm in this step")
          .advise(cat("unset ", intel_pmi_variable));
    }
  } else if (runs_alone && facts.launch.tasks > 1) {
    Finding& finding = raise(out, "pmi.no-server", wiring.mpi.name(), facts.launch.tasks);
    finding.note(cat(intel_pmi_variable, " is unset, and --mpi is ", name_of(wiring.server)));
    if (wiring.server == PmiServer::pmix) {
      finding.note(facts.pmi.own.empty() ? "libpmix.so is not on the library path"
                                         : "this release has no PMIx client");
    }
    offer_rewiring(wiring, finding);
  }
  if (runs_alone) return {};
  return finds_pmix ? "pmix" : "own";
}

std::string check_named_client(const Wiring& wiring, Findings& out) {
  const PmiLibrary& library = wiring.facts.pmi.named;
  const std::string setting = wiring.environment.setting(intel_pmi_variable);
  const std::string forced = lower(wiring.environment.get(interface_variable));
  Strings usable{"pmi1", "pmi2", "pmix"};
  const bool is_forced = has(usable, forced);
  std::erase_if(usable, [&](const std::string& name) {
    return !offers(library, name) || (is_forced && name != forced);
  });
  if (usable.empty()) {
    Finding& finding = raise(out, "pmi.bad-library", wiring.mpi.name(), setting);
    if (is_forced) {
      finding.note(wiring.environment.setting(interface_variable) +
                   " asks for an interface that the library lacks");
      if (library.has_pmi1 || library.has_pmi2 || library.has_pmix)
        finding.offer({{{interface_variable, std::nullopt}}});
    } else {
      finding.note("it is not a PMI library");
    }
    offer_rewiring(wiring, finding);
    return {};
  }
  for (const std::string& interface : usable) {
    if (is_served(library, interface, wiring.server) && release_speaks(wiring, interface))
      return interface;
  }
  const std::string& interface = usable.front();
  if (is_served(library, interface, wiring.server)) {
    // From release notes and site practice, not from a run.
    Finding& finding = raise(out, "pmi.bad-library", wiring.mpi.name(), setting);
    offer_rewiring(wiring, finding.note(cat("this release has no ", interface, " client"))
                               .sure_if(interface == "pmix"));
    return {};
  }
  const std::string_view needed = library.runs_on_pmix ? "pmix" : "pmi2";
  Finding& finding =
      raise(out, "pmi.mismatch", wiring.mpi.name(), interface, name_of(wiring.server));
  offer_rewiring(wiring, finding.note(cat(setting, " needs --mpi=", needed)));
  finding.advise(cat("use srun --mpi=", needed));
  return {};
}

// `client` is "pmi1", "pmi2", "pmix", or "own" for the built-in one.
void check_address(const Wiring& wiring, const std::string& client, Findings& out) {
  const LiveFacts& live = wiring.facts.live;
  if (!live.ofi || live.ofi->provider != "mlx") return;
  const uint64_t length = live.ucx ? live.ucx->address_length : 0;
  const auto limit = to_number<uint64_t>(wiring.environment.get(length_variable)).value_or(0);
  const PmiFacts& pmi = wiring.facts.pmi;
  const auto too_long_for = [&](std::string_view path) -> Finding& {
    Finding& finding = raise(out, "pmi.address-too-long", path);
    finding.probed();
    return finding;
  };
  if (length > mlx_carries) {
    too_long_for("any PMI")
        .note(cat("UCX's address has ", length, " bytes, and mlx has room for ", mlx_carries))
        .advise("list fewer transports in UCX_TLS, or fewer devices in UCX_NET_DEVICES");
  } else if (client == "pmix" && length > pmix_carries) {
    Finding& finding = too_long_for("Intel MPI's PMIx client");
    finding
        .note(cat("UCX's address has ", length, " bytes, and about ", pmix_carries,
                  " get through with --mpi=pmix"))
        .note("for large jobs, use srun --mpi=pmi2 with Slurm's libpmi2.so")
        .sure_if(length >= pmix_drops);
    offer_library(wiring, finding, pmi.spare_pmi1, "pmi1");
  } else if (client == "own" && (limit == 0 || limit > pmi1_line_carries)) {
    Finding& finding = too_long_for("--mpi=pmi2 with Intel MPI's built-in client");
    finding.note(cat("without ", intel_pmi_variable,
                     " it sends the padded address in lines that Slurm cuts at 1024 bytes"));
    offer_library(wiring, finding, pmi.spare_pmi2, "pmi2");
    finding.offer({{{length_variable, "512"}}});
  }
}

}  // namespace

void check_intel_pmi(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (!facts.program.mpi) return;
  const Wiring wiring{facts, *facts.program.mpi, facts.environment(), facts.launch.server};
  // An empty name opens the program itself, which is no PMI library either.
  const bool names_itself = wiring.environment.has(intel_pmi_variable) &&
                            wiring.environment.get(intel_pmi_variable).empty();
  const std::string client = facts.pmi.named.loads() || names_itself
                                 ? check_named_client(wiring, out)
                                 : check_own_client(wiring, out);
  if (client == "pmix") {
    check_pmix_modules(evidence, facts.pmi.own.empty() ? facts.pmi.named : facts.pmi.own.front(),
                       out);
  }
  check_address(wiring, client, out);
  if (is_one_of(client, {"own", "pmi1"})) check_layout(wiring, out);
}

}  // namespace fc
