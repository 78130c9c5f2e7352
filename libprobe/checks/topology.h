// The topology group: is the adapter well placed?
#pragma once

#include "facts/node.h"
#include "findings/finding.h"

namespace fc {

Findings check_pcie(const NodeFacts& node);

}  // namespace fc
