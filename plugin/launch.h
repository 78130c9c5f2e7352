// The launch that a task is about to become, read as the user.
#pragma once

#include "facts/facts.h"
#include "step.h"

namespace fc {

// `own_limit` is the task's before root raised it. This reads no file.
Launch read_launch(spank_t spank, const Step& step, const Memlock& own_limit);

// Replaces a --multi-prog command with those of this node's tasks. False for any other command.
bool expand_multi_prog(Launch& launch);

}  // namespace fc
