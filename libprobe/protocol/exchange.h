// The nodes' way to each other. Only the plugin knows how it is carried.
#pragma once

#include <optional>
#include <string>

#include "base/deadline.h"
#include "base/node_set.h"

namespace fc {

// Raise it whenever a message's fields, a trait's meaning or the catalogue's order changes.
constexpr uint32_t protocol_version = 1;
constexpr size_t max_message_size = mib;

enum class MessageKind : uint8_t { summary, order, address };
constexpr MessageKind last_value(MessageKind /*unused*/) { return MessageKind::address; }

struct Message {
  MessageKind kind = MessageKind::summary;
  uint8_t round = 0;
  NodeIndex from = 0;
  std::string payload;
  FC_MEMBERS(kind, round, from, payload)
};

// The result of one send.
struct Delivery {
  uint32_t ticket = 0;
  NodeSet failed;
  FC_MEMBERS(ticket, failed)
};

class Exchange {
 public:
  // One of the two is set.
  struct Event {
    std::optional<Message> message;
    std::optional<Delivery> delivery;
  };

  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  // Returns at once, with the ticket that its Delivery will carry. With `persist`, nodes that are
  // not listening yet are tried again for a while, even after this node has gone on.
  virtual uint32_t send(const NodeSet& to, const Message& message, bool persist) = 0;
  // Nothing at the deadline.
  virtual std::optional<Event> next(Deadline deadline) = 0;
};

}  // namespace fc
