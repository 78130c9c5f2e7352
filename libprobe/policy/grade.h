// Gives each finding the level that the policy and the kind of program allow.
#pragma once

#include "findings/finding.h"
#include "policy/policy.h"

namespace fc {

// How far a step's findings can be believed.
struct Standing {
  // The highest level for each subject. No level drops the findings.
  std::optional<Level> node = Level::error;
  std::optional<Level> environment = Level::error;
  bool repairs_variables = true;
  bool fills_pmi_library = true;
};

// Applies Skip, Warn and Error, then the standing. False if the finding is dropped.
bool grade(Finding& finding, const Policy& policy, const Standing& standing = {});
void grade_all(Findings& findings, const Policy& policy, const Standing& standing = {});

}  // namespace fc
