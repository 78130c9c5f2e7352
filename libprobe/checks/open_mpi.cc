// Open MPI's pml, btl and interface settings, against the components and devices that exist.
#include "checks/checks.h"
#include "checks/open_mpi_choice.h"

namespace fc {
namespace {

// A value from a file cannot be unset, only overridden.
Repair change_to(const McaParameter& parameter, const Strings& names, bool may_leave_rdma = false) {
  const bool unsets = names.empty() && parameter.file.empty();
  return {{{parameter.variable(), unsets ? std::nullopt : std::optional(join(names, ","))}},
          false,
          may_leave_rdma};
}

std::string mpi_name(const Facts& facts) { return facts.program.mpi.value_or(MpiLibrary{}).name(); }

bool is_usable_name(const Facts& facts, const std::string& framework, const std::string& name) {
  const Strings built = facts.open_mpi.components_of(framework);
  // Release 5 calls vader sm, and takes both names. Releases 3 and 4 keep an sm that only aborts.
  if (framework == "btl" && is_one_of(name, {"sm", "vader"})) {
    const bool sm_aborts =
        has(built, "vader") && !facts.program.mpi.value_or(MpiLibrary{}).is_older_than({3});
    return name == "vader" ? has(built, "vader") || has(built, "sm")
                           : has(built, "sm") && !sm_aborts;
  }
  return has(built, name);
}

// One ^ at the start negates a whole list, and Open MPI refuses any other.
bool check_negation(const Facts& facts, const std::string& framework, Findings& out) {
  const McaParameter parameter = facts.open_mpi.parameter(framework);
  const std::string& value = parameter.value;
  if (value.find('^', value.find_first_not_of('^')) == std::string::npos) return true;
  const NameFilter filter(value);
  Strings meant = split(value, ", ");
  std::erase_if(meant, [](const std::string& name) { return contains(name, "^"); });
  if (filter.excludes) meant = {'^' + join(filter.names, ",")};
  raise(out, "mpi.no-transport", mpi_name(facts), parameter.setting())
      .note("a ^ may stand only at the start, where it negates the whole list")
      .offer(change_to(parameter, meant))
      .offer(change_to(parameter, {}));
  return false;
}

bool check_names(const Facts& facts, const std::string& framework, Findings& out) {
  const McaParameter parameter = facts.open_mpi.parameter(framework);
  const NameFilter filter(parameter.value);
  if (!filter.lists_only() || facts.open_mpi.components_of(framework).empty()) return true;
  Strings known;
  Strings unknown;
  for (const std::string& name : filter.names) {
    (is_usable_name(facts, framework, name) ? known : unknown).push_back(name);
  }
  if (unknown.empty()) return true;
  Finding& finding = raise(out, "mpi.unknown-component", parameter.setting(), join(unknown, ", "),
                           mpi_name(facts));
  finding.note(cat("its ", framework, " components are ",
                   join(facts.open_mpi.components_of(framework), ", ")));
  // Without an mtl, another pml takes over.
  if (framework == "mtl") {
    finding.sure_if(false);
    return true;
  }
  if (framework == "btl" && has(unknown, "sm")) known.emplace_back("vader");
  const bool wanted_rdma = has(unknown, "ucx") || std::ranges::any_of(unknown, is_rdma_btl);
  finding.offer(change_to(parameter, known, wanted_rdma))
      .offer(change_to(parameter, {}, wanted_rdma));
  return false;
}

// Components that are built in are found wherever the prefix points.
void check_prefix(const Facts& facts, Findings& out) {
  if (!facts.open_mpi.has_foreign_prefix || facts.open_mpi.file_of("pml", "ob1").empty()) return;
  raise(out, "mpi.foreign-prefix", facts.environment().setting("OPAL_PREFIX"), mpi_name(facts))
      .note("the program loads " + facts.program.mpi.value_or(MpiLibrary{}).path);
}

void explain_no_pml(const Facts& facts, Findings& out) {
  const McaParameter pml = facts.open_mpi.parameter("pml");
  Finding& finding = raise(out, "mpi.no-transport", mpi_name(facts), pml.setting());
  finding.probed();
  if (facts.live.ucx) {
    const Environment& environment = facts.environment();
    finding.note(facts.live.ucx->context_error.empty()
                     ? "Open MPI takes UCX only if it has an RDMA transport (see pml_ucx_tls), and "
                       "it has none"
                     : "UCX cannot start: " + facts.live.ucx->context_error);
    for (const char* variable : {"UCX_NET_DEVICES", "UCX_TLS"}) {
      if (!environment.has(variable)) continue;
      finding.note("UCX is narrowed by " + environment.setting(variable));
      if (std::ranges::any_of(facts.live.ucx->unfiltered, &UcxResource::is_rdma)) {
        finding.offer({{{variable, std::nullopt}}, false, true});
      }
    }
  } else {
    finding.note("the cm pml needs an mtl, and none finds its network");
  }
  finding.note(why_adapters_fail(facts)).offer(change_to(pml, {}, true));
}

void check_btls(const Facts& facts, Findings& out) {
  const OpenMpi& open_mpi = facts.open_mpi;
  const McaParameter btl = open_mpi.parameter("btl");
  const NameFilter filter(btl.value);
  const bool has_tcp = open_mpi.allows("btl", "tcp");
  const bool has_network = has_tcp || may_use_rdma_btl(facts);
  const bool has_shm =
      filter.allows("vader") || filter.allows("sm") || open_mpi.allows("btl", "smcuda");
  const char* lacks = nullptr;
  if (!filter.allows("self")) {
    lacks = "the self btl, which every rank needs, is left out";
  } else if (facts.spans_nodes() && !has_network) {
    lacks = "no btl that is left reaches another node";
  } else if (facts.launch.local_tasks > 1 && !has_network && !has_shm) {
    lacks = "no btl that is left reaches another rank";
  }
  if (lacks == nullptr || !btl.is_set()) return;
  Finding& finding = raise(out, "mpi.no-transport", mpi_name(facts), btl.setting()).note(lacks);
  const bool wanted_rdma =
      filter.excludes ? !has_tcp : std::ranges::any_of(filter.names, is_rdma_btl);
  if (wanted_rdma) finding.note(why_adapters_fail(facts));
  if (filter.lists_only() && !filter.allows("self"))
    finding.offer(change_to(btl, {"self", btl.value}));
  finding.offer(change_to(btl, {}, wanted_rdma));
}

void check_interfaces(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (!facts.spans_nodes() || evidence.route.api != Route::Api::sockets) return;
  const McaParameter include = facts.open_mpi.parameter("btl_tcp_if_include");
  const McaParameter exclude = facts.open_mpi.parameter("btl_tcp_if_exclude");
  if (include.is_set() && exclude.is_set()) {
    raise(out, "mpi.no-transport", mpi_name(facts), include.setting())
        .note(cat("it cannot be combined with ", exclude.setting()))
        .offer(change_to(exclude.file.empty() ? exclude : include, {}));
    return;
  }
  Strings present;
  Strings absent;
  for (const std::string& entry : split(include.value, ",")) {
    const Interface* interface = facts.node.find_interface(entry);
    const bool exists =
        !is_letter(entry.front()) || (interface != nullptr && !interface->addresses.empty());
    (exists ? present : absent).push_back(entry);
  }
  if (!absent.empty()) {
    raise(out, "net.no-interface", include.setting(), join(absent, ", "))
        .note("one such name ends Open MPI's whole TCP transport")
        .offer(change_to(include, present));
  } else if (evidence.route.interfaces.empty()) {
    raise(out, "mpi.no-transport", mpi_name(facts),
          exclude.is_set() ? exclude.setting() : "this node's interfaces")
        .note("no interface with an IPv4 address is left")
        .sure_if(exclude.is_set())
        .offer(change_to(exclude, {}));
  } else if (has(evidence.route.interfaces, "lo")) {
    const McaParameter& cause = include.is_set() ? include : exclude;
    std::erase(present, "lo");
    raise(out, "net.loopback", cause.setting())
        .offer(change_to(cause, include.is_set() ? present : Strings{"lo", exclude.value}));
  }
}

}  // namespace

void check_open_mpi(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (!facts.is_family(MpiFamily::open_mpi)) return;
  check_prefix(facts, out);
  if (!check_negation(facts, "pml", out) || !check_names(facts, "pml", out)) return;
  const std::optional<std::string> pml = choose_pml(facts);
  if (!pml) return;
  check_names(facts, "mtl", out);
  if (pml->empty()) return explain_no_pml(facts, out);
  if (*pml != "ob1" || !check_negation(facts, "btl", out) || !check_names(facts, "btl", out))
    return;
  check_btls(facts, out);
  if (!has_error(out)) check_interfaces(evidence, out);
}

}  // namespace fc
