// A job's environment is the user's to fill, so no size of it may stall the check or mislead it.
#include "checks/checks.h"
#include "facts/recognition.h"

namespace fc {
namespace {

TEST_F(Recognition, ALibraryBeyondTheFoldersThatAreSearchedIsStillFoundByTheLoader) {
  Strings folders;
  for (int i = 0; i < 2000; ++i) folders.push_back(cat("/absent/", i));
  environment.set("LD_LIBRARY_PATH", cat(join(folders, ":"), ':', stand_in("mpich")));
  EXPECT_EQ(seen({"c_mpi"}), "mpi: MPICH 4.0.2");
}

TEST_F(Recognition, AnEnvironmentTooLargeToStartTheLoaderProvesNothingMissing) {
  environment.set("LD_LIBRARY_PATH", "/" + std::string(mib, 'x'));
  const Program program = run({"c_mpi"});
  EXPECT_THAT(program.missing_libraries, ElementsAre("libmpi.so.99"));
  EXPECT_FALSE(program.loader_confirms);
}

TEST_F(Recognition, AHugeValueIsCutShortInAFinding) {
  load("intel_2021");
  environment.set("I_MPI_PMI_LIBRARY", "/" + std::string(mib, 'x'));
  policy.skip = {"ofi", "topology"};
  const Finding finding = run_checks(facts(PmiServer::pmi2), policy).at(0);
  EXPECT_EQ(finding.id.name(), "pmi.bad-library");
  EXPECT_LT(finding.headline.size() + join(finding.notes, "").size() + finding.help.size(), kib);
}

TEST_F(Recognition, AnEndlessChainOfWrappersIsOpaque) {
  Strings arguments(100, tool("nice"));
  arguments.emplace_back("plain");
  EXPECT_EQ(seen(arguments), "opaque");
}

}  // namespace
}  // namespace fc
