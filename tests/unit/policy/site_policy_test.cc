#include <unistd.h>

#include "fixtures.h"

namespace fc {
namespace {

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

TEST(Policy, TheEmergencySwitchIsReadBesideErrors) {
  EXPECT_TRUE(site_of("Mode=\"\nDisable=yes Mdoe=fix\n").resolve("ib", "cn1").disable);
  const std::string garbage = join(Strings(1000, "Skip=nothing\n"), "");
  EXPECT_TRUE(site_of(garbage + "disable=yes").resolve("ib", "cn1").disable);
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

}  // namespace
}  // namespace fc
