#include "base/json.h"

#include "fixtures.h"

namespace fc {
namespace {

struct Sample {
  std::string name;
  std::optional<uint32_t> count;
  std::map<Strings, NodeSet> holders;
  FC_MEMBERS(name, count, holders)
};

TEST(Json, MembersTravelByNameAndUnknownOnesAreSkipped) {
  const Sample sample{"m\xc3\xbcller", 7, {{{"a", "b"}, {1, 2, 9}}}};
  Json json = json_of(sample);
  json["of a later release"] = {1, 2};
  EXPECT_EQ(json_as<Sample>(Json::from_cbor(Json::to_cbor(json))).value().tie(), sample.tie());
}

TEST(Json, AMemberThatIsNotKnownIsNullOrLeftOut) {
  EXPECT_EQ(json_text(json_of(Sample{})), R"({"count":null,"holders":[],"name":""})");
  EXPECT_EQ(json_text(json_of(Sample{}, Unknowns::left_out)), R"({"holders":[],"name":""})");
}

TEST(Json, TheMemberThatDoesNotFitIsNamedHoweverDeepItNests) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  Sample sample;
  EXPECT_EQ(JsonReader::fill(Json::parse(cat("{\"count\":", deep, '}')), sample),
            "\"count\" is not a whole number in range");
}

TEST(Json, AnyBytesAreWrittenAsOneLineOfAscii) {
  EXPECT_EQ(json_text("a\n\xff"), R"("a\n\ufffd")");
}

}  // namespace
}  // namespace fc
