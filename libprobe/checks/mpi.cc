// The mpi group: can the program start, and do its settings fit its release?
#include "checks/checks.h"
#include "facts/stack.h"

namespace fc {
namespace {

constexpr const char* fabrics_variable = "I_MPI_FABRICS";

// Combinations that no probe can find, because they start well and go wrong later.
struct KnownBad {
  MpiFamily family;
  Version fixed_in;
  const char* variable;
  const char* bad_value;
  const char* with_dapl;
};
constexpr std::array known_bad{
    KnownBad{MpiFamily::intel, {2019}, fabrics_variable, "ofa", "shm:dapl"}};

void check_known_bad(const Facts& facts, const MpiLibrary& mpi, Findings& out) {
  for (const KnownBad& rule : known_bad) {
    const std::string value = lower(facts.environment().get(rule.variable));
    if (mpi.family != rule.family || !mpi.is_older_than(rule.fixed_in) ||
        !has(split(value, ":"), rule.bad_value)) {
      continue;
    }
    Finding& finding =
        raise(out, "mpi.known-bad", mpi.name(), facts.environment().setting(rule.variable));
    if (facts.stack.has_dapl) {
      finding.note("DAPL is installed").advise(cat("export ", rule.variable, '=', rule.with_dapl));
    }
  }
}

void check_legacy_fabric(const Facts& facts, const std::string& fabric, Findings& out) {
  const Environment& environment = facts.environment();
  // With I_MPI_FALLBACK these releases move on to the next fabric.
  const bool is_sure =
      !is_one_of(lower(environment.get("I_MPI_FALLBACK")), {"1", "yes", "on", "enable"});
  const auto cannot_work = [&](const char* variable, const std::string& why) {
    raise(out, "mpi.legacy-fabric", environment.setting(variable), why).sure_if(is_sure);
  };
  if (fabric == "dapl" && !facts.stack.has_dapl && !environment.has("I_MPI_DAT_LIBRARY")) {
    return cannot_work(fabrics_variable, "libdat2 or dat.conf is missing");
  }
  if (fabric != "ofa") return;
  if (facts.node.active_ports().empty())
    return cannot_work(fabrics_variable, describe_ports(facts.node));
  const char* variable = "I_MPI_OFA_ADAPTER_NAME";
  const Strings named = split(environment.get(variable), ",");
  if (!named.empty() && std::ranges::none_of(named, [&](const auto& name) {
        return facts.node.find_adapter(name);
      })) {
    cannot_work(variable, "the node has " + port_names(facts.node.ports()));
    out.back().offer({{{variable, std::nullopt}}});
  }
}

void check_intel_fabrics(const Facts& facts, const MpiLibrary& mpi, Findings& out) {
  const Environment& environment = facts.environment();
  const std::string fabrics = lower(environment.get(fabrics_variable));
  const std::string setting = environment.setting(fabrics_variable);
  const bool is_legacy = mpi.is_older_than({2019});
  if (fabrics == "shm" && facts.spans_nodes()) {
    Finding& finding = raise(out, "mpi.shm-only", setting);
    finding.offer(
        {{{fabrics_variable, is_legacy ? std::nullopt : std::optional<std::string>("shm:ofi")}}});
  } else if (is_legacy && facts.spans_nodes()) {
    check_legacy_fabric(facts, fabrics.substr(fabrics.rfind(':') + 1), out);
  } else if (!is_legacy && mpi.version().is_known() &&
             !is_one_of(fabrics, {"", "shm", "ofi", "shm:ofi"})) {
    raise(out, "mpi.removed-fabric", setting, mpi.name());
  }
}

void check_provider_variables(const Evidence& evidence, Findings& out) {
  const Environment& environment = evidence.facts.environment();
  const std::string wanted(environment.get("I_MPI_OFI_PROVIDER"));
  const std::string filter = lower(environment.get("FI_PROVIDER"));
  const std::string core = lower(before(wanted, ';'));
  const NameFilter allowed(join(split(filter, ";"), ","));
  if (wanted.empty() || allowed.allows(core) || !intel_uses_libfabric(evidence.facts)) return;
  Finding& finding = raise(out, "ofi.provider-conflict", environment.setting("I_MPI_OFI_PROVIDER"),
                           environment.setting("FI_PROVIDER"));
  // One of the two may have been a wish for RDMA.
  const auto is_plain = [](const std::string& name) {
    return is_tcp_provider(name) || is_local_provider(name);
  };
  const bool may_leave_rdma =
      !is_plain(core) || (!allowed.excludes && !std::ranges::all_of(allowed.names, is_plain));
  finding.offer({{{"FI_PROVIDER", wanted}}, false, may_leave_rdma})
      .offer({{{"I_MPI_OFI_PROVIDER", std::nullopt}}, false, may_leave_rdma});
}

void check_netmod(const Facts& facts, const MpiLibrary& mpi, Findings& out) {
  const std::string variable(netmod_variable(facts.environment()));
  const std::string named = lower(facts.environment().get(variable));
  if (named.empty() || mpi.netmods.empty() || has(mpi.netmods, named)) return;
  const bool is_ignored = mpi.netmods.size() == 1;
  Finding& finding = raise(out, "mpi.unknown-component", variable, named, mpi.name());
  finding
      .note(cat("it was built with ", join(mpi.netmods, " and "),
                is_ignored ? " alone, and ignores the variable" : ""))
      .advise("unset " + variable)
      .sure_if(!is_ignored);
  if (!is_ignored) finding.offer({{{variable, std::nullopt}}});
}

}  // namespace

void check_program(const Program& program, Findings& out) {
  const Command& command = program.command;
  if (command.arguments.empty()) return;
  if (command.path.empty()) {
    raise(out, "mpi.missing-program", command.arguments.front());
    return;
  }
  if (program.missing_libraries.empty() || program.kind == ProgramKind::launcher) return;
  const Environment& environment = command.environment;
  Finding& finding =
      raise(out, "mpi.missing-library", base_name(program.link_map->objects().front().path),
            join(program.missing_libraries, ", "));
  finding.sure_if(program.loader_confirms)
      .note(environment.has("LD_LIBRARY_PATH")
                ? "it is not on " + environment.setting("LD_LIBRARY_PATH")
                : "LD_LIBRARY_PATH is unset in the step");
  if (!is_one_of(environment.get("SLURM_EXPORT_ENV"), {"", "ALL"})) {
    finding
        .note(environment.setting("SLURM_EXPORT_ENV") +
              ", from sbatch --export, keeps the script's variables from srun")
        .advise("use srun --export=ALL, or unset SLURM_EXPORT_ENV in the script");
  }
}

void check_mpi_settings(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (!facts.program.mpi) return;
  const MpiLibrary& mpi = *facts.program.mpi;
  check_known_bad(facts, mpi, out);
  if (mpi.family != MpiFamily::intel) return check_netmod(facts, mpi, out);
  check_intel_fabrics(facts, mpi, out);
  check_provider_variables(evidence, out);
}

}  // namespace fc
