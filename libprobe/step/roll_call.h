// The first round of a check inside the ranks. Nodes join it when their ranks come, and some of the
// list may have no ranks at all, so it ends by a count of ranks and not by a list of nodes.
#pragma once

#include "step/mailbox.h"

namespace fc {

class RollCall {
 public:
  // `likely` are the nodes that are known to have ranks or mpirun's helpers.
  RollCall(Mailbox& mailbox, NodeIndex self, size_t node_count, const NodeSet& likely,
           uint32_t world);

  // This node's own news.
  void add(const Roll& roll, const Summary& summary);
  // Takes in what has come, and hands news towards the deciding node. While no node takes them, it
  // tries again after each `pause`. It can take a second or two.
  void advance(Seconds pause);
  // Leaves no news waiting for more.
  void flush();

  const Roll& roll() const { return roll_; }
  const Summary& summary() const { return summary_; }
  bool is_complete() const { return roll_.ranks.size() >= world_; }
  NodeSet missing_ranks() const { return NodeSet::first_n(world_) - roll_.ranks; }
  // The roll has got no further than this node.
  bool ends_here() const { return self_ == 0 || is_stranded_ || is_kept_ || is_complete(); }
  // Few nodes may decide for want of a better one, so that a launch does not get many reports.
  bool decides() const { return ends_here() && (is_deputy_ || is_complete()); }
  // This node has decided, so whatever comes later stays here too.
  void keep() { is_kept_ = true; }

 private:
  void take_in();
  bool hand_on();

  Mailbox& mailbox_;
  const NodeIndex self_;
  const uint32_t world_;
  NodeSet below_;
  // The parent, and then the deputies before this node.
  std::vector<NodeIndex> takers_;
  bool is_deputy_ = false;
  Roll roll_;
  Summary summary_;
  // When the news go, whoever is still missing below. Nothing if there are none.
  std::optional<Deadline> due_;
  bool is_stranded_ = false;
  bool is_kept_ = false;
};

}  // namespace fc
