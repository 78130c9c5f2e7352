// The way that the job's messages will take to other nodes.
#pragma once

#include <string>

#include "facts/facts.h"

namespace fc {

struct Route {
  enum class Api { unknown, sockets, ucx, ofi };
  enum class Network { unknown, tcp, rdma };

  Api api = Api::unknown;
  // Unknown also when nothing gets through.
  Network network = Network::unknown;
  // What every node must select alike, such as "mlx" or "pml ob1".
  std::string provider;
  // The TCP interfaces that will be used, and those that may be.
  Strings interfaces;
  Strings possible_interfaces;
  bool tcp_by_choice = false;

  bool is_rdma() const { return network == Network::rdma; }
  bool is_tcp() const { return network == Network::tcp; }
};

Route find_route(const Facts& facts);

// Whether the job will open the UCX that was probed, by itself or through libfabric.
bool uses_ucx(const Facts& facts, const Route& route);

// The provider settings that the user made, as typed; empty if none.
std::string provider_settings(const Facts& facts);
// The variables that make this MPI select a provider.
VariableChanges select_provider(bool is_intel, const std::string& provider);

}  // namespace fc
