#include "step/participant.h"

#include "base/wire.h"
#include "step/path_test.h"

namespace fc {
namespace {

// Shares of a round's window. Lower levels give up earlier, so that one silent node does not hide
// its ancestors, and there is time left for the stand-ins and for the order to travel.
constexpr double examined_by = 0.4;
constexpr double collected_by = 0.6;
constexpr double per_level = 0.05;
constexpr double deputy_collected_by = 0.75;

constexpr NodeIndex first_node = 0;
constexpr NodeIndex deputy = 1;

}  // namespace

Participant::Participant(Examiner& examiner, Exchange& exchange, const Strings& names,
                         Announce announce)
    : examiner_(examiner),
      mailbox_(exchange, examiner.given().index),
      names_(names),
      announce_(std::move(announce)),
      self_(examiner.given().index),
      decider_(examiner.given().policy, names, examiner.given().launch.has_task_prolog) {}

void Participant::collect(Summary& summary, const NodeSet& expected, Deadline deadline) {
  const NodeSet all = NodeSet::first_n(names_.size());
  mailbox_.wait_until(deadline, [&] {
    for (const Message& message : mailbox_.take(MessageKind::summary, round_)) {
      const auto more = decode<Summary>(message.payload);
      if (more && (more->nodes - all).empty()) summary.merge(*more);
    }
    return (expected - summary.nodes).empty() || has_order();
  });
}

// Hands the summary to the parent; failing that, to the root; and if the first node never came, to
// the deputy. True if this node is the deputy, and must decide.
bool Participant::report(Summary& summary, const Tree& tree, const Window& window) {
  summary.trim();
  const Message message{MessageKind::summary, round_, self_, encode(summary)};
  const auto reaches = [&](NodeIndex node, double share) {
    // A slow node still gets one fair try.
    const Deadline deadline =
        std::min(window.at(1), std::max(window.at(share), from_now(window.length * 0.02)));
    return has_order() ||
           mailbox_.deliver({node}, message, deadline, [&] { return has_order(); }).empty() ||
           has_order();
  };
  const NodeIndex parent = tree.parent(self_);
  if (parent != tree.root() && reaches(parent, collected_by - per_level)) return false;
  if (reaches(tree.root(), collected_by) || round_ > 0) return false;
  if (self_ != deputy) {
    reaches(deputy, deputy_collected_by);
    return false;
  }
  collect(summary, NodeSet::first_n(names_.size()) - NodeSet{first_node},
          window.at(deputy_collected_by));
  return !has_order();
}

Conclusion Participant::conclude(const Order& order, Deadline deadline) {
  announce_(decider_.verdict());
  const NodeSet others = NodeSet::first_n(names_.size()) - NodeSet{self_};
  const Message message{MessageKind::order, round_, self_, encode(order)};
  Conclusion conclusion{order.kind == Order::Kind::stop, order.repair, false};
  if (!conclusion.stop && order.repair.variables.empty()) {
    // Silent nodes go separately, since a dead one holds up those that Slurm forwards to through
    // it.
    mailbox_.post(others & order.nodes, message, false);
    mailbox_.post(others - order.nodes, message, true);
    return conclusion;
  }
  // Nodes that answered are listening. The others get a moment, and a second try.
  const Deadline heard_by = std::max(deadline, from_now(Seconds(1)));
  const auto never = [] { return false; };
  const NodeSet missed =
      mailbox_.deliver(others & order.nodes, message, heard_by, never) |
      mailbox_.deliver(others - order.nodes, message, from_now(Seconds(0.5)), never);
  conclusion.kill_step = !missed.empty();
  return conclusion;
}

// The deciding node took the summaries and then fell silent. One node says so.
void Participant::announce_silence(NodeIndex root) {
  if (self_ != (root == first_node ? deputy : first_node)) return;
  Verdict verdict;
  verdict.outcome = Outcome::warned;
  verdict.findings = {{make_finding("peers.not-compared", {"the setup was"})
                           .note("that node was to decide, and gave no verdict in time"),
                       {root}}};
  announce_(verdict);
}

Conclusion Participant::run(Deadline deadline) {
  Order order;
  order.kind = Order::Kind::trial;
  order.nodes = NodeSet::first_n(names_.size());
  NodeIndex root = first_node;
  for (;; ++round_) {
    const Window window{Clock::now(), deadline - Clock::now()};
    const Tree tree(order.nodes, root);
    std::optional<PathTest> paths;
    Summary summary;
    if (order.kind == Order::Kind::connect) {
      summary = paths.emplace(examiner_, order.repair, mailbox_, round_)
                    .run(tree.neighbours(self_), window.length);
    } else {
      summary = examiner_.examine(round_ == 0 ? std::nullopt : std::optional(order.repair),
                                  window.at(examined_by));
    }
    const auto depth = static_cast<double>(tree.depth(self_));
    collect(summary, tree.subtree(self_), window.at(collected_by - per_level * depth));

    if (self_ == root ? !has_order() : report(summary, tree, window)) {
      root = self_;
      order = decider_.hear(summary);
      if (order.is_final()) return conclude(order, window.at(0.9));
      mailbox_.post(order.nodes - NodeSet{self_},
                    {MessageKind::order, round_, self_, encode(order)}, false);
      continue;
    }
    // A node that was left out of the later rounds still waits for the final order.
    for (bool is_for_us = false; !is_for_us;) {
      if (!mailbox_.wait_until(deadline, [&] { return has_order(); })) {
        announce_silence(root);
        return {};
      }
      const Message message = *mailbox_.find_order(round_);
      mailbox_.take(MessageKind::order, message.round);
      const auto received = decode<Order>(message.payload);
      if (!received) continue;
      if (received->is_final())
        return {received->kind == Order::Kind::stop, received->repair, false};
      is_for_us = received->nodes.contains(self_) && message.from < names_.size();
      order = *received;
      root = message.from;
      round_ = message.round;
    }
  }
}

}  // namespace fc
