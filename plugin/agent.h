// The process that checks one node. Local task 0 forks it, so it has the task's user, cgroups and
// limits, and whatever becomes of it, the task lives on.
#pragma once

#include "board.h"
#include "step.h"
#include "step/examiner.h"

namespace fc {

struct Assignment {
  const Step& step;
  const Board& board;
  int channel;
  Launch launch;
  std::string helper_path;
  // The other nodes may have skipped the check, so their silence means nothing.
  bool may_be_alone = false;
  // The other nodes have skipped it.
  bool is_alone = false;
  Deadline started;
  Deadline deadline;
};

// Returns soon after the deadline at the latest, with a conclusion on the board and no child left.
void run_agent(const Assignment& assignment);

}  // namespace fc
