// Times work by the processor time that it takes, which other load disturbs least.
#pragma once

#include <ctime>

namespace fc {

template <class Work>
double milliseconds_of(Work work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
  };
  const double start = now();
  work();
  return now() - start;
}

}  // namespace fc
