#include "step/alone.h"

#include "step/decider.h"
#include "step/examiner.h"

namespace fc {

Verdict check_alone(const Launch& launch, const Policy& policy, const std::string& helper_path) {
  const Deadline deadline = from_now(Seconds(policy.timeout));
  const Strings names{"this node"};
  Examiner examiner({launch, policy, helper_path});
  Decider decider(policy, names, launch.has_task_prolog);
  Summary summary = examiner.examine(std::nullopt, deadline);
  // No Slurm error will follow, so a program that cannot start is a finding here.
  summary.traits.erase(trait::kind);
  for (Order order = decider.hear(summary); !order.is_final();) {
    order = decider.hear(examiner.examine(order.repair, deadline));
  }
  return decider.verdict();
}

}  // namespace fc
