// What the step of `fabric-check status` prints: one line of JSON for each node, and one for the
// test of their paths.
#pragma once

#include <array>

#include "findings/finding.h"

namespace fc {

constexpr const char* agent_name = "fabric-check-agent";

// A rank is `unseen` if it does not have the library that leaves the marks.
enum class Progress : uint8_t { unseen, before, inside, past };
constexpr Progress last_value(Progress /*unused*/) { return Progress::past; }
inline std::string_view name_of(Progress progress) {
  return std::array{"unseen", "before", "inside", "past"}.at(static_cast<size_t>(progress));
}

struct SeenRank {
  // The same on all the nodes of a launch.
  std::string launch;
  // Empty under mpirun.
  std::string step;
  uint32_t world = 1;
  uint32_t rank = 0;
  Progress progress = Progress::unseen;
  // Empty unless it has loaded an MPI library.
  std::string application;
  FC_MEMBERS(launch, step, world, rank, progress, application)
};

struct PathFinding {
  Finding finding;
  // A host range.
  std::string nodes;
  FC_MEMBERS(finding, nodes)
};

struct StatusLine {
  std::string node;
  std::vector<SeenRank> ranks;
  std::optional<std::vector<PathFinding>> paths;
  FC_MEMBERS(node, ranks, paths)
};

std::string write_status_line(const StatusLine& line);
std::optional<StatusLine> read_status_line(std::string_view text);

}  // namespace fc
