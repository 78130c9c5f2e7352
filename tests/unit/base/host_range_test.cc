#include <random>

#include "base/host_range.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(HostRange, ExpandsInOrderWithItsPadding) {
  EXPECT_THAT(
      HostRange::parse("cn[08-10,042],gpu7,r[1-2]n[1,3]x")->expand(),
      ElementsAre("cn08", "cn09", "cn10", "cn042", "gpu7", "r1n1x", "r1n3x", "r2n1x", "r2n3x"));
}

TEST(HostRange, HoldsOnlyNamesWithTheSamePadding) {
  const HostRange range = *HostRange::parse("cn[001-100],n[9-11]");
  for (const char* name : {"cn001", "cn100", "n9", "n10"})
    EXPECT_TRUE(range.contains(name)) << name;
  for (const char* name : {"cn1", "cn0001", "cn101", "cn", "n09", "n10x", ""}) {
    EXPECT_FALSE(range.contains(name)) << name;
  }
}

TEST(HostRange, BadSyntaxAndExcessAreRefusedWithTheCause) {
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"cn[1-2", "not closed"},
                                          {"cn[3-1]", "rising range"},
                                          {"cn[]", "not a number"},
                                          {"cn]", "not a name"},
                                          {"cn[1-9999999999]", "not a number"},
                                          {"cn[0-1048576]", "limit"},
                                          {"a[1-999999999]b[1-999999999]c[1-999999999]", "limit"},
                                          {"a[1]b[1]c[1]d[1]e[1]", "more than 4"},
                                          {std::string(256, 'x'), "longer than 255"}}) {
    EXPECT_THAT(failure_of(HostRange::parse(text)), HasSubstr(cause)) << text;
  }
  EXPECT_EQ(HostRange::parse("cn[1-1048576]")->size(), max_hosts);
}

TEST(HostRange, NeighboursFoldIntoRanges) {
  EXPECT_EQ(fold_hosts({"cn017", "cn018", "cn042", "login", "n9", "n10"}),
            "cn[017-018,042],login,n[9-10]");
}

TEST(HostRange, FoldedNamesExpandToThemselves) {
  std::mt19937 random(1);
  const Strings stems{"cn", "cn0", "cn00", "r1n", "login"};
  for (int round = 0; round < 500; ++round) {
    Strings names;
    for (uint64_t number = random() % 120; names.size() < 12; number += random() % 3) {
      names.push_back(cat(stems[random() % 8 == 0 ? random() % stems.size() : 0], number));
    }
    ASSERT_EQ(HostRange::parse(fold_hosts(names))->expand(), names);
  }
}

}  // namespace
}  // namespace fc
