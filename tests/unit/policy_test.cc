#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "fixtures.h"
#include "policy/option.h"

namespace fc {
namespace {

using namespace std::string_literals;

std::string shown(const Policy& policy) {
  std::string text;
  for (const PolicyKey& key : policy_keys()) text += cat(key.name, '=', key.show(policy), '\n');
  return text;
}

TEST(Policy, WithNoneNothingIsChecked) {
  EXPECT_EQ(policy_of("").mode, Mode::off);
  EXPECT_FALSE(site_of("# nothing\nMode=OFF").checks_some_partition());
  EXPECT_TRUE(site_of("PartitionName=ib Mode=log").checks_some_partition());
}

TEST(Policy, TheNodeOverridesThePartitionAndThatOverridesDefaultInAnyOrder) {
  Strings lines{"NodeName=gpu[01-16] MinRate=400", "PartitionName=DEFAULT Mode=log MinRate=10",
                "PartitionName=ib,gpu Mode=fix MinRate=100"};
  do {
    const std::string text = join(lines, "\n");
    EXPECT_EQ(policy_of(text, "eth", "cn1").mode, Mode::log);
    EXPECT_EQ(policy_of(text, "gpu", "cn1").min_rate, 100);
    EXPECT_EQ(policy_of(text, "gpu", "gpu07").min_rate, 400);
    EXPECT_EQ(policy_of(text, "gpu", "gpu07").mode, Mode::fix);
  } while (std::ranges::next_permutation(lines).found);
}

TEST(Policy, AFileAsPeopleSaveItMeansTheSameAsACleanOne) {
  const std::string clean =
      shown(policy_of("Mode=log\nPartitionName=a,ib Mode=fix Skip=ucx,ofi\n"));
  ASSERT_THAT(clean, AllOf(HasSubstr("Mode=fix"), HasSubstr("Skip=ucx,ofi")));
  for (const char* text : {
           "Mode=log\r\nPartitionName=a,ib Mode=fix Skip=ucx,ofi\r\n",
           "Mode=log\rPartitionName=a,ib Mode=fix Skip=ucx,ofi\r",
           "\xEF\xBB\xBFMode=log\nPartitionName=a,ib Mode=fix Skip=ucx,ofi\n",
           "\tMode=log\nPartitionName=a,ib\tMode=fix\t\tSkip=ucx,ofi\t\n",
           "MODE=LOG\npartitionname=a,ib mode=Fix SKIP=UCX,Ofi\n",
           "Mode = log\nPartitionName =a, ib Mode= fix Skip = ucx , ofi\n",
           "Mode=log\nPartitionName=a,ib Mode=fix Skip=ucx,ofi",
           "Mode=log\nPartitionName=a,ib\xC2\xA0Mode=fix Skip=ucx,ofi\n",
           "Mode=log # it's a start\n\nPartitionName=a,ib Mode=fix Skip=ucx,ofi# Mode=off\n",
           "Mode=log\nPartitionName=a,ib \\\r\n  Mode=fix \\ # more\n  Skip=ucx,\\\n  ofi\n",
           "Mode='log'\nPartitionName=\"a,ib\" Mode=\"fix\" Skip=\"ucx, ofi\"\n",
           "Mode=log\nMode=fix Skip=ucx,ofi PartitionName=a,ib\n",
       }) {
    EXPECT_EQ(shown(policy_of(text)), clean) << text;
  }
}

TEST(Policy, AnErrorGivesTheFileTheLineAndTheCause) {
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"Mdoe=fix", "did you mean Mode?"},
           {"Partition=ib Mode=fix", "did you mean PartitionName?"},
           {"Mode=enforec", "did you mean enforce?"},
           {"Skip=port.dwon", "did you mean port.down?"},
           {"Mode fix", "expected Key=Value"},
           {"LogFile=\"/var/log", "quote is not closed"},
           {"Mode=fix \\", "half-written"},
           {"Mode=f\0\0"s, "half-written"},
           {"PartitionName= Mode=fix", "has no value"},
           {"PartitionName=ib NodeName=cn1", "either partitions or nodes"},
           {"NodeName=cn1 Mode=fix", "hardware keys only"},
           {"NodeName=cn[1-", "not closed"},
           {"MinMemlock=64", "add a unit"},
           {"MinMemlock=8X", "expected a size"},
           {"MinRate=fast", "Gb/s"},
           {"Timeout=0", "from 1 to 3600"},
           {"MaxRequeues=101", "from 0 to 100"},
           {"LogFile=log", "starts with /"},
           {"Devices=mlx5_[0-1024]", "limit of 1024"}}) {
    EXPECT_THAT(site_of("# the site\r\n" + line).errors(),
                ElementsAre(AllOf(StartsWith("site.conf:2: "), HasSubstr(cause))));
  }
}

