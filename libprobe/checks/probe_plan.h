// Which probes a step needs, and the variables that its MPI would set before it opens them.
#pragma once

#include "facts/facts.h"

namespace fc {

struct ProbePlan {
  ProbeRequest request;
  Environment environment;
};

// Asks only for the libraries that the job will use, and none of a skipped group.
ProbePlan plan_probes(const Facts& facts, const Policy& policy);

}  // namespace fc
