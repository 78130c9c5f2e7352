#include <future>

#include "base/deadline.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(Deadline, WorkThatEndsGivesItsResultAndWorkThatThrowsGivesNone) {
  EXPECT_EQ(result_before(ample_time(), [] { return 7; }), 7);
  EXPECT_FALSE(finishes_before(ample_time(), [] { throw std::bad_alloc(); }));
}

TEST(Deadline, WorkThatBlocksIsAbandoned) {
  std::promise<void> release;
  EXPECT_FALSE(
      finishes_before(Clock::now(), [gate = release.get_future().share()] { gate.wait(); }));
  release.set_value();
}

}  // namespace
}  // namespace fc
