// Doctor=SECONDS: the request for a search, and the way of its answer into the log.
// rehearsal/aftermath.h tells how the request reaches the launcher.
#pragma once

#include <optional>
#include <string>

#include "doctor/experiment.h"
#include "protocol/record.h"

namespace fc::doctor {

// With 0 seconds it withdraws the request. If the home folder cannot be written, there is no
// search.
void request_search(uint64_t job, std::string_view launch, uint32_t seconds);

// Only slurmstepd can write the log, so the answer rides on a step that does nothing else.
void send_to_log(const Experiment& experiment, const Conclusion& conclusion);
// What such a step carries. It is the user's word, like all that an agent tells.
std::optional<StepRecord> answer_in(const Environment& environment);

}  // namespace fc::doctor
