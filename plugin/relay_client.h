// The agent's end of the channel: all that it cannot do as the user.
#pragma once

#include <deque>

#include "protocol/channel.h"
#include "step/probe_cache.h"

namespace fc {

class RelayClient final : public Exchange, public CacheStore {
 public:
  explicit RelayClient(int socket);

  uint32_t send(const NodeSet& to, const Message& message, bool persist) override;
  std::optional<Event> next(Deadline deadline) override;
  std::string load(uint32_t slot) override;
  void store(uint32_t slot, const std::string& entry) override;

  // Those of `keys` that this job has not given before. In doubt, all of them.
  std::vector<uint64_t> first_time(const std::vector<uint64_t>& keys);
  void log(const LogEntry& entry) const;
  // Answered once the controller knows.
  void record_stop(const std::vector<FindingId>& errors);
  // False at the deadline, or once the relay has gone.
  bool wait_for_answers(Deadline deadline);
  void kill_step() const;

 private:
  bool request(FrameKind kind, const std::string& body);
  std::optional<std::string> ask(FrameKind kind, const std::string& body);
  bool read_more(Deadline deadline);

  int socket_;
  uint32_t last_ticket_;
  std::deque<Event> events_;
  // Answers come in order, even those that were given up on.
  size_t answers_due_ = 0;
  std::string last_answer_;
};

}  // namespace fc
