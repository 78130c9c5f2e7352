// The topology group: is the adapter well placed?
#pragma once

#include "findings/finding.h"
#include "node/node.h"

namespace fc {

Findings check_pcie(const NodeFacts& node);

}  // namespace fc
