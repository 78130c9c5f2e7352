// Root's part on one node: threads in slurmstepd that do for the agent what a user cannot.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "board.h"
#include "carrier.h"
#include "hardware.h"
#include "protocol/channel.h"

namespace fc {

// Its threads own it, since one may be stuck on a dead node or disk when the step ends.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  explicit Relay(Step step);

  // Its thread stays idle until the agent speaks, and so holds no lock while the tasks are forked.
  bool start();
  // Lets work in progress finish, for a bounded time.
  void finish();

  const Step& step() const { return step_; }
  const Board& board() const { return board_; }
  // In a task.
  Fd take_agents_end() { return std::move(agents_end_); }

 private:
  bool in_background(std::function<void()> work);
  void serve_agent();
  void begin_exchange();
  void serve(const Frame& request);
  void pass_to_agent();
  void send(const Outgoing& outgoing);
  void tell_agent(FrameKind kind, std::string_view body);
  void hang_up();
  HardwareSurvey survey();

  const Step step_;
  const Board board_;
  const Carrier carrier_;
  Fd own_end_;
  Fd agents_end_;
  // Set before any other thread starts.
  Strings names_;
  // The requests that a step may make only once.
  std::vector<FrameKind> spent_;

  std::mutex writing_;
  std::mutex state_;
  std::condition_variable changed_;
  size_t threads_ = 0;
  HardwareSurvey survey_;
  bool is_finishing_ = false;
  std::atomic<bool> has_hung_up_ = false;
};

}  // namespace fc
