// The helper's three commands. Each talks to its caller in lines.
#pragma once

#include "probe/console.h"
#include "protocol/live.h"

namespace fc {

VerbsAnswer probe_verbs(const ProbeRequest& request);
// Prints the LiveFacts so far after each probe.
void run_probes(const ProbeRequest& request, const Console& console);

// Prints how many of the processes are bound to no core of these NUMA nodes.
void count_far_tasks(const Strings& numa_nodes, const Strings& pids, const Console& console);

// Prints "address X" or "failed WHY", and then serves until it is killed:
//
//   reads "send NEEDED TARGET..."   sends a small and a large message to each target
//   reads "alive?"                  prints "alive"
//   prints "got FROM PATH NEEDED small|large" for each message that arrives whole
struct PathEnd {
  std::string node;
  // "tcp", "ucx" or "ofi"
  std::string transport;
  uint16_t lowest_port = 0;
};
void serve_paths(const PathEnd& end, const ProbeRequest& request, Console& console);

}  // namespace fc
