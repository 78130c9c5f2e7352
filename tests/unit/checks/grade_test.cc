#include "checks/one_node.h"

namespace fc {
namespace {

TEST_F(Checks, AScriptIsStoppedOnlyForTheNodeAndOnlyIfThePolicySaysSo) {
  facts.program.kind = ProgramKind::opaque;
  set("I_MPI_FABRICS", "shm");
  EXPECT_EQ(found("Fabric=rdma"), "warning[port.missing] warning[mpi.shm-only]");
  EXPECT_EQ(found("Fabric=rdma Scripts=enforce"), "error[port.missing] warning[mpi.shm-only]");
  EXPECT_THAT(repairs(), IsEmpty());
}

TEST_F(Checks, AScriptMayStillHaveAnUnsetPmiLibraryFilledIn) {
  facts.program.kind = ProgramKind::opaque;
  facts.launch.server = PmiServer::none;
  EXPECT_EQ(found(), "warning[pmi.no-server]");
  EXPECT_THAT(repairs(), ElementsAre(HasSubstr("I_MPI_PMI_LIBRARY")));
}

TEST_F(Checks, ATaskPrologTurnsFaultsOfTheEnvironmentIntoWarnings) {
  facts.launch.has_task_prolog = true;
  set("I_MPI_FABRICS", "shm");
  EXPECT_EQ(found("Fabric=rdma Error=mpi"), "error[port.missing] warning[mpi.shm-only]");
}

TEST_F(Checks, ABatchScriptHasItsMemlockRepairedAndIsNeverStopped) {
  facts.program = {.kind = ProgramKind::opaque};
  facts.launch.is_batch = true;
  facts.launch.memlock.soft = 64 * kib;
  const char* policy = "Fabric=rdma MinMemlock=1G Scripts=enforce Error=memlock";
  EXPECT_EQ(found(policy), "warning[memlock.low]");
  EXPECT_THAT(repairs(policy), ElementsAre("raise memlock"));
}

TEST_F(Checks, ThePolicyDropsDemotesAndPromotesAndANameBeatsItsGroup) {
  EXPECT_EQ(found("Fabric=rdma Skip=port"), "");
  EXPECT_EQ(found("Fabric=rdma Warn=port"), "warning[port.missing]");
  EXPECT_EQ(found("Fabric=rdma Warn=port Error=port.missing"), "error[port.missing]");
  set("I_MPI_FABRICS", "dapl");
  EXPECT_EQ(found("Error=mpi.removed-fabric"), "error[mpi.removed-fabric]");
}

}  // namespace
}  // namespace fc
