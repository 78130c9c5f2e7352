// The site's policy, found as the plugin finds it.
#pragma once

#include <string>

#include "fabricprobe/report.h"
#include "policy/site_policy.h"
#include "site/slurm_files.h"

namespace fc {

Environment own_environment();

// The policy may have errors. Fails only if `choice` names a file that cannot be read.
Result<SitePolicy> read_site_policy(const fabricprobe::PolicyChoice& choice);

// Also fails if the policy has errors.
Result<SitePolicy> read_valid_policy(const fabricprobe::PolicyChoice& choice);

// The chosen node, or else this one.
std::string node_name(const fabricprobe::PolicyChoice& choice);

}  // namespace fc
