// The whole check on one node, with no other node to ask.
#pragma once

#include <string>

#include "facts/facts.h"
#include "findings/verdict.h"

namespace fc {

// Reads the facts, runs the helper at `helper_path`, tries repairs and judges by the policy's mode,
// all within the policy's Timeout. It changes nothing in this process. This node's index is 0.
Verdict check_alone(const Launch& launch, const Policy& policy, const std::string& helper_path);

}  // namespace fc
