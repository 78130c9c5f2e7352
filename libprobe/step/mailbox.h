// Sorts what the exchange brings, so that a node can wait for one thing while others arrive.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "protocol/exchange.h"

namespace fc {

class Mailbox {
 public:
  Mailbox(Exchange& exchange, NodeIndex self) : exchange_(exchange), self_(self) {}

  // Waits until `is_done` holds, or the deadline passes. Returns whether it holds.
  bool wait_until(Deadline deadline, const std::function<bool()>& is_done);
  // Removes and returns what has come of this kind for this round.
  std::vector<Message> take(MessageKind kind, uint8_t round);
  // An order of this round or a later one, which is left in the box.
  const Message* find_order(uint8_t round) const;

  // Sends, and tries again while a node is not listening yet. Returns the nodes that were not
  // reached by the deadline, or by the time that `is_moot` held.
  NodeSet deliver(NodeSet to, Message message, Deadline deadline,
                  const std::function<bool()>& is_moot);
  // Sends without waiting.
  void post(const NodeSet& to, Message message, bool persist);

 private:
  Exchange& exchange_;
  NodeIndex self_;
  std::vector<Message> messages_;
  std::map<uint32_t, NodeSet> deliveries_;
};

}  // namespace fc
