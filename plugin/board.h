// Memory that a node's tasks share, where they wait for its conclusion. It goes away at exec.
#pragma once

#include "base/deadline.h"
#include "step/participant.h"

namespace fc {

class Board {
 public:
  // Throws if there is no memory.
  Board();
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  ~Board();

  // Only the first conclusion counts. The user can write here, so root posts but never reads.
  void post(const Conclusion& conclusion) const;
  bool is_posted() const;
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
