// What root itself has read of the ports. Only this can drain a node or requeue a job.
#pragma once

#include <map>
#include <string>

#include "step.h"

namespace fc {

// It travels beside the agents' messages, and is merged by the relays alone.
struct HardwareSurvey {
  // The user could tell each node another one, and so choose its policy.
  std::string partition;
  NodeSet healthy;
  // Reasons by node name: an index would depend on the user's node list.
  std::map<std::string, std::string> faulty;
  bool has_more_faulty = false;

  void merge(const HardwareSurvey& other);
  // Then the fault is a switch's or the subnet manager's.
  bool is_widespread() const { return has_more_faulty || faulty.size() > healthy.size(); }
  FC_MEMBERS(partition, healthy, faulty, has_more_faulty)
};

// This node alone. It reads nothing unless the site's own policy would act on a fault.
HardwareSurvey survey_hardware(const Step& step, NodeIndex index);

}  // namespace fc
