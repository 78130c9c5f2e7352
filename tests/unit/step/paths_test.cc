#include "step/path_test.h"

#include "step/network.h"
#include "step/stand_in_launch.h"

namespace fc {
namespace {

// Node 0 tests its paths to nodes 1 and 2. Its helper is a script that claims what has arrived.
class PathTesting : public testing::Test {
 protected:
  void neighbours_are_ready(const NodeSet& ready) {
    for (const NodeIndex node : ready.nodes()) {
      network.inject(0, {MessageKind::address, 1, node, "4000 167772161"});
    }
  }
  // The lost paths, as "large 1>0, 2>0", and the findings.
  std::string test_with(const std::string& commands) {
    Examination given = stand_in_launch("Depth=static");
    given.helper_path = scratch.write("helper", "#!/bin/sh\necho address 4000\n" + commands, 0755);
    Examiner examiner(given);
    examiner.examine(std::nullopt, ample_time());
    Mailbox mailbox(own_end, 0);
    summary = PathTest(examiner, {}, mailbox, 1).run({1, 2}, Seconds(120));
    Strings parts;
    for (const LostPath& path : summary.lost_paths) {
      parts.push_back(cat(path.only_large ? "large " : "", path.from, '>', path.to));
    }
    for (const auto& [finding, holders] : summary.findings) parts.push_back(cat(finding.id.name()));
    return join(parts, ", ");
  }
  static std::string receiving(const Strings& arrivals) {
    std::string commands;
    for (const std::string& arrival : arrivals) commands += cat("echo got ", arrival, '\n');
    return commands + "while read -r line; do [ \"$line\" = 'alive?' ] && echo alive; done\n";
  }
  void SetUp() override { network.faults.mute = {0}; }

  Scratch scratch;
  Network network;
  Network::End own_end{network, 0};
  Summary summary;
};

TEST_F(PathTesting, APathIsWholeOnceItsSmallAndItsLargeMessageHaveCome) {
  neighbours_are_ready({1, 2});
  EXPECT_EQ(test_with(receiving({"1 a 1 small", "2 a 1 large", "1 a 1 large", "2 a 1 small"})), "");
  EXPECT_FALSE(summary.nodes_with(trait::paths_tested).empty());
}

TEST_F(PathTesting, ALostLargeMessageIsToldFromADeadPath) {
  neighbours_are_ready({1, 2});
  EXPECT_EQ(test_with(receiving({"1 a 1 small"})), "large 1>0, 2>0");
}

TEST_F(PathTesting, AHelperThatEndsBlamesNoPath) {
  neighbours_are_ready({1, 2});
  EXPECT_EQ(test_with("exit 1"), "check.not-checked");
}

TEST_F(PathTesting, ALateNeighbourLeavesThisNodeUntested) {
  neighbours_are_ready({1});
  EXPECT_EQ(test_with(receiving({"1 a 1 small", "1 a 1 large"})), "");
  EXPECT_TRUE(summary.nodes_with(trait::paths_tested).empty());
}

}  // namespace
}  // namespace fc
