// The peers group: each node is fine alone, but can they run one job together?
#pragma once

#include "checks/summary.h"
#include "policy/policy.h"

namespace fc {

// The differences between the nodes in `healthy`, not yet graded. A node with an error of its own
// is left out of that set, because its differences are consequences.
PlacedFindings compare_nodes(const Summary& summary, const NodeSet& healthy, const Strings& names,
                             const Policy& policy);

void check_addresses(const Summary& summary, const Strings& names, PlacedFindings& out);
void check_networks(const Summary& summary, const Strings& names, PlacedFindings& out);
// Names the nodes that the lost test messages point to.
void check_paths(const Summary& summary, const Strings& names, PlacedFindings& out);

// Notes each background trait, such as the kernel, that sets the blamed nodes apart from all
// others.
void note_background(PlacedFinding& placed, const Summary& summary);

}  // namespace fc
