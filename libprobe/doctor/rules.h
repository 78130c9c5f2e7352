// What the rules and the files say about a launch. They judge this node, which may be a login node,
// so the doctor takes all of it as a hint.
#pragma once

#include "doctor/setup.h"
#include "facts/facts.h"
#include "findings/finding.h"

namespace fc::doctor {

// srun's --mpi for this launch, given or not.
std::string mpi_type_of(const Setup& setup);

// `seen` is a trial of this setup, which tells what lies behind its wrappers.
Facts facts_about(const Setup& setup, const Observation& seen, Deadline deadline);
PlacedFindings findings_about(const Setup& setup, const Observation& seen);

// The findings of the first list that the second lacks.
PlacedFindings gone_between(PlacedFindings before, const PlacedFindings& after);

}  // namespace fc::doctor
