// Turns one round's merged summary into the findings of the whole step.
#pragma once

#include "checks/summary.h"
#include "policy/policy.h"

namespace fc {

// Graded, with errors first. `has_task_prolog` makes the environment's findings warnings.
PlacedFindings judge(const Summary& summary, const Strings& names, const Policy& policy,
                     bool has_task_prolog);

void sort_findings(PlacedFindings& findings);
bool has_error(const PlacedFindings& findings);

}  // namespace fc
