// Puts the hosts and the words that the output gave into a rule's sentences.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/diagnose.h"
#include "diagnose/knowledge.h"

namespace fc {

// `evidence` has a sighting for each of the rule's needs.
Cause describe_cause(const Rule& rule, const std::vector<const Sighting*>& evidence);

// The one host that printed each sighting, or was at one end of each failed connection. Or nothing.
std::string odd_host(const Sighting& sighting);

}  // namespace fc
