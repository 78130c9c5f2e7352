#include "node/memlock.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(Memlock, TheSubmittersLimitReplacesTheSoftOneUpToTheHardOne) {
  const auto given = [](const char* value, bool site_propagates) {
    const Memlock limit =
        final_memlock({mib, 8 * mib}, {{"SLURM_RLIMIT_MEMLOCK", value}}, site_propagates);
    return std::pair(limit.soft, limit.from_submitter);
  };
  EXPECT_EQ(given("65536", true), std::pair(64 * kib, true));
  EXPECT_EQ(given("18446744073709551615", true), std::pair(8 * mib, false));
  EXPECT_EQ(given("65536", false), std::pair(mib, false));
  EXPECT_EQ(given("U65536", false), std::pair(64 * kib, true));
  EXPECT_EQ(given("U18446744073709551615", true), std::pair(mib, false));
  EXPECT_EQ(given("lots", true), std::pair(mib, false));
}

}  // namespace
}  // namespace fc
