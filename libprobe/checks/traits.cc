#include "checks/traits.h"

#include <bit>

#include "checks/checks.h"
#include "node/port.h"

namespace fc {
namespace {

std::string as_set(Strings items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  std::erase(items, "");
  return join(items, ",");
}

std::string hexadecimal(uint32_t number) {
  std::array<char, 8> digits{};
  return cat("0x", std::string(digits.data(),
                               std::to_chars(digits.begin(), digits.end(), number, 16).ptr));
}

// Names differ between nodes, so links are compared by hardware model and in order of rate.
void add_link_traits(Summary& summary, const NodeFacts& node) {
  Strings models;
  for (const Adapter& adapter : node.adapters) models.push_back(adapter.model);
  std::ranges::sort(models);
  const std::string hardware = cat(fingerprint(join(models, " ")) % 1'000'000);
  std::vector<const Port*> active = node.active_ports();
  summary.add_trait(trait::active_ports + hardware, counted(active.size(), "active port"));
  std::ranges::sort(active, std::greater{}, &Port::rate);
  for (size_t i = 0; i < active.size(); ++i) {
    if (const auto& rate = active[i]->rate) {
      summary.add_trait(cat(trait::rate, hardware, '/', active.size(), '/', i),
                        format_decimal(*rate) + " Gb/s");
    }
  }
}

void add_subnet_traits(Summary& summary, const NodeFacts& node, const Policy& policy) {
  Strings subnets;
  Strings pkeys;
  for (const Port* port : promised_ports(node, policy)) {
    if (!port->is_active()) continue;
    subnets.push_back(port->subnet);
    for (const uint32_t key : port->pkeys) pkeys.push_back(hexadecimal(key));
  }
  summary.add_trait(trait::subnets, as_set(subnets));
  // A list that would be cut short could hide the shared key.
  constexpr size_t max_pkeys = 24;
  if (split(as_set(pkeys), ",").size() <= max_pkeys) summary.add_trait(trait::pkeys, as_set(pkeys));
}

std::string interface_control(const Facts& facts, const Route& route) {
  if (route.api == Route::Api::sockets) {
    if (facts.open_mpi.parameter("btl_tcp_if_include").is_set())
      return "OMPI_MCA_btl_tcp_if_include=";
    return "OMPI_MCA_btl_tcp_if_exclude=" +
           facts.open_mpi.value_of({"btl_tcp_if_exclude"}, default_tcp_exclude);
  }
  if (uses_ucx(facts, route)) return "UCX_NET_DEVICES=";
  // MPICH picks among libfabric's interfaces by its own rules, which no variable here steers.
  return facts.is_family(MpiFamily::intel) && route.provider == "tcp" ? "FI_TCP_IFACE=" : "";
}

void add_subnet_choice(Summary& summary, const Facts& facts, const Route& route) {
  const auto subnet_of = [](const Address& address) {
    return cat(format_ip(address.ip & address.mask), '/', std::popcount(address.mask));
  };
  Strings own;
  for (const Interface& interface : facts.node.interfaces) {
    std::ranges::transform(interface.addresses, std::back_inserter(own), subnet_of);
    if (has(route.interfaces, interface.name) && interface.addresses.size() == 1) {
      summary.add_trait(trait::used_subnet, own.back());
    }
  }
  // A longer list would be cut short.
  constexpr size_t max_subnets = 10;
  if (!facts.may_have_routes && own.size() <= max_subnets) {
    summary.add_trait(trait::reachable_subnets, as_set(own));
  }
}

void add_tcp_traits(Summary& summary, NodeIndex index, const Facts& facts, const Route& route) {
  if (facts.is_family(MpiFamily::intel) && route.provider == "tcp") {
    add_subnet_choice(summary, facts, route);
  }
  summary.add_trait(trait::interface_control, interface_control(facts, route));
  for (const std::string& name : route.interfaces) summary.add_trait(trait::used_interface, name);
  const bool is_libfabrics_pick = route.api == Route::Api::ofi && !uses_ucx(facts, route);
  for (const std::string& name :
       is_libfabrics_pick ? connected_interfaces(facts.node) : route.possible_interfaces) {
    summary.add_trait(trait::possible_interface, name);
  }
  const auto stack = static_cast<uint16_t>(fingerprint(facts.node.network_stack) >> 32);
  for (const std::string& name : route.possible_interfaces) {
    const Interface* interface = facts.node.find_interface(name);
    if (interface != nullptr && !interface->is_loopback && !interface->addresses.empty()) {
      summary.addresses[name] = {{interface->addresses.front().ip, index, stack}};
    }
  }
}

void add_library_traits(Summary& summary, const Facts& facts, const Route& route) {
  const LiveFacts& live = facts.live;
  summary.add_trait(trait::provider, route.provider);
  if (live.ofi && route.api == Route::Api::ofi) {
    summary.add_trait(cat(trait::release, "libfabric"), live.ofi->version);
    for (const std::string& provider : live.ofi->providers)
      summary.add_trait(trait::offered_provider, provider);
  }
  if (!live.ucx || !uses_ucx(facts, route)) return;
  summary.add_trait(cat(trait::release, "UCX"), live.ucx->version);
  Strings transports;
  for (const UcxResource& resource : live.ucx->resources) {
    // rc_verbs talks to rc_mlx5.
    if (resource.leaves_node()) transports.emplace_back(before(resource.transport, '_'));
  }
  summary.add_trait(trait::ucx_transports, as_set(transports));
}

std::string describe(const Facts& facts, const Route& route) {
  Strings parts;
  if (facts.program.mpi) parts.push_back(facts.program.mpi->name());
  if (facts.program.kind == ProgramKind::mpi && !facts.launch.under_mpirun &&
      facts.launch.server != PmiServer::other) {
    parts.push_back(cat("--mpi=", name_of(facts.launch.server)));
  }
  if (route.network != Route::Network::unknown && facts.spans_nodes()) {
    const std::string_view network = route.is_rdma() ? "RDMA" : "TCP";
    parts.push_back(route.provider == "tcp" ? "TCP" : cat(route.provider, " over ", network));
  }
  const size_t ports = facts.node.active_ports().size();
  parts.push_back(ports == 0 ? "no active RDMA port" : counted(ports, "active port"));
  parts.push_back("memlock " + format_size(facts.launch.memlock.soft));
  return join(parts, ", ");
}

}  // namespace

Strings connected_interfaces(const NodeFacts& node) {
  Strings names;
  for (const Interface& interface : node.interfaces) {
    if (interface.has_carrier && !interface.is_loopback && !interface.addresses.empty())
      names.push_back(interface.name);
  }
  return names;
}

void add_mtu_traits(Summary& summary, const NodeFacts& node, const Strings& interfaces) {
  for (const std::string& name : interfaces) {
    const Interface* interface = node.find_interface(name);
    if (interface != nullptr && interface->mtu != 0)
      summary.add_trait(trait::mtu + name, cat("MTU ", interface->mtu));
  }
}

void add_hardware_traits(Summary& summary, const NodeFacts& node, const Policy& policy,
                         bool uses_rdma) {
  summary.add_trait(trait::adapters, describe_ports(node));
  summary.add_trait(cat(trait::background, "kernel"), node.kernel);
  summary.add_trait(cat(trait::background, "OS"), node.os);
  summary.add_trait(cat(trait::background, "driver"), node.driver_version);
  Strings firmware;
  for (const Adapter& adapter : node.adapters) firmware.push_back(adapter.firmware);
  summary.add_trait(cat(trait::background, "firmware"), as_set(firmware));
  if (!node.adapters.empty() && policy.fabric != Fabric::tcp) add_link_traits(summary, node);
  if (!uses_rdma) return;
  add_subnet_traits(summary, node, policy);
  Strings roce_interfaces;
  for (const Port* port : node.active_ports()) roce_interfaces.push_back(port->interface);
  add_mtu_traits(summary, node, roce_interfaces);
}

Summary summarise(NodeIndex index, const Facts& facts, const Policy& policy,
                  const Findings& findings) {
  const Route route = find_route(facts);
  const Program& program = facts.program;
  Summary summary;
  summary.nodes = {index};
  for (const Finding& finding : findings) summary.add(finding);
  summary.add_trait(trait::mode, name_of(policy.mode));
  summary.add_trait(trait::description, describe(facts, route));
  if (route.is_tcp()) summary.add_trait(trait::network, "tcp");
  const auto add_program = [&](const Program& one) {
    summary.add_trait(trait::kind, name_of(one.kind));
    if (!one.mpi || one.mpi->family == MpiFamily::unknown) return;
    summary.add_trait(trait::family, name_of(one.mpi->family));
    summary.add_trait(cat(trait::release, name_of(one.mpi->family)), one.mpi->release);
  };
  add_program(program);
  std::ranges::for_each(facts.other_programs, add_program);
  if (!facts.spans_nodes() || !standing_of(facts, policy).node) return summary;

  add_hardware_traits(summary, facts.node, policy, Evidence{facts, policy, route}.rdma_is_needed());
  add_library_traits(summary, facts, route);
  if (facts.is_family(MpiFamily::intel) && facts.environment().has(intel_pmi_variable) &&
      program.kind == ProgramKind::mpi) {
    const bool uses_srun = facts.pmi.named.loads() && facts.pmi.named.talks_to_srun;
    summary.add_trait(trait::pmi_server, uses_srun ? "srun" : "the step's server");
  }
  if (route.is_tcp()) add_tcp_traits(summary, index, facts, route);
  const bool is_sweep = program.kind == ProgramKind::plain;
  add_mtu_traits(summary, facts.node,
                 is_sweep ? connected_interfaces(facts.node) : route.interfaces);
  return summary;
}

}  // namespace fc
