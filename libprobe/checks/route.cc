#include "checks/route.h"

#include "checks/open_mpi_choice.h"

namespace fc {
namespace {

// Whether a list of names that the user gave leaves no room for RDMA.
bool lists_only_tcp(std::string_view list, bool (*is_rdma)(const std::string&)) {
  const NameFilter filter(list);
  return filter.lists_only() && std::ranges::none_of(filter.names, is_rdma);
}

bool is_rdma_transport_name(const std::string& name) {
  return starts_with_any(name, {"all", "ib", "rc", "ud", "dc", "srd", "ugni", "\\"});
}

bool ucx_tcp_by_choice(const Environment& environment) {
  const NameFilter transports(environment.get("UCX_TLS"));
  return (transports.excludes && std::ranges::any_of(transports.names, is_rdma_transport_name)) ||
         lists_only_tcp(environment.get("UCX_TLS"), is_rdma_transport_name) ||
         lists_only_tcp(environment.get("UCX_NET_DEVICES"), [](const std::string& device) {
           return device == "all" || contains(device, ":");
         });
}

void follow_ucx(Route& route, const Facts& facts, const UcxAnswer& ucx) {
  if (std::ranges::any_of(ucx.resources, &UcxResource::is_rdma)) {
    route.network = Route::Network::rdma;
    return;
  }
  for (const UcxResource& resource : ucx.resources) {
    if (resource.leaves_node()) route.possible_interfaces.push_back(resource.device);
  }
  if (route.possible_interfaces.empty()) return;
  route.network = Route::Network::tcp;
  route.tcp_by_choice = ucx_tcp_by_choice(facts.environment());
  // UCX takes the fastest interface, and stripes large messages over a second one as fast.
  const auto speed = [&](const std::string& name) {
    const Interface* interface = facts.node.find_interface(name);
    return interface == nullptr ? 0 : interface->speed;
  };
  const uint32_t best = speed(std::ranges::max(route.possible_interfaces, {}, speed));
  for (const std::string& name : route.possible_interfaces) {
    if (speed(name) == best && route.interfaces.size() < 2) route.interfaces.push_back(name);
  }
  // UCX 1.13 connects the second one however slow it is.
  if (route.possible_interfaces.size() == 2 && Version::parse(ucx.version) < Version{1, 14}) {
    route.interfaces = route.possible_interfaces;
  }
}

void follow_ofi(Route& route, const Facts& facts, const OfiAnswer& ofi) {
  route.api = Route::Api::ofi;
  route.provider = ofi.provider;
  if (runs_on_ucx(ofi.provider)) {
    if (facts.live.ucx) follow_ucx(route, facts, *facts.live.ucx);
  } else if (is_tcp_provider(ofi.provider) ||
             (ofi.provider == "psm3" && facts.node.active_ports().empty())) {
    route.network = Route::Network::tcp;
    route.interfaces = route.possible_interfaces = {ofi.domain};
    const Environment& environment = facts.environment();
    const NameFilter filter(lower(environment.get("FI_PROVIDER")));
    route.tcp_by_choice =
        !environment.get("I_MPI_OFI_PROVIDER").empty() || filter.excludes ||
        lists_only_tcp(lower(environment.get("FI_PROVIDER")), [](const std::string& name) {
          return !is_tcp_provider(before(name, ';')) && !is_local_provider(name);
        });
  } else if (!ofi.provider.empty() && !is_local_provider(ofi.provider)) {
    route.network = Route::Network::rdma;
  }
}

void follow_ob1(Route& route, const Facts& facts) {
  const OpenMpi& open_mpi = facts.open_mpi;
  if (may_use_rdma_btl(facts) || !open_mpi.allows("btl", "tcp")) return;
  route.api = Route::Api::sockets;
  route.network = Route::Network::tcp;
  route.interfaces = route.possible_interfaces = tcp_btl_interfaces(facts);
  // A distribution's defaults are nobody's choice.
  const auto is_users = [&](const McaParameter& parameter) {
    const std::string_view home = facts.environment().get("HOME");
    return parameter.is_set() &&
           (parameter.file.empty() || parameter.file.starts_with(cat(home, "/.")));
  };
  const McaParameter btl = open_mpi.parameter("btl");
  route.tcp_by_choice = is_users(btl) && lists_only_tcp(btl.value, is_rdma_btl);
}

Route open_mpi_route(const Facts& facts) {
  Route route;
  const std::string pml = choose_pml(facts).value_or("");
  if (pml == "ucx" && facts.live.ucx) {
    route.api = Route::Api::ucx;
    follow_ucx(route, facts, *facts.live.ucx);
  } else if (pml == "cm" && has_psm2_mtl(facts)) {
    route.network = Route::Network::rdma;
  } else if (pml == "cm" && facts.live.ofi) {
    follow_ofi(route, facts, *facts.live.ofi);
  } else if (pml == "ob1") {
    follow_ob1(route, facts);
  }
  if (!pml.empty())
    route.provider = cat("pml ", pml, route.provider.empty() ? "" : "/", route.provider);
  return route;
}

}  // namespace

Route find_route(const Facts& facts) {
  if (facts.is_family(MpiFamily::open_mpi)) return open_mpi_route(facts);
  Route route;
  if (facts.live.ofi) {
    follow_ofi(route, facts, *facts.live.ofi);
  } else if (facts.live.ucx && facts.live.ucx->load_error.empty()) {
    route.api = Route::Api::ucx;
    route.provider = "ucx";
    follow_ucx(route, facts, *facts.live.ucx);
  }
  return route;
}

bool uses_ucx(const Facts& facts, const Route& route) {
  if (!facts.live.ucx || !facts.live.ucx->load_error.empty()) return false;
  return route.api == Route::Api::ucx ||
         (route.api == Route::Api::ofi && facts.live.ofi && runs_on_ucx(facts.live.ofi->provider));
}

std::string provider_settings(const Facts& facts) {
  Strings settings;
  for (const std::string_view name : {"I_MPI_OFI_PROVIDER", "FI_PROVIDER"}) {
    const bool applies = name == "FI_PROVIDER" || facts.is_family(MpiFamily::intel);
    if (applies && !facts.environment().get(name).empty()) {
      settings.push_back(facts.environment().setting(name));
    }
  }
  return join(settings, " and ");
}

VariableChanges select_provider(bool is_intel, const std::string& provider) {
  VariableChanges changes{{"FI_PROVIDER", provider}};
  // Intel MPI fails if the two differ.
  if (is_intel) changes.emplace("I_MPI_OFI_PROVIDER", provider);
  return changes;
}

}  // namespace fc
