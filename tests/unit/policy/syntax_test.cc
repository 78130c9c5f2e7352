#include "fixtures.h"

namespace fc {
namespace {

using namespace std::string_literals;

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

}  // namespace
}  // namespace fc
