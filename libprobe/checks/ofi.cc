// The ofi group: does the job's own libfabric give it a provider that works?
#include "checks/checks.h"
#include "facts/stack.h"

namespace fc {
namespace {

constexpr const char* path_variable = "FI_PROVIDER_PATH";

void check_library(const Facts& facts, const MpiLibrary& mpi, Findings& out) {
  const Environment& environment = facts.environment();
  const char* variable = "I_MPI_OFI_LIBRARY";
  Finding& finding = raise(out, "ofi.no-library", mpi.name());
  if (facts.live.ofi) finding.note(facts.live.ofi->load_error).probed();
  if (environment.get(variable).empty()) {
    // Its loader may know a place that our search does not.
    finding.note("no libfabric.so.1 that loads is on the library path")
        .sure_if(facts.live.ofi.has_value() && !mpi.is_older_than({2019}));
    return;
  }
  finding.note(environment.setting(variable) + " does not load")
      .offer({{{variable, std::nullopt}}});
}

// True if the path is what hides the providers.
bool check_provider_path(const Facts& facts, Findings& out) {
  const Environment& environment = facts.environment();
  const Stack& stack = facts.stack;
  const Strings listed = split(environment.get(path_variable), ":");
  const bool has_stale = listed.size() != stack.provider_folders.size();
  const bool lacks_own =
      !stack.own_provider_folder.empty() && !has(listed, stack.own_provider_folder);
  if (!has_stale && !lacks_own) return false;
  Finding& finding =
      raise(out, "ofi.provider-path",
            listed.empty() ? cat(path_variable, " unset") : environment.setting(path_variable));
  finding.probed();
  for (const std::string& folder : listed) {
    if (!has(stack.provider_folders, folder)) finding.note(folder + " does not exist");
  }
  if (has_stale && !stack.provider_folders.empty())
    finding.offer({{{path_variable, join(stack.provider_folders, ":")}}});
  if (lacks_own) {
    finding.note("this libfabric's providers are in " + stack.own_provider_folder)
        .offer({{{path_variable, stack.own_provider_folder}}});
  }
  if (has_stale) finding.offer({{{path_variable, std::nullopt}}});
  return true;
}

void explain_no_provider(const Evidence& evidence, const OfiAnswer& ofi, Findings& out) {
  const Facts& facts = evidence.facts;
  const std::string settings = provider_settings(facts);
  const bool is_unknown_to_it = ofi.why_missing.empty() || ofi.why_missing == provider_not_built;
  // With a stale path, libfabric may still load some provider that the node has no use for.
  const Strings listed = split(facts.environment().get(path_variable), ":");
  const bool starts_stale = !listed.empty() && !has(facts.stack.provider_folders, listed.front());
  if (ofi.providers.empty() && is_unknown_to_it && (starts_stale || !ofi.has_any_provider) &&
      check_provider_path(facts, out))
    return;
  Finding& finding = raise(out, "ofi.no-provider", settings.empty() ? "" : " for " + settings);
  finding.probed();
  finding.note(ofi.why_missing);
  if (ofi.why_missing == provider_finds_no_device) finding.note(why_adapters_fail(facts));
  if (!ofi.providers.empty())
    finding.note(cat("libfabric ", ofi.version, " offers ", join(ofi.providers, ", ")));
  if (settings.empty())
    finding.advise("run fi_info in the job's environment, with FI_LOG_LEVEL=info");
  offer_other_providers(evidence, finding);
}

}  // namespace

void offer_other_providers(const Evidence& evidence, Finding& finding) {
  const Facts& facts = evidence.facts;
  if (!facts.live.ofi || facts.is_family(MpiFamily::open_mpi)) return;
  const OfiAnswer& ofi = *facts.live.ofi;
  const Environment& environment = facts.environment();
  const bool is_intel = facts.is_family(MpiFamily::intel);
  const std::string settings = lower(provider_settings(facts));
  const bool adapter_works = why_adapters_fail(facts).empty();
  const bool wanted_rdma =
      std::ranges::any_of(Strings{"mlx", "verbs", "psm", "efa", "cxi", "opx", "ucx", "^tcp"},
                          [&](const std::string& name) { return contains(settings, name); });
  if (!settings.empty() && (adapter_works || !wanted_rdma || evidence.policy.allows_tcp())) {
    Repair free_choice{{}, false, wanted_rdma};
    for (const char* variable : {"FI_PROVIDER", "I_MPI_OFI_PROVIDER"}) {
      if (environment.has(variable)) free_choice.variables[variable] = std::nullopt;
    }
    // Left to itself it would pick mlx again.
    if (!runs_on_ucx(ofi.provider)) finding.offer(std::move(free_choice));
  }
  // A provider variable hides the other providers from the probe, so verbs may exist unseen.
  if (adapter_works && ofi.provider != "verbs" && !contains(settings, "verbs") &&
      (has(ofi.providers, "verbs") || !settings.empty())) {
    finding.offer({select_provider(is_intel, "verbs"), false, true});
  }
  if (evidence.policy.allows_tcp()) {
    finding.offer({select_provider(is_intel, "tcp"), false, true});
  } else if (!adapter_works && (wanted_rdma || settings.empty())) {
    finding.advise(
        cat("to run slowly over TCP: ", Repair{select_provider(is_intel, "tcp")}.commands()));
  }
}

void check_ofi(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (!facts.program.mpi || facts.is_family(MpiFamily::open_mpi)) return;
  const auto& ofi = facts.live.ofi;
  const bool is_intel = facts.is_family(MpiFamily::intel);
  if (is_intel && intel_uses_libfabric(facts) &&
      (ofi ? !ofi->load_error.empty() : facts.stack.libfabric.empty())) {
    return check_library(facts, *facts.program.mpi, out);
  }
  if (!ofi || !ofi->load_error.empty()) return;
  if (ofi->provider.empty()) return explain_no_provider(evidence, *ofi, out);
  const bool is_local = is_local_provider(ofi->provider) && facts.spans_nodes();
  if (ofi->endpoint_error.empty() && !is_local) return;
  Finding& finding = is_local ? raise(out, "ofi.local-only", ofi->provider)
                              : raise(out, "ofi.no-endpoint", ofi->provider);
  // Other MPI libraries score the providers by their own rules, and may pick another.
  const std::string settings = provider_settings(facts);
  finding.note(ofi->endpoint_error).sure_if(is_intel || !settings.empty()).probed();
  if (!settings.empty()) finding.note("it is chosen by " + settings);
  offer_other_providers(evidence, finding);
}

}  // namespace fc
