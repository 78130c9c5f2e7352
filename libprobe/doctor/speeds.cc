#include "doctor/speeds.h"

#include <algorithm>
#include <optional>

namespace fc::doctor {
namespace {

constexpr double nearly_all = 0.75;

double quantile(const Speeds& speeds, double Speed::*measure, size_t part, size_t whole) {
  std::vector<double> values;
  for (const auto& [path, speed] : speeds) values.push_back(speed.*measure);
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() * part / whole];
}

// The node with the largest share of slow paths in one direction, if that is nearly all of them.
std::optional<size_t> slowest_node(const std::set<Link>& measured, const std::set<Link>& slow) {
  struct Tally {
    double paths = 0;
    double slow = 0;
  };
  std::map<std::pair<size_t, bool>, Tally> tallies;
  for (const Link& path : measured) {
    for (Tally* tally : {&tallies[{path.first, true}], &tallies[{path.second, false}]}) {
      tally->paths += 1;
      tally->slow += slow.contains(path) ? 1 : 0;
    }
  }
  std::optional<size_t> slowest;
  double highest = 0;
  for (const auto& [end, tally] : tallies) {
    const double share = tally.slow / tally.paths;
    if (tally.slow < 2 || share < nearly_all || share <= highest) continue;
    slowest = end.first;
    highest = share;
  }
  return slowest;
}

}  // namespace

double usual_bandwidth(const Speeds& speeds) {
  return quantile(speeds, &Speed::bytes_per_second, 2, 3);
}

double median_latency(const Speeds& speeds) {
  return quantile(speeds, &Speed::latency_seconds, 1, 2);
}

std::set<Link> paths_slower_than(const Speeds& speeds, double share_of_usual) {
  const double limit = usual_bandwidth(speeds) * share_of_usual;
  std::set<Link> slow;
  for (const auto& [path, speed] : speeds) {
    if (speed.bytes_per_second < limit) slow.insert(path);
  }
  return slow;
}

Slowness blame_for(const Speeds& speeds, std::set<Link> slow) {
  Slowness slowness;
  std::set<Link> measured;
  for (const auto& [path, speed] : speeds) measured.insert(path);
  while (const auto node = slowest_node(measured, slow)) {
    slowness.nodes.push_back(*node);
    const auto touches = [&](const Link& path) {
      return path.first == *node || path.second == *node;
    };
    std::erase_if(measured, touches);
    std::erase_if(slow, touches);
  }
  std::ranges::sort(slowness.nodes);
  slowness.paths.assign(slow.begin(), slow.end());
  return slowness;
}

}  // namespace fc::doctor
