// What becomes of a step.
#pragma once

#include <string>

#include "policy/policy.h"
#include "protocol/record.h"

namespace fc {

struct Verdict {
  Outcome outcome = Outcome::ok;
  // Errors first.
  PlacedFindings findings;
  // What every node applies. Empty unless the outcome is `fixed`.
  Repair repair;
  // The nodes that were heard.
  NodeSet answered;
  // What was checked, such as "Intel MPI 2021.17, --mpi=pmi2, provider tcp".
  std::string description;
  // More of the same, a line each, for verbose output.
  Strings details;
};

}  // namespace fc
