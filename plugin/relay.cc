#include "relay.h"

#include <sys/socket.h>

#include "controller.h"
#include "step/backoff.h"
#include "step_log.h"
#include "user_state.h"

namespace fc {
namespace {

constexpr size_t max_threads = 16;
constexpr size_t max_short_request = 4 * kib;
// A little more than Slurm's default MessageTimeout.
constexpr Seconds time_to_finish{12};

// What travels between two relays.
struct Envelope {
  uint32_t version = protocol_version;
  HardwareSurvey survey;
  std::string message;
  FC_MEMBERS(version, survey, message)
};

template <class T>
std::optional<T> decode_within(const Frame& frame, size_t limit) {
  return frame.body.size() <= limit ? decode<T>(frame.body) : std::nullopt;
}

}  // namespace

Relay::Relay(Step step) : step_(std::move(step)), carrier_(step_) {}

bool Relay::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
  own_end_ = Fd(ends[0]);
  agents_end_ = Fd(ends[1]);
  return in_background([this] { serve_agent(); });
}

void Relay::finish() {
  // What the agent has already asked for is still read and done.
  hang_up();
  std::unique_lock lock(state_);
  is_finishing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, time_to_finish, [&] { return threads_ == 0; });
}

bool Relay::in_background(std::function<void()> work) {
  const std::lock_guard lock(state_);
  if (threads_ == max_threads) return false;
  const bool started = start_detached([relay = shared_from_this(), work = std::move(work)] {
    try {
      work();
    } catch (...) {
      relay->hang_up();
    }
    const std::lock_guard counting(relay->state_);
    --relay->threads_;
    relay->changed_.notify_all();
  });
  if (started) ++threads_;
  return started;
}

void Relay::hang_up() {
  if (has_hung_up_.exchange(true)) return;
  carrier_.close();
  shutdown(own_end_.get(), SHUT_RDWR);
}

void Relay::serve_agent() {
  std::optional<Frame> request = read_frame(own_end_.get());
  if (request) begin_exchange();
  for (; request; request = read_frame(own_end_.get())) serve(*request);
  // If task 0 has died, the node's other tasks need not wait for it.
  board_.post({});
  hang_up();
}

void Relay::begin_exchange() {
  // All tasks have been forked by now.
  agents_end_.close();
  names_ = step_.node_names();
  survey_ = survey_hardware(step_, step_.index_among(names_));
  if (step_.nodes > 1) in_background([this] { pass_to_agent(); });
}

void Relay::serve(const Frame& request) {
  const auto is_first = [&] {
    const bool is_spent = has(spent_, request.kind);
    add_once(spent_, request.kind);
    return !is_spent;
  };
  switch (request.kind) {
    case FrameKind::send:
      if (auto outgoing = decode<Outgoing>(request.body)) {
        outgoing->to = outgoing->to & NodeSet::first_n(names_.size());
        if (!in_background([this, sent = *outgoing] { send(sent); })) {
          tell_agent(FrameKind::delivery, encode(Delivery{outgoing->ticket, outgoing->to}));
        }
      }
      break;
    case FrameKind::load: {
      const auto entry = decode_within<CacheEntry>(request, max_short_request);
      tell_agent(FrameKind::answer, entry ? UserState(step_).load(entry->slot) : "");
      break;
    }
    case FrameKind::store:
      if (const auto entry = decode<CacheEntry>(request.body)) {
        UserState(step_).store(entry->slot, entry->text);
      }
      break;
    case FrameKind::first_time: {
      const auto keys = decode_within<std::vector<uint64_t>>(request, max_short_request);
      tell_agent(FrameKind::answer, keys ? encode(UserState(step_).first_time(*keys)) : "");
      break;
    }
    case FrameKind::log:
      if (auto entry = decode_within<LogEntry>(request, LogEntry::max_size); entry && is_first()) {
        in_background([this, logged = std::move(*entry)] { write_log(step_, names_, logged); });
      }
      break;
    case FrameKind::stopped:
      if (auto errors = decode_within<std::vector<FindingId>>(request, max_short_request);
          errors && is_first()) {
        in_background([this, named = std::move(*errors)] {
          record_stop(step_, named, survey());
          tell_agent(FrameKind::answer, "");
        });
      }
      break;
    case FrameKind::kill:
      if (is_first()) in_background([this] { kill_step(step_); });
      break;
    default:
      break;
  }
}

void Relay::pass_to_agent() {
  while (const auto bytes = carrier_.receive()) {
    const auto envelope = decode<Envelope>(*bytes);
    if (!envelope || envelope->version != protocol_version) continue;
    {
      const std::lock_guard lock(state_);
      survey_.merge(envelope->survey);
    }
    tell_agent(FrameKind::message, envelope->message);
  }
}

void Relay::send(const Outgoing& outgoing) {
  const std::string bytes = encode(Envelope{protocol_version, survey(), outgoing.message});
  Deadline sent = Clock::now();
  NodeSet missed = carrier_.send(outgoing.to, names_, bytes);
  tell_agent(FrameKind::delivery, encode(Delivery{outgoing.ticket, missed}));
  // A node that is late would otherwise wait out its own Timeout.
  const Deadline deadline = from_now(Seconds(outgoing.persist ? 3 * step_.policy.timeout : 0));
  for (Backoff backoff; !missed.empty() && !passed(deadline);) {
    const Seconds pause = backoff.pause_after(Clock::now() - sent);
    std::unique_lock lock(state_);
    if (changed_.wait_for(lock, pause, [&] { return is_finishing_; })) return;
    lock.unlock();
    sent = Clock::now();
    missed = carrier_.send(missed, names_, bytes);
  }
}

void Relay::tell_agent(FrameKind kind, std::string_view body) {
  const std::lock_guard lock(writing_);
  write_frame(own_end_.get(), kind, body);
}

HardwareSurvey Relay::survey() {
  const std::lock_guard lock(state_);
  return survey_;
}

}  // namespace fc
