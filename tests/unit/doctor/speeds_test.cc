#include "doctor/speeds.h"

#include <gmock/gmock.h>

#include "doctor/heat_map.h"

namespace fc::doctor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Healthy paths have 600 to 1,000 MB/s.
Speeds speeds_among(size_t nodes, const std::function<bool(size_t, size_t)>& is_slow) {
  Speeds speeds;
  for (size_t from = 0; from < nodes; ++from) {
    for (size_t to = 0; to < nodes; ++to) {
      const double healthy = 600e6 + 100e6 * static_cast<double>((from * 3 + to) % 5);
      if (from != to) speeds[{from, to}] = {is_slow(from, to) ? 25e6 : healthy, 5e-6};
    }
  }
  return speeds;
}

Slowness slowness_among(size_t nodes, const std::function<bool(size_t, size_t)>& is_slow) {
  const Speeds speeds = speeds_among(nodes, is_slow);
  return blame_for(speeds, paths_slower_than(speeds, 1.0 / 3));
}

TEST(SlowPaths, BlameANodeThatIsSlowInEitherDirection) {
  for (const size_t nodes : {3U, 4U, 40U}) {
    for (const int way : {0, 1, 2}) {
      const Slowness slowness = slowness_among(nodes, [&](size_t from, size_t to) {
        return (from == 1 && way != 0) || (to == 1 && way != 1);
      });
      EXPECT_THAT(slowness.nodes, ElementsAre(1));
      EXPECT_THAT(slowness.paths, IsEmpty());
    }
  }
}

TEST(SlowPaths, KeepASlowLinkApartFromSlowNodes) {
  const Slowness slowness = slowness_among(
      8, [](size_t from, size_t to) { return from == 2 || from == 3 || (from == 5 && to == 0); });
  EXPECT_THAT(slowness.nodes, ElementsAre(2, 3));
  EXPECT_THAT(slowness.paths, ElementsAre(Link{5, 0}));
}

TEST(SlowPaths, BlameNeitherOfTwoNodesForThePathBetweenThem) {
  const Slowness slowness = slowness_among(2, [](size_t from, size_t) { return from == 0; });
  EXPECT_THAT(slowness.nodes, IsEmpty());
  EXPECT_THAT(slowness.paths, ElementsAre(Link{0, 1}));
}

TEST(HeatMap, ShowsOneSlowPathAmongManyNodesWithinEightyColumns) {
  Strings names;
  for (int i = 0; i < 200; ++i) names.push_back(cat("cn", i));
  const Speeds speeds =
      speeds_among(200, [](size_t from, size_t to) { return from == 71 && to == 3; });
  const Strings lines = split(terminal_heat_map(speeds, names, false), "\n");
  for (const std::string& line : lines) {
    EXPECT_LE(line.size(), 80U);
    EXPECT_EQ(contains(line, "##"), line.starts_with("cn70 ") || line == lines.back()) << line;
  }
}

TEST(HeatMap, KeepsANodesNameAsText) {
  const Speeds speeds = speeds_among(2, [](size_t, size_t) { return false; });
  const Strings names{"<b>&", "\x1b[2J"};
  EXPECT_THAT(svg_heat_map(speeds, names, "TCP"), HasSubstr("&#60;b&#62;&#38;"));
  EXPECT_THAT(terminal_heat_map(speeds, names, false), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace fc::doctor
