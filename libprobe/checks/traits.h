// What one node contributes to the comparison of nodes.
#pragma once

#include "checks/summary.h"
#include "facts/facts.h"

namespace fc {

// `uses_rdma` says that the job is promised RDMA, or selects it.
void add_hardware_traits(Summary& summary, const NodeFacts& node, const Policy& policy,
                         bool uses_rdma);
void add_mtu_traits(Summary& summary, const NodeFacts& node, const Strings& interfaces);
// The interfaces that have an address and a link.
Strings connected_interfaces(const NodeFacts& node);

Summary summarise(NodeIndex index, const Facts& facts, const Policy& policy,
                  const Findings& findings);

}  // namespace fc
