#include "base/json.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(Json, DeepNestingIsDroppedAndBadTextIsDiscarded) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_LT(json_text(parse_json(deep)).size(), 100);
  EXPECT_TRUE(parse_json("{\"a\":").is_discarded());
}

TEST(Json, AnyBytesAreWrittenAsOneLineOfAscii) {
  EXPECT_EQ(json_text("a\n\xff"), R"("a\n\ufffd")");
}

}  // namespace
}  // namespace fc
