// Reads the plugin's log: one JSON object for each step, bare or after syslog's prefix.
#pragma once

#include <optional>
#include <string_view>

#include "fabricprobe/site.h"

namespace fc {

using fabricprobe::LoggedStep;
using fabricprobe::LogSummary;

struct LogLine {
  enum class Kind {
    step,
    foreign,  // blank, or another program's line in syslog
    newer,    // in a later format
    damaged,
  };
  Kind kind = Kind::damaged;
  LoggedStep step = {};
};

LogLine parse_log_line(std::string_view line);

// Adds one line to all of `summary` but its text. With a `job`, other jobs' steps are left out.
LogLine::Kind add_log_line(LogSummary& summary, std::string_view line,
                           std::optional<uint64_t> job = {});

}  // namespace fc
