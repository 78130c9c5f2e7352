#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <future>
#include <random>
#include <set>

#include "base/child.h"
#include "base/json.h"
#include "base/wire.h"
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

Result<std::string> first_line_of(const std::string& script) {
  auto child = Child::start({"/bin/sh", "-c", script}, {{"PATH", "/usr/bin:/bin"}});
  if (!child) return child.failure();
  return child->read_line(ample_time());
}

TEST(Text, AShellReadsAQuotedWordBackUnchanged) {
  for (const char* word : {"plain", "", "a b", "it's", "$HOME;`id`", "*", "~", "a\\b\"c"}) {
    EXPECT_EQ(*first_line_of("printf '<%s>\\n' " + shell_quote(word)), cat('<', word, '>'));
  }
}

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
  EXPECT_FALSE(decode<NodeSet>(encode(NodeSet::first_n(max_hosts + 1))));
}

TEST(Wire, ARunOfNodesCostsTheSameFewBytesHoweverLong) {
  EXPECT_LE(encode(NodeSet::first_n(max_hosts)).size(), 5);
}

TEST(Json, DeepNestingIsDroppedAndBadTextIsDiscarded) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_LT(json_text(parse_json(deep)).size(), 100);
  EXPECT_TRUE(parse_json("{\"a\":").is_discarded());
}

TEST(Json, AnyBytesAreWrittenAsOneLineOfAscii) {
  EXPECT_EQ(json_text("a\n\xff"), R"("a\n\ufffd")");
}

TEST(File, AbsentIsKeptApartFromUnreadable) {
  const Scratch scratch;
  const std::string file = scratch.write("file", "12345");
  EXPECT_EQ(read_file(file, 5).text, "12345");
  EXPECT_EQ(read_file(scratch.path("none"), 5).status, FileText::Status::absent);
  EXPECT_EQ(read_file(file + "/below", 5).status, FileText::Status::absent);
  EXPECT_EQ(read_file(scratch.root(), 5).status, FileText::Status::unreadable);
}

TEST(File, OneThatIsTooLongIsRefusedAndNotCutShort) {
  const Scratch scratch;
  const FileText file = read_file(scratch.write("file", "12345"), 4);
  EXPECT_EQ(file.text, "");
  EXPECT_THAT(file.error, HasSubstr("limit of 4 bytes"));
}

TEST(File, AFifoIsRefusedWithoutWaitingForAWriter) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo(scratch.path("fifo").c_str(), 0600), 0);
  EXPECT_EQ(read_file(scratch.path("fifo"), kib).error, "not a regular file");
}

TEST(File, ReplacingOneChangesItsIdentityAndLeavesNoDraft) {
  const Scratch scratch;
  const std::string path = scratch.write("file", "old");
  const std::string identity = file_identity(path);
  ASSERT_TRUE(replace_file(path, "new"));
  EXPECT_EQ(read_file(path, kib).text, "new");
  EXPECT_NE(file_identity(path), identity);
  scratch.write("folder/inside", "");
  EXPECT_FALSE(replace_file(scratch.path("folder"), "new"));
  EXPECT_THAT(list_folder(scratch.root()), ElementsAre("file", "folder"));
}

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

TEST(Child, AnswersLineByLine) {
  auto child = Child::start({"/bin/cat"}, {});
  child->write_line("one\ntwo");
  EXPECT_EQ(*child->read_line(ample_time()), "one");
  EXPECT_EQ(*child->read_line(ample_time()), "two");
  EXPECT_EQ(failure_of(child->read_line(Clock::now())), "did not finish in time");
}

TEST(Child, SaysHowItsOutputEnded) {
  EXPECT_THAT(failure_of(Child::start({"/no/such/helper"}, {})), HasSubstr("could not be started"));
  EXPECT_EQ(failure_of(first_line_of("exit 3")), "exited with status 3");
  EXPECT_THAT(failure_of(first_line_of("ulimit -c 0; kill -SEGV $$")), StartsWith("crashed"));
  EXPECT_EQ(failure_of(first_line_of("exec cat /dev/zero")), "wrote more than 1 MiB");
}

TEST(Child, InheritsNoDescriptor) {
  const Fd inheritable(dup2(STDERR_FILENO, 100));
  EXPECT_EQ(*first_line_of("test -e /proc/self/fd/100; echo $?"), "1");
}

TEST(Child, IsKilledWhenItsOwnerGoes) {
  const auto pid = to_number<pid_t>(*first_line_of("echo $$; exec sleep 300"));
  ASSERT_TRUE(pid);
  reap(*pid, ample_time());
  EXPECT_NE(kill(*pid, 0), 0);
}

}  // namespace
}  // namespace fc
