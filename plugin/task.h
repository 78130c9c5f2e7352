// What each task does between its fork and its exec.
#pragma once

#include "base/file.h"
#include "board.h"
#include "node/memlock.h"
#include "step.h"

namespace fc {

// Lifts the hard limit to MaxMemlock for as long as it lives, so that a repair can be tried.
class MemlockLoan {
 public:
  // As root.
  explicit MemlockLoan(const Policy& policy);
  MemlockLoan(const MemlockLoan&) = delete;
  MemlockLoan& operator=(const MemlockLoan&) = delete;
  ~MemlockLoan();

  const Memlock& own_limit() const { return own_; }
  // The task keeps the highest limit that it can have.
  void keep();

 private:
  Memlock own_;
  bool is_owed_ = false;
};

// As the user. Waits for the node's conclusion, and then exits or applies the repair.
void start_task(spank_t spank, const Step& step, const Board& board, Fd channel, MemlockLoan& loan);

}  // namespace fc
