// One JSON line for each checked step, to syslog and to LogFile. docs/policy.md has the format.
#pragma once

#include "protocol/channel.h"
#include "step.h"

namespace fc {

// The entry comes from the user's agent, so its text is cut and cleaned here. A log that cannot be
// written is passed over.
void write_log(const Step& step, const Strings& names, const LogEntry& entry);

}  // namespace fc
