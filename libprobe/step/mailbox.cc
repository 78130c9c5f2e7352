#include "step/mailbox.h"

#include "base/json.h"

namespace fc {

std::string pack(const Message& message) {
  Json json = json_of(message, Unknowns::left_out);
  if (message.summary)
    std::erase_if(json["summary"].get_ref<Json::object_t&>(),
                  [](const auto& member) { return member.second.empty(); });
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

std::optional<Message> unpack(std::string_view bytes) try {
  return json_as<Message>(Json::from_cbor(bytes));
} catch (const Json::exception&) {
  return std::nullopt;
}

bool Mailbox::wait_until(Deadline deadline, const std::function<bool()>& is_done) {
  while (!is_done()) {
    const auto event = exchange_ == nullptr ? std::nullopt : exchange_->next(deadline);
    if (!event) return false;
    if (event->delivery) {
      missed_[event->delivery->ticket] = event->delivery->missed;
      absent_ |= event->delivery->absent;
    } else if (auto message = unpack(event->message.value_or(""))) {
      messages_.push_back(std::move(*message));
    }
  }
  return true;
}

std::vector<Message> Mailbox::take(const std::function<bool(const Message&)>& is_wanted) {
  const auto taken =
      std::stable_partition(messages_.begin(), messages_.end(), std::not_fn(is_wanted));
  std::vector<Message> found(std::make_move_iterator(taken),
                             std::make_move_iterator(messages_.end()));
  messages_.erase(taken, messages_.end());
  return found;
}

bool Mailbox::has_order(uint8_t since_round) const {
  return std::ranges::any_of(
      messages_, [&](const Message& one) { return one.order && one.round >= since_round; });
}

uint32_t Mailbox::post(const NodeSet& to, Message message, Deadline deadline) {
  message.from = self_;
  const NodeSet others = to - absent_ - NodeSet{self_};
  const uint32_t ticket = others.empty() ? 0 : exchange_->send(others, pack(message), deadline);
  missed_[ticket] = others;
  return ticket;
}

NodeSet Mailbox::deliver(const NodeSet& to, Message message, Deadline deadline,
                         const std::function<bool()>& is_moot) {
  const NodeSet& missed = missed_[post(to, std::move(message), deadline)];
  wait_until(deadline, [&] { return missed.empty() || is_moot(); });
  return missed | (to & absent_);
}

Tree::Tree(const NodeSet& nodes, NodeIndex root) : order_((nodes - NodeSet{root}).nodes()) {
  order_.insert(order_.begin(), root);
}

size_t Tree::position(NodeIndex node) const {
  if (node == root()) return 0;
  return static_cast<size_t>(std::lower_bound(order_.begin() + 1, order_.end(), node) -
                             order_.begin());
}

NodeSet Tree::subtree(NodeIndex node) const {
  NodeSet below;
  size_t first = position(node) * fan_out + 1;
  for (size_t width = fan_out; first < order_.size(); width *= fan_out) {
    for (size_t at = first; at < std::min(first + width, order_.size()); ++at) {
      below.append({order_[at], order_[at] + 1});
    }
    first = first * fan_out + 1;
  }
  return below | NodeSet{node};
}

NodeSet Tree::neighbours(NodeIndex node) const {
  const size_t count = order_.size();
  const size_t at = position(node) + 2 * count;
  const NodeSet around{order_[(at - 2) % count], order_[(at - 1) % count], order_[(at + 1) % count],
                       order_[(at + 2) % count]};
  return around - NodeSet{node};
}

}  // namespace fc
