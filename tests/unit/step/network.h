// An exchange in memory, between threads. Time does not pass in it: once every node is waiting, the
// one with the earliest deadline gives up. So no test waits, and a busy machine changes no result.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "step/mailbox.h"

namespace fc {

class Network {
 public:
  // Set these before the nodes start.
  struct Faults {
    NodeSet deaf;          // Nothing reaches them.
    NodeSet mute;          // Nothing leaves them.
    NodeSet absent;        // They run the step with no check.
    NodeSet miss_verdict;  // All but the last order reaches them.
  };

  // One node's end. All must be made before any is used.
  class End : public Exchange {
   public:
    End(Network& network, NodeIndex self) : network_(network), self_(self) {
      network_.boxes_[self];
    }
    uint32_t send(const NodeSet& to, const std::string& message, Deadline /*deadline*/) override {
      return network_.send(self_, to, message);
    }
    std::optional<Event> next(Deadline deadline) override { return network_.next(self_, deadline); }
    void leave() { network_.leave(self_); }

   private:
    Network& network_;
    NodeIndex self_;
  };

  // Puts a message in a node's box, as if some node had sent it.
  void inject(NodeIndex to, const std::string& message) {
    boxes_.at(to).events.push_back({message});
  }
  // Some node gave up at a deadline that was more than a minute away.
  bool someone_waited_long() const { return waited_long_; }
  size_t messages_sent() const { return tickets_; }

  Faults faults;

 private:
  struct Box {
    std::deque<Exchange::Event> events;
    std::optional<Deadline> waits_until;
    bool has_left = false;
  };

  uint32_t send(NodeIndex from, const NodeSet& to, const std::string& message) {
    const std::lock_guard lock(mutex_);
    const std::optional<Order> order = unpack(message).value().order;
    const NodeSet deaf = order && !order->trial ? faults.deaf | faults.miss_verdict : faults.deaf;
    Delivery delivery{++tickets_, to & deaf, to & faults.absent};
    if (faults.mute.contains(from)) return delivery.ticket;
    for (const NodeIndex node : (to - deaf - faults.absent).nodes()) inject(node, message);
    boxes_.at(from).events.push_back({std::nullopt, delivery});
    changed_.notify_all();
    return delivery.ticket;
  }

  std::optional<Exchange::Event> next(NodeIndex self, Deadline deadline) {
    std::unique_lock lock(mutex_);
    Box& box = boxes_.at(self);
    box.waits_until = deadline;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !box.events.empty() || is_first_to_give_up(box); });
    box.waits_until.reset();
    waited_long_ = waited_long_ || (box.events.empty() && deadline > from_now(Seconds(60)));
    if (box.events.empty()) return std::nullopt;
    Exchange::Event event = std::move(box.events.front());
    box.events.pop_front();
    return event;
  }

  void leave(NodeIndex self) {
    const std::lock_guard lock(mutex_);
    boxes_.at(self).has_left = true;
    changed_.notify_all();
  }

  bool is_first_to_give_up(const Box& own) const {
    return std::ranges::all_of(boxes_, [&](const auto& entry) {
      const Box& box = entry.second;
      return box.has_left || (box.events.empty() && box.waits_until >= own.waits_until);
    });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<NodeIndex, Box> boxes_;
  uint32_t tickets_ = 0;
  bool waited_long_ = false;
};

}  // namespace fc
