#include "base/wire.h"
#include "base/host_range.h"
#include "fixtures.h"

namespace fc {
namespace {

using Nested = std::map<std::string, std::vector<std::optional<uint64_t>>>;

TEST(Wire, AMessageDecodesOnlyAtItsExactLength) {
  const Nested value{{"", {}}, {std::string("a\0b", 3), {0, std::nullopt, 128, unlimited}}};
  const std::string bytes = encode(value);
  EXPECT_EQ(decode<Nested>(bytes), value);
  EXPECT_FALSE(decode<Nested>(bytes + '\0'));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode<Nested>(bytes.substr(0, size))) << size;
  }
}

TEST(Wire, ValuesBeyondTheirTypeOrTheMessageAreRefused) {
  EXPECT_FALSE(decode<uint8_t>(encode(256)));
  EXPECT_FALSE(decode<bool>(encode(2)));
  EXPECT_FALSE(decode<uint64_t>(std::string(9, '\xff') + '\x7f'));
  EXPECT_FALSE(decode<Strings>(encode(uint64_t{1} << 40)));
  EXPECT_FALSE(decode<NodeSet>(encode(NodeSet::first_n(max_set_size + 1))));
}

TEST(Wire, ARunOfNodesCostsTheSameFewBytesHoweverLong) {
  EXPECT_LE(encode(NodeSet::first_n(max_hosts)).size(), 5);
  EXPECT_LE(encode(NodeSet::first_n(max_set_size)).size(), 6);
}

TEST(Wire, TheRanksOf10000FullNodesFit) {
  const NodeSet ranks = NodeSet::first_n(size_t{10'000} * 128);
  EXPECT_EQ(decode<NodeSet>(encode(ranks)), ranks);
}

}  // namespace
}  // namespace fc
