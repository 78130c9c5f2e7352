#include <bit>
#include <random>

#include "base/node_set.h"
#include "base/wire.h"
#include "fixtures.h"

namespace fc {
namespace {

NodeSet nodes_of_bits(uint64_t bits) {
  NodeSet set;
  for (NodeIndex node = 0; node < 64; ++node) {
    if ((bits >> node & 1) != 0) set.append({node, node + 1});
  }
  return set;
}

TEST(NodeSet, AgreesWithBitArithmetic) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 500; ++round) {
    const uint64_t a = random();
    const uint64_t b = random();
    ASSERT_EQ(nodes_of_bits(a) | nodes_of_bits(b), nodes_of_bits(a | b));
    ASSERT_EQ(nodes_of_bits(a) & nodes_of_bits(b), nodes_of_bits(a & b));
    ASSERT_EQ(nodes_of_bits(a) - nodes_of_bits(b), nodes_of_bits(a & ~b));
    ASSERT_EQ(nodes_of_bits(a).size(), std::popcount(a));
    ASSERT_EQ(nodes_of_bits(a).contains(17), (a >> 17 & 1) != 0);
    ASSERT_EQ(decode<NodeSet>(encode(nodes_of_bits(a))), nodes_of_bits(a));
  }
}

TEST(NodeSet, FoldingLeavesOutNodesThatHaveNoName) {
  EXPECT_EQ(NodeSet({7, 0, 1}).fold({"n1", "n2", "n3"}), "n[1-2]");
}

}  // namespace
}  // namespace fc
