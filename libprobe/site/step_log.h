// Reads the plugin's log: one JSON object for each step, bare or after syslog's prefix.
#pragma once

#include "fabricprobe/site.h"
#include "protocol/record.h"

namespace fc {

// Its `job_steps` and `text` are left empty.
struct LogTotals : fabricprobe::LogSummary {
  std::vector<StepRecord> steps;
};

// A foreign line is blank, or another program's in syslog. A newer one is in a later format.
enum class LogLine { step, foreign, newer, damaged };

// With a `job`, its steps are kept, and other jobs' are left out.
LogLine add_log_line(LogTotals& totals, std::string_view line, std::optional<uint64_t> job);

}  // namespace fc
