// Compares nodes outside any job, with the code that compares the nodes of a step.
#pragma once

#include <functional>
#include <vector>

#include "findings/finding.h"
#include "node/node.h"
#include "policy/policy.h"

namespace fc {

// Each node's own faults under `policy_of` its name, and the differences between the nodes. A
// node's index is its position in `nodes`.
PlacedFindings compare_captures(const std::vector<NodeFacts>& nodes,
                                const std::function<Policy(const std::string&)>& policy_of);

}  // namespace fc
