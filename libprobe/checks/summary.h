// What any number of nodes have to say, as "item -> the nodes that have it". Its size follows the
// number of distinct values, not of nodes, and merging gives the same result in any order.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "findings/finding.h"

namespace fc {

// The names of the traits that nodes are compared by.
namespace trait {
constexpr const char* kind = "kind";
constexpr const char* mode = "mode";
constexpr const char* family = "family";
constexpr const char* provider = "provider";
constexpr const char* offered_provider = "offers";
constexpr const char* network = "network";
constexpr const char* ucx_transports = "transports";
constexpr const char* subnets = "subnets";
constexpr const char* pkeys = "pkeys";
constexpr const char* adapters = "adapters";
constexpr const char* has_rdma = "rdma";
constexpr const char* used_interface = "uses";
constexpr const char* possible_interface = "may use";
// How the job can be kept off an interface: a variable's name, "=", and the value to extend.
constexpr const char* interface_control = "control";
// The subnet of libfabric's one TCP interface, and all that a node with no other route can reach.
constexpr const char* used_subnet = "on subnet";
constexpr const char* reachable_subnets = "reaches";
constexpr const char* pmi_server = "PMI server";
constexpr const char* description = "description";
// Present where the facts came from the cache, or a probe was left out or failed.
constexpr const char* cached = "cached";
constexpr const char* shallow = "shallow";
constexpr const char* unprobed = "unprobed";
constexpr const char* paths_tested = "tested";
// These are prefixes, followed by a hardware model, a library or an interface.
constexpr const char* active_ports = "ports/";
constexpr const char* rate = "rate/";
constexpr const char* release = "release/";
constexpr const char* mtu = "mtu/";
// Never a finding by itself: kernel, OS, driver and firmware.
constexpr const char* background = "about/";
}  // namespace trait

struct AddressUse {
  uint32_t ip = 0;
  NodeIndex node = 0;
  uint16_t network_stack = 0;
  auto operator<=>(const AddressUse&) const = default;
  FC_MEMBERS(ip, node, network_stack)
};

struct LostPath {
  NodeIndex from = 0;
  NodeIndex to = 0;
  bool only_large = false;
  auto operator<=>(const LostPath&) const = default;
  FC_MEMBERS(from, to, only_large)
};

using Values = std::map<std::string, NodeSet>;

struct Summary {
  NodeSet nodes;
  std::map<Finding, NodeSet> findings;
  std::map<std::string, Values> traits;
  // Sorted, by interface.
  std::map<std::string, std::vector<AddressUse>> addresses;
  // Sorted.
  std::vector<LostPath> lost_paths;

  // These speak for all of `nodes`. An empty value adds nothing.
  void add(const Finding& finding) { findings[finding] |= nodes; }
  void add_trait(const std::string& name, std::string_view value);

  void merge(const Summary& other);
  // Bounds the size when many nodes differ. No error is lost, only its detail.
  void trim();

  const Values& values(const std::string& name) const;
  NodeSet nodes_with(const std::string& name, const std::string& value) const;
  NodeSet nodes_with(const std::string& name) const;
  bool operator==(const Summary&) const = default;
  FC_MEMBERS(nodes, findings, traits, addresses, lost_paths)
};

}  // namespace fc