TEST(Policy, AnErrorInAContinuedLineGivesItsOwnLine) {
  EXPECT_THAT(site_of("Mode=fix \\\n  Fabrik=roce").errors(),
              ElementsAre(StartsWith("site.conf:2:")));
}

TEST(Policy, AFileInUtf16IsNamedAsSuch) {
  EXPECT_THAT(site_of("\xFF\xFEM\0o\0"s).errors(), ElementsAre(HasSubstr("UTF-16")));
}

TEST(Policy, ErrorsAreFewShortAndPrintable) {
  const SitePolicy site =
      site_of(join(Strings(100, "\x1b[2J" + std::string(5000, 'x') + "=1"), "\n"));
  EXPECT_EQ(site.errors().size(), 10);
  for (const std::string& error : site.errors()) EXPECT_EQ(error, printable(error, 200));
}

TEST(Policy, TheEmergencySwitchIsReadBesideErrors) {
  EXPECT_TRUE(site_of("Mode=\"\nDisable=yes Mdoe=fix\n").resolve("ib", "cn1").disable);
}

TEST(Policy, SizesTakeTheUsualUnits) {
  for (const auto& [text, bytes] : std::map<std::string, uint64_t>{{"64k", 64 * kib},
                                                                   {"8MiB", 8 * mib},
                                                                   {"1.5GB", 1536 * mib},
                                                                   {"65536", 64 * kib},
                                                                   {"Infinity", unlimited}}) {
    EXPECT_EQ(policy_of("MinMemlock=" + text).min_memlock, bytes) << text;
  }
}

TEST(Policy, APartitionCanTakeBackWhatDefaultSet) {
  const Policy policy = policy_of(
      "Skip=ucx MinRate=100 Devices=mlx5_0\nPartitionName=ib Skip= MinRate=none Devices=any");
  EXPECT_EQ(shown(policy), shown(Policy{}));
}

TEST(Policy, WhatIsShownReadsBackTheSame) {
  const Policy policy = policy_of(
      "Mode=fix Devices=mlx5_[0-3],hfi1_0:1 MinRate=2.5 MinMemlock=64K MaxMemlock=unlimited "
      "Scripts=enforce Depth=static Warn=port,pmi.no-server PmiLibraryPath=/a:/b Timeout=1.5");
  EXPECT_THAT(policy.devices, ElementsAre("mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3", "hfi1_0:1"));
  EXPECT_EQ(shown(policy_of(shown(policy))), shown(policy));
}

TEST(Policy, APartitionCannotGrantMaxMemlock) {
  const SitePolicy site = site_of("PartitionName=ib MaxMemlock=1G\nNodeName=cn2 MaxMemlock=2G");
  EXPECT_FALSE(site.resolve("ib", "cn1").max_memlock);
  EXPECT_EQ(site.resolve("ib", "cn2").max_memlock, 2048 * mib);
  EXPECT_THAT(site.notices(), ElementsAre(StartsWith("site.conf:1: MaxMemlock is ignored")));
}

TEST(Policy, ArgumentsStartALineAtEachSelectorAndTheFileComesAfterThem) {
  const Scratch scratch;
  SitePolicy site;
  site.add_arguments({"Mode=log", "PartitionName=ib", "Mode=warn", "Fabric=roce",
                      "NodeName=cn[1,2]", "MinRate=25",
                      "config=" + scratch.write("conf", "PartitionName=ib Mode=fix")});
  site.add_file(getuid());
  ASSERT_THAT(site.errors(), IsEmpty());
  EXPECT_EQ(shown(site.resolve("eth", "cn3")), shown(policy_of("Mode=log")));
  EXPECT_EQ(shown(site.resolve("ib", "cn2")), shown(policy_of("Mode=fix Fabric=roce MinRate=25")));
}

SitePolicy site_from_file(const std::string& path) {
  SitePolicy site;
  site.set_path(path);
  site.add_file(getuid());
  return site;
}

TEST(PolicyFile, OneThatIsNamedButAbsentIsMissingAndNoError) {
  const SitePolicy site = site_from_file("/no/such/policy");
  EXPECT_TRUE(site.is_missing());
  EXPECT_THAT(site.errors(), IsEmpty());
}

TEST(PolicyFile, OneThatOthersCanWriteIsNotRead) {
  const Scratch scratch;
  const SitePolicy site = site_from_file(scratch.write("conf", "MaxMemlock=unlimited", 0666));
  EXPECT_THAT(site.errors(), ElementsAre(HasSubstr("writable by others")));
  EXPECT_FALSE(site.resolve("ib", "cn1").max_memlock);
}

