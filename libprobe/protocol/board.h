// Memory that a node's tasks share, where they wait for its conclusion. It goes away at exec.
#pragma once

#include "base/deadline.h"
#include "base/file.h"
#include "protocol/channel.h"

namespace fc {

// Root opens these for task 0, since a container plugin may hide their paths from it.
struct AgentFiles {
  Fd program;
  Fd relay;
};

class Board {
 public:
  // Throws if there is no memory.
  Board();
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  ~Board();

  // Only the first conclusion counts. The user can write here, so root posts but never reads.
  void post(const Conclusion& conclusion) const;
  // Puts off the deadline of those who wait.
  void extend(Deadline deadline) const;
  // At the deadline, the conclusion is to run unchanged.
  Conclusion wait(Deadline deadline) const;

  void add_task(uint32_t local_id, int pid) const;
  // Those that have arrived so far.
  std::vector<int> task_pids() const;

 private:
  struct Shared;
  Shared* shared_;
};

}  // namespace fc
