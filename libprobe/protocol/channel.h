// The line between a node's agent, which is the user's, and its relay, which is root's. The relay
// assumes that anything at all may arrive on it.
#pragma once

#include <optional>
#include <string>

#include "base/wire.h"
#include "findings/finding.h"
#include "findings/verdict.h"
#include "protocol/exchange.h"

namespace fc {

enum class FrameKind : uint8_t {
  // From the agent. Those with a type after the arrow are answered.
  begin,
  send,        // Outgoing
  load,        // CacheEntry -> the entry's text
  store,       // CacheEntry
  first_time,  // a list of numbers -> those that this job has not named before
  log,         // LogEntry
  stopped,     // a list of FindingId -> nothing, once the controller has been told
  kill,
  // From the relay.
  answer,
  message,   // Message
  delivery,  // Delivery
};

struct Frame {
  FrameKind kind = FrameKind::answer;
  std::string body;
};

// A frame goes out in one write, and writers must take turns.
bool write_frame(int socket, FrameKind kind, std::string_view body);
// Waits for all of it. Nothing at the end of the stream, or for a frame past the size limit.
std::optional<Frame> read_frame(int socket);
// Nothing unless all `size` bytes come.
std::optional<std::string> read_exactly(int socket, size_t size);

struct Outgoing {
  uint32_t ticket = 0;
  NodeSet to;
  bool persist = false;
  // An encoded Message, which root never opens.
  std::string message;
  FC_MEMBERS(ticket, to, persist, message)
};

struct CacheEntry {
  uint32_t slot = 0;
  std::string text;
  FC_MEMBERS(slot, text)
};

struct LoggedFinding {
  FindingId id;
  Level level = Level::note;
  NodeSet nodes;
  std::string message;
  bool is_repairable = false;
  FC_MEMBERS(id, level, nodes, message, is_repairable)
};

// Root adds who ran the step, where and when.
struct LogEntry {
  static constexpr size_t max_size = 64 * kib;
  static constexpr size_t max_items = 16;
  static constexpr size_t max_text = 300;

  Outcome outcome = Outcome::ok;
  std::string program;
  std::vector<LoggedFinding> findings;
  Strings repairs;
  uint64_t microseconds = 0;
  FC_MEMBERS(outcome, program, findings, repairs, microseconds)
};

}  // namespace fc