TEST(PolicyFile, OnlyRootAndSlurmUserAreTrustedToWriteIt) {
  constexpr uid_t slurm = 64030;
  EXPECT_EQ(distrust(0664, 0, 0, slurm), "");
  EXPECT_EQ(distrust(0644, slurm, 100, slurm), "");
  EXPECT_NE(distrust(0664, 0, 100, slurm), "");
  EXPECT_THAT(distrust(0644, 1000, 0, slurm), HasSubstr("uid 1000"));
}

TEST(PolicyFile, OneBeyondTheLimitOrOfAnotherKindIsRefused) {
  const Scratch scratch;
  EXPECT_THAT(site_from_file(scratch.write("conf", std::string(max_policy_size + 1, '#'))).errors(),
              ElementsAre(HasSubstr("limit of 4 MiB")));
  EXPECT_THAT(site_from_file("/dev/null").errors(), ElementsAre(HasSubstr("not a regular file")));
}

// The examples' lines that start with `start`, whether they are commented out or not.
Strings example_lines(const std::string& file, std::initializer_list<std::string_view> starts) {
  Strings lines;
  for (std::string line : split(read_file(EXAMPLE_CONFIGURATION "/" + file, mib).text, "\n")) {
    if (line.starts_with('#')) line.erase(0, 1);
    if (starts_with_any(line, starts)) lines.push_back(line);
  }
  EXPECT_GT(lines.size(), 1);
  return lines;
}

TEST(Examples, ThePolicyOnlyLogsAndItsSuggestionsAreValid) {
  const std::string text = read_file(EXAMPLE_CONFIGURATION "/fabric-check.conf", mib).text;
  EXPECT_EQ(shown(policy_of(text)), shown(policy_of("Mode=log")));
  const SitePolicy all =
      site_of(join(example_lines("fabric-check.conf", {"PartitionName=", "NodeName="}), "\n"));
  EXPECT_THAT(all.errors(), IsEmpty());
  EXPECT_THAT(all.notices(), IsEmpty());
}

TEST(Examples, ThePlugstackArgumentsAreValid) {
  for (const std::string& line : example_lines("plugstack.conf", {"optional "})) {
    SitePolicy site;
    site.add_arguments(split(after(line, "fabric_check.so"), " "));
    EXPECT_THAT(site.errors(), IsEmpty()) << line;
  }
}

Policy with_option(std::string_view policy, std::string_view value, bool is_exempt = false) {
  return apply_option(policy_of(policy), *parse_option(value), is_exempt);
}

TEST(Option, BareItMeansFix) {
  for (const char* value : {"", "(null)", "verbose"}) {
    EXPECT_EQ(with_option("Mode=log", value).mode, Mode::fix) << value;
    EXPECT_TRUE(with_option("Mode=log", value).asked_by_name) << value;
  }
}

TEST(Option, WordsCombineInAnyCase) {
  const Policy policy = with_option("Skip=ucx", "WARN, connect,Verbose,skip:PMI,program:/Opt/a:b");
  EXPECT_EQ(policy.mode, Mode::warn);
  EXPECT_EQ(policy.depth, Depth::connect);
  EXPECT_TRUE(policy.verbose);
  EXPECT_THAT(policy.skip, ElementsAre("ucx", "pmi"));
  EXPECT_EQ(policy.program, "/Opt/a:b");
}

TEST(Option, ABadValueIsRefusedWithTheNearestSpelling) {
  EXPECT_THAT(failure_of(parse_option("fix,conect")), HasSubstr("did you mean connect?"));
  EXPECT_THAT(failure_of(parse_option("skip:memlok")), HasSubstr("did you mean memlock?"));
  EXPECT_THAT(failure_of(parse_option("program:")), HasSubstr("program:PATH"));
  EXPECT_THAT(failure_of(parse_option(std::string(max_option_size + 1, ','))), HasSubstr("limit"));
}

TEST(Option, WithoutUserOverrideItCanOnlyStrengthen) {
  const char* strict = "Mode=enforce UserOverride=no";
  for (const char* value : {"off", "log", "warn", "static", "skip:port"}) {
    EXPECT_EQ(shown(with_option(strict, value)), shown(policy_of(strict))) << value;
  }
  EXPECT_EQ(with_option(strict, "fix").mode, Mode::fix);
  EXPECT_EQ(with_option(strict, "connect").depth, Depth::connect);
}

TEST(Option, AnExemptUserIsOnlyLoggedUnlessTheyAsk) {
  EXPECT_EQ(apply_option(policy_of("Mode=fix"), std::nullopt, true).mode, Mode::log);
  EXPECT_EQ(with_option("Mode=fix UserOverride=no", "warn", true).mode, Mode::warn);
}

TEST(Option, ItCannotUndoTheEmergencySwitch) {
  EXPECT_EQ(with_option("Mode=fix Disable=yes", "fix").mode, Mode::off);
}

}  // namespace
}  // namespace fc
