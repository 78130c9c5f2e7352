#include "base/text.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(Text, ANumberMustFillTheTextAndFitItsType) {
  EXPECT_EQ(to_number<uint8_t>("255"), 255);
  EXPECT_EQ(to_number<uint32_t>("7fff", 16), 0x7fff);
  for (const char* bad : {"", "256", "-1", "1 ", " 1", "1x", "+1"}) {
    EXPECT_FALSE(to_number<uint8_t>(bad)) << bad;
  }
}

TEST(Text, SplitDropsEmptyFieldsAndSplitFieldsKeepsThem) {
  EXPECT_THAT(split(",a, b,,", ", "), ElementsAre("a", "b"));
  EXPECT_THAT(split_fields(":a::", ':'), ElementsAre("", "a", "", ""));
}

TEST(Text, PathsSplitAtTheLastSlash) {
  EXPECT_EQ(base_name("/a/b"), "b");
  EXPECT_EQ(base_name("b"), "b");
  EXPECT_EQ(dir_name("/a/b"), "/a");
  EXPECT_EQ(dir_name("/b"), "/");
  EXPECT_EQ(dir_name("b"), ".");
}

TEST(Text, ALeadingDecimalIsReadWithoutItsUnit) {
  EXPECT_EQ(leading_decimal("2.5 Gb/sec (1X SDR)"), 2.5);
  EXPECT_EQ(leading_decimal("100G"), 100);
  for (const char* bad : {"", "Unknown", ".5", "1.2.3", "-1"}) {
    EXPECT_FALSE(leading_decimal(bad)) << bad;
  }
}

TEST(Text, SizesAreShownInTheLargestUnitThatFits) {
  EXPECT_EQ(format_size(1), "1 byte");
  EXPECT_EQ(format_size(64 * kib), "64 KiB");
  EXPECT_EQ(format_size(1536 * kib), "1.5 MiB");
  EXPECT_EQ(format_size(2048 * mib), "2 GiB");
  EXPECT_EQ(format_size(unlimited), "unlimited");
}

TEST(Text, PrintableTextHasNoEscapesOrLineEndsAndIsBounded) {
  EXPECT_EQ(printable("a\x1b[2J\nb\x9b\x7f", 20), "a?[2J?b??");
  EXPECT_EQ(printable("0123456789", 8), "01234...");
}

TEST(Text, TheNearestSpellingForgivesCaseAndSwappedLetters) {
  EXPECT_EQ(nearest("MDOE", {"Depth", "Mode", "Drain"}), "Mode");
  EXPECT_EQ(nearest("word", {}), "");
}

}  // namespace
}  // namespace fc
