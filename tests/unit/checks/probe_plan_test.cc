#include "checks/checks.h"
#include "checks/one_node.h"

namespace fc {
namespace {

using Probes = Checks;

TEST_F(Probes, StaticDepthAndSkippedGroupsOpenNothing) {
  use_infiniband();
  EXPECT_THAT(plan_probes(facts, {}).request.verbs_adapters, ElementsAre("mlx5_0"));
  EXPECT_TRUE(plan_probes(facts, policy_of("Depth=static")).request.empty());
  EXPECT_TRUE(plan_probes(facts, policy_of("Skip=verbs,ofi,ucx")).request.empty());
}

TEST_F(Probes, TheHostsLibrariesAreNotAskedAboutAContainer) {
  use_infiniband();
  facts.program = {.kind = ProgramKind::opaque, .is_container = true};
  EXPECT_TRUE(plan_probes(facts, policy_of("Fabric=rdma")).request.empty());
}

TEST_F(Probes, OpenMpiOnEthernetLoadsNeitherUcxNorLibfabric) {
  use_open_mpi();
  facts.stack.ucx = "/lib/libucp.so.0";
  EXPECT_TRUE(plan_probes(facts, {}).request.empty());
}

TEST_F(Probes, MpichUsesItsFirstNetmodUnlessAnotherIsNamed) {
  use_mpich();
  facts.program.mpi->netmods = {"ucx", "ofi"};
  facts.stack.ucx = "/lib/libucp.so.0";
  EXPECT_EQ(plan_probes(facts, {}).request.ucx_library, facts.stack.ucx);
  EXPECT_EQ(plan_probes(facts, {}).request.ofi.library, "");
  set("MPIR_CVAR_CH4_NETMOD", "OFI");
  EXPECT_EQ(plan_probes(facts, {}).request.ucx_library, "");
  EXPECT_EQ(plan_probes(facts, {}).request.ofi.library, facts.stack.libfabric);
}

TEST_F(Probes, TheHelperGetsIntelsDefaultsButNotTheRanksPmiConnection) {
  set("PMI_FD", "9");
  set("PMIX_SERVER_URI41", "somewhere");
  set("FI_MLX_TLS", "ud");
  const Environment environment = plan_probes(facts, {}).environment;
  EXPECT_FALSE(environment.has("PMI_FD") || environment.has("PMIX_SERVER_URI41"));
  EXPECT_EQ(environment.get("PSM3_HAL"), "verbs");
  EXPECT_EQ(environment.get("FI_MLX_TLS"), "ud");
}

TEST_F(Probes, OnlyOpenMpiReadsUcxsVariablesWithItsPrefix) {
  set("UCX_TLS", "rc");
  set("MPI_UCX_TLS", "tcp");
  EXPECT_EQ(plan_probes(facts, {}).environment.get("UCX_TLS"), "rc");
  use_open_mpi();
  EXPECT_EQ(plan_probes(facts, {}).environment.get("UCX_TLS"), "tcp");
}

TEST_F(Probes, IntelsProviderMayBeWrittenInCapitals) {
  set("I_MPI_OFI_PROVIDER", "MLX");
  EXPECT_EQ(plan_probes(facts, {}).request.ofi.wanted, "mlx");
  set("I_MPI_OFI_PROVIDER", "TCP");
  EXPECT_EQ(plan_probes(facts, {}).request.ofi.wanted, "TCP");
  facts.program.mpi->release = "2021.14";
  EXPECT_EQ(plan_probes(facts, {}).request.ofi.wanted, "tcp");
}

}  // namespace
}  // namespace fc
