// `fabric-check sweep`: measures the paths between nodes, and names what is slow.
#pragma once

#include "doctor/experiment.h"
#include "doctor/speeds.h"

namespace fc::doctor {

struct SweepPlan {
  // How many partners each node gets. With 0 it is all of them, or a sample if they are many.
  uint32_t partners = 0;
  double slow_share = 1.0 / 3;
};

struct Sweep {
  Conclusion conclusion;
  Speeds speeds;
};

// With no command, it uses an MPI library that the environment offers.
Sweep sweep(Experiment experiment, const SweepPlan& plan);

}  // namespace fc::doctor
