#include "base/environment.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(Environment, TheFirstOfTwoEntriesCountsAsWithGetenv) {
  const std::array<const char*, 4> entries{"A=1=2", "A=3", "EMPTY=", nullptr};
  const Environment environment(entries.data());
  EXPECT_EQ(environment.get("A"), "1=2");
  EXPECT_TRUE(environment.has("EMPTY"));
  EXPECT_FALSE(environment.has("B"));
}

TEST(Environment, ChangesSetAndUnsetVariables) {
  Environment environment{{"A", "1"}, {"B", "2"}};
  environment.apply({{"A", std::nullopt}, {"C", "3"}});
  EXPECT_THAT(environment.entries(), ElementsAre("B=2", "C=3"));
}

}  // namespace
}  // namespace fc
