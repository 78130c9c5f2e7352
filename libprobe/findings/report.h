// Findings as the text that a user reads.
#pragma once

#include <string>

#include "findings/finding.h"

namespace fc {

struct ReportStyle {
  bool colour = false;
  // Also show findings of level note.
  bool verbose = false;
  // Nothing will be stopped, so errors are labelled as warnings.
  bool only_warns = false;
  // How to have a proven repair applied, such as "pass --fabric-check=fix"; may be empty.
  std::string how_to_fix;
};

// At most 38 lines, however many findings there are. `names` are all nodes' names by index; with
// none, no node is named. The text is empty if there is nothing to show.
std::string render_findings(const PlacedFindings& findings, const Strings& names,
                            const ReportStyle& style);

// The headline with the nodes that it blames.
std::string headline_of(const PlacedFinding& placed, const Strings& names);
// What to do about it, in words that can be pasted, and that agree with `all` of its report.
std::string help_of(const PlacedFinding& placed, const Strings& names, const ReportStyle& style,
                    const PlacedFindings& all = {});
// Makes one finding of a fault that all the nodes have, each in its own words.
void merge_alike(PlacedFindings& findings, const NodeSet& answered, const Strings& names);
// A host range, cut short with a count of the rest if it is long.
std::string brief_hosts(const NodeSet& nodes, const Strings& names);

}  // namespace fc
