#include "fixtures.h"
#include "protocol/live_json.h"

namespace fc {
namespace {

TEST(HelperAnswer, RoundTripsAndGarbageIsRefused) {
  LiveFacts facts;
  facts.ucx = UcxAnswer{.resources = {{"tcp", "eth0"}}, .address_length = 322};
  const auto read = parse_live_facts(to_json_line(facts));
  ASSERT_TRUE(read && read->ucx);
  EXPECT_EQ(read->ucx->address_length, 322);
  EXPECT_FALSE(read->ofi);
  for (const char* bad : {"", "[]", "{}", "UCX WARN noise", R"({"verbs":1})"}) {
    EXPECT_FALSE(parse_live_facts(bad)) << bad;
  }
}

}  // namespace
}  // namespace fc
