// The plugin's only calls to slurmctld. None is made for a step that runs.
#pragma once

#include <vector>

#include "hardware.h"

namespace fc {

// Notes the stop in the job's AdminComment; then drains and requeues, as far as the policy says.
void record_stop(const Step& step, const std::vector<FindingId>& errors,
                 const HardwareSurvey& survey);

void kill_step(const Step& step);

}  // namespace fc
