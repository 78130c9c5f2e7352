#include "node/memlock.h"

#include <sys/resource.h>

namespace fc {

static_assert(RLIM_INFINITY == unlimited);

Memlock current_memlock() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return {limit.rlim_cur, limit.rlim_max, limit.rlim_max, false};
}

bool set_memlock(uint64_t soft, uint64_t hard) {
  const rlimit limit{soft, hard};
  return setrlimit(RLIMIT_MEMLOCK, &limit) == 0;
}

Memlock final_memlock(Memlock limits, const Environment& environment, bool site_propagates) {
  std::string_view text = environment.get(propagated_memlock_variable);
  // A leading U means srun --propagate, which overrides slurm.conf but is never capped.
  const bool forced = text.starts_with('U');
  if (forced) text.remove_prefix(1);
  const auto wanted = to_number<uint64_t>(text);
  if (!wanted || (forced ? *wanted > limits.hard : !site_propagates)) return limits;
  limits.soft = std::min(*wanted, limits.hard);
  limits.from_submitter = *wanted < limits.hard;
  return limits;
}

}  // namespace fc
