// Opens each adapter as the user, and registers memory under the task's limit.
#pragma once

#include "protocol/live.h"

namespace fc {

VerbsAnswer probe_verbs(const ProbeRequest& request);

}  // namespace fc
