#include <unistd.h>

#include "fixtures.h"

namespace fc {
namespace {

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

}  // namespace
}  // namespace fc
