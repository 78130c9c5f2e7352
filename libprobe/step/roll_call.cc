#include "step/roll_call.h"

#include <bit>

namespace fc {
namespace {

// How long news wait for the rest of the subtree.
constexpr Seconds batch_time{0.25};
// Nodes that start together reach MPI_Init within this time.
constexpr Seconds usual_skew{1};
constexpr Seconds one_more_try{0.2};

// The list's first node, where mpirun mostly runs, and ever fewer of the likely ones.
NodeSet deputies_among(const NodeSet& likely) {
  NodeSet deputies{0};
  size_t position = 0;
  for (const NodeIndex node : likely.nodes()) {
    if (position < 4 || std::has_single_bit(position)) deputies |= {node};
    ++position;
  }
  return deputies;
}

}  // namespace

RollCall::RollCall(Mailbox& mailbox, NodeIndex self, size_t node_count, const NodeSet& likely,
                   uint32_t world)
    : mailbox_(mailbox), self_(self), world_(world) {
  const Tree tree(NodeSet::first_n(node_count), 0);
  const NodeSet deputies = deputies_among(likely);
  below_ = tree.subtree(self);
  is_deputy_ = deputies.contains(self);
  if (self == 0) return;
  takers_ = {tree.parent(self)};
  for (const NodeIndex node : (deputies & NodeSet::first_n(self)).nodes()) add_once(takers_, node);
}

void RollCall::add(const Roll& roll, const Summary& summary) {
  const Roll before = roll_;
  roll_.merge(roll);
  summary_.merge(summary);
  if (!due_ && (roll_ != before || !summary.nodes.empty())) due_ = from_now(batch_time);
}

void RollCall::take_in() {
  for (const Message& message :
       mailbox_.take([](const Message& one) { return one.roll.has_value(); })) {
    add(message.roll.value_or(Roll{}), message.summary.value_or(Summary{}));
  }
}

bool RollCall::hand_on() {
  summary_.trim();
  const Message message{.summary = summary_, .roll = roll_};
  const auto is_moot = [&] {
    take_in();
    return is_complete() || mailbox_.has_order(0);
  };
  due_.reset();
  return std::ranges::any_of(takers_, [&](NodeIndex taker) {
    const bool is_usual = !is_stranded_ && (taker == takers_.front() || taker == 0);
    const Deadline deadline = from_now(is_usual ? usual_skew : one_more_try);
    return mailbox_.deliver({taker}, message, deadline, is_moot).empty() || is_moot();
  });
}

void RollCall::advance(Seconds pause) {
  take_in();
  if (!due_ || self_ == 0 || is_kept_ || is_complete()) return;
  if (!passed(*due_) && (is_stranded_ || !(below_ - roll_.nodes).empty())) return;
  is_stranded_ = !hand_on();
  if (is_stranded_) due_ = from_now(pause);
}

void RollCall::flush() {
  take_in();
  if (due_) due_ = Clock::now();
  advance(Seconds(0));
}

}  // namespace fc
