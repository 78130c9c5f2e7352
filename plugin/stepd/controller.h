// The plugin's only calls to Slurm's daemons, and the evidence that a drain rests on.
#pragma once

#include <functional>

#include "plugin/stepd/step.h"

namespace fc {

// What root itself has read of the ports. Only this can drain a node or requeue a job. It travels
// beside the agents' messages, and is merged by the relays alone.
struct HardwareSurvey {
  // The user could tell each node another one, and so choose its policy.
  std::string partition;
  NodeSet healthy;
  // Reasons by node name: an index would depend on the user's node list.
  std::map<std::string, std::string> faulty;
  bool has_more_faulty = false;
  FC_MEMBERS(partition, healthy, faulty, has_more_faulty)

  void merge(const HardwareSurvey& other);
  // Then the fault is a switch's or the subnet manager's.
  bool is_widespread() const { return has_more_faulty || faulty.size() > healthy.size(); }
};

// This node alone. It reads nothing unless the site's own policy would act on a fault.
HardwareSurvey survey_hardware(const Step& step);

// slurmctld is called only for a step that is stopped.
struct SlurmCalls {
  // Returns Slurm's status. `hosts` is left with those that were not reached.
  std::function<int(std::string& hosts, const std::string& address, std::string_view bytes)>
      forward;
  // Those of the hosts on which the step has started processes.
  std::function<Strings(const Step&, std::string hosts)> running_on;
  // Notes the stop in the job's AdminComment; then drains and requeues, as far as the policy says.
  std::function<void(const Step&, const std::vector<FindingId>&, const HardwareSurvey&)>
      record_stop;
  std::function<void(const Step&)> kill_step;
};

SlurmCalls slurm_calls();

}  // namespace fc
