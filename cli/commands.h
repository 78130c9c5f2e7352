// Carries out a request through libfabricprobe, and prints the answer.
#pragma once

#include "request.h"

namespace cli {

// Returns the exit status. A successful `exec` does not return.
int run(const Request& request);

}  // namespace cli
