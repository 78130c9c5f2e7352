// Findings in the types of the public interface, and as JSON.
#pragma once

#include <string>
#include <vector>

#include "fabricprobe/report.h"
#include "findings/finding.h"

namespace fc {

// `names` are the nodes' names by index; with none, no node is named.
std::vector<fabricprobe::Finding> publish(const PlacedFindings& findings, const Strings& names);

inline fabricprobe::Level publish(Level level) { return static_cast<fabricprobe::Level>(level); }
inline std::string_view name_of(fabricprobe::Level level) {
  return name_of(static_cast<Level>(level));
}

}  // namespace fc
