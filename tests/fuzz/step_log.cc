#include "site/step_log.h"

#include "targets.h"

namespace fc::fuzz {

// Any user can write to syslog.
void step_log(std::string_view input) {
  LogTotals summary;
  for (const std::string& line : split(input, "\n")) add_log_line(summary, line, 4711);
  for (const auto* table : {&summary.by_finding, &summary.by_node, &summary.by_user}) {
    for (const auto& [name, tally] : *table) require_printable(name);
  }
  for (const StepRecord& step : summary.steps) {
    require(step.job == 4711, "other jobs are left out");
    require_printable(cat(step.time, step.user, step.partition, step.nodes, step.program));
    for (const auto& finding : step.findings) require_printable(finding.message + finding.nodes);
  }
}

}  // namespace fc::fuzz
