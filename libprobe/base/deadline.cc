#include "base/deadline.h"

#include <poll.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>

namespace fc {
namespace {

void* run_task(void* argument) {
  const std::unique_ptr<std::function<void()>> work(static_cast<std::function<void()>*>(argument));
  try {
    (*work)();
    return argument;
  } catch (...) {
    return nullptr;
  }
}

std::optional<pthread_t> start_thread(std::function<void()> work) {
  // slurmstepd's threads get the process's stack limit, which may be tiny or unlimited.
  constexpr size_t stack_size = size_t{1} << 20;
  auto task = std::make_unique<std::function<void()>>(std::move(work));
  sigset_t all;
  sigfillset(&all);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_attr_setsigmask_np(&attributes, &all);
  pthread_t thread{};
  std::function<void()>* owned_by_thread = task.release();
  const int error = pthread_create(&thread, &attributes, run_task, owned_by_thread);
  pthread_attr_destroy(&attributes);
  if (error == 0) return thread;
  task.reset(owned_by_thread);
  return std::nullopt;
}

}  // namespace

bool wait_readable(int fd, Deadline deadline) {
  pollfd watched{fd, POLLIN, 0};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    constexpr int64_t longest_poll = 60'000;
    const int ready =
        poll(&watched, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, longest_poll)));
    if (ready > 0) return true;
    if (passed(deadline) || (ready < 0 && errno != EINTR)) return false;
  }
}

bool finishes_before(Deadline deadline, std::function<void()> work) {
  const auto thread = start_thread(std::move(work));
  if (!thread) return false;
  const auto whole = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
  const timespec until{whole.count(),
                       std::chrono::nanoseconds(deadline.time_since_epoch() - whole).count()};
  void* completed = nullptr;
  if (pthread_clockjoin_np(*thread, &completed, CLOCK_MONOTONIC, &until) == 0) {
    return completed != nullptr;
  }
  pthread_detach(*thread);
  return false;
}

bool start_detached(std::function<void()> work) {
  const auto thread = start_thread(std::move(work));
  if (thread) pthread_detach(*thread);
  return thread.has_value();
}

}  // namespace fc
