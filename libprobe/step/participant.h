// One node's part in the rounds of a step. docs/architecture.md describes them.
#pragma once

#include <functional>
#include <optional>

#include "step/decider.h"
#include "step/examiner.h"
#include "step/mailbox.h"
#include "step/tree.h"

namespace fc {

// What this node's tasks do.
struct Conclusion {
  bool stop = false;
  Repair repair;
  // Some node could not be told what all must do, so the step cannot be allowed to go on.
  bool kill_step = false;
  FC_MEMBERS(stop, repair, kill_step)
};

class Participant {
 public:
  // Called on the deciding node only, before any node is released.
  using Announce = std::function<void(const Verdict&)>;

  Participant(Examiner& examiner, Exchange& exchange, const Strings& names, Announce announce);

  // Returns by the deadline. With no verdict, the node runs unchanged.
  Conclusion run(Deadline deadline);

 private:
  // The rest of the time, of which each stage of a round may use up to a fixed share.
  struct Window {
    Deadline start;
    Seconds length;
    Deadline at(double share) const { return later(start, length * share); }
  };

  bool has_order() const { return mailbox_.find_order(round_) != nullptr; }
  void collect(Summary& summary, const NodeSet& expected, Deadline deadline);
  bool report(Summary& summary, const Tree& tree, const Window& window);
  Conclusion conclude(const Order& order, Deadline deadline);
  void announce_silence(NodeIndex root);

  Examiner& examiner_;
  Mailbox mailbox_;
  const Strings& names_;
  Announce announce_;
  NodeIndex self_;
  Decider decider_;
  uint8_t round_ = 0;
};

}  // namespace fc
