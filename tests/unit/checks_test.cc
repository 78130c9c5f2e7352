#include "checks/checks.h"

#include "checks/probe_plan.h"
#include "fixtures.h"
#include "machines.h"

namespace fc {
namespace {

class Checks : public testing::Test {
 protected:
  // The labels of all findings; empty for a healthy launch.
  std::string found(std::string_view policy = "") const {
    Strings labels;
    for (const Finding& finding : run_checks(facts, policy_of(policy)))
      labels.push_back(label(finding));
    return join(labels, " ");
  }
  Finding first(std::string_view policy = "") const {
    return run_checks(facts, policy_of(policy)).at(0);
  }
  Strings repairs(std::string_view policy = "") const {
    Strings commands;
    for (const Repair& repair : first(policy).repairs) {
      commands.push_back(repair.raise_memlock ? "raise memlock" : repair.commands());
    }
    return commands;
  }

  void set(const char* name, std::string_view value) {
    facts.program.command.environment.set(name, value);
  }
  void name_pmi_library(const PmiLibrary& library) {
    facts.pmi.named = library;
    set("I_MPI_PMI_LIBRARY", library.path);
  }
  void use_infiniband() {
    add_infiniband(facts);
    name_pmi_library(slurm_pmi2);
  }
  void use_one_node() { facts.launch.nodes = facts.launch.job_nodes = 1; }
  void use_mpich() {
    facts.program.mpi = {.family = MpiFamily::mpich, .release = "4.0.2", .has_own_pmi1 = true};
  }
  void use_open_mpi(const char* release = "4.1.4") {
    facts.program.mpi = {MpiFamily::open_mpi, release};
    facts.launch.server = PmiServer::pmix;
    facts.live.ofi.reset();
    facts.open_mpi.components = {{"pml", {{"ob1", ""}, {"ucx", ""}}},
                                 {"btl", {{"self", ""}, {"tcp", ""}, {"vader", ""}}},
                                 {"pmix", {{"ext3x", ""}}}};
  }
  void set_mca(const char* name, const char* value, const char* file = "") {
    facts.open_mpi.parameters[name] = {name, value, file};
  }
  Port& port() { return facts.node.adapters.at(0).ports.at(0); }

  Facts facts = healthy_facts();
};

// Setups that look wrong, and work.
using FalseAlarm = Checks;

TEST_F(FalseAlarm, AnEthernetOnlyNodeIsHealthy) {
  EXPECT_EQ(found(), "");
  EXPECT_EQ(found("Fabric=tcp"), "");
}

TEST_F(FalseAlarm, UnusedPortsMayBeDownBesideAnActiveOne) {
  use_infiniband();
  facts.node.adapters.insert(facts.node.adapters.begin(), adapter("mlx4_0", PortState::down));
  EXPECT_EQ(found("Fabric=infiniband MinRate=100"), "");
  EXPECT_EQ(found("Fabric=infiniband Devices=mlx5_0:1"), "");
}

TEST_F(FalseAlarm, RoceNeedsNoSubnetManagerAndItsPortsMayDifferInRate) {
  use_infiniband();
  facts.node.adapters = {adapter("mlx5_0", PortState::active, Technology::ethernet, 25),
                         adapter("mlx5_bond_0", PortState::active, Technology::ethernet, 400)};
  EXPECT_EQ(found("Fabric=roce MinRate=400"), "");
}

TEST_F(FalseAlarm, EfaOmniPathAndSlingshotNeedNoUcxOrIpoib) {
  facts.node.adapters = {adapter("rdmap0s6", PortState::active, Technology::efa)};
  facts.live.ofi->provider = "efa";
  EXPECT_EQ(found("Fabric=rdma"), "");
  facts.node.adapters = {adapter("hfi1_0", PortState::active, Technology::omni_path)};
  facts.live.ofi->provider = "psm2";
  EXPECT_EQ(found("Fabric=rdma"), "");
  facts.node = {.has_slingshot = true};
  facts.live.ofi->provider = "cxi";
  facts.program.mpi = {MpiFamily::cray, "8.1.28"};
  facts.launch.server = pmi_server_named("cray_shasta");
  EXPECT_EQ(found("Fabric=rdma"), "");
}

TEST_F(FalseAlarm, OneNodeNeedsNoPortButStillNeedsPmi) {
  use_one_node();
  EXPECT_EQ(found("Fabric=infiniband"), "");
  facts.launch.server = PmiServer::none;
  EXPECT_EQ(found("Fabric=infiniband"), "error[pmi.no-server]");
}

TEST_F(FalseAlarm, OneTaskNeedsNoPmiServer) {
  facts.launch = {.server = PmiServer::none};
  EXPECT_EQ(found(), "");
}

TEST_F(FalseAlarm, OnlyTwoIntelReleasesNeedTheDcTransport) {
  use_infiniband();
  name_pmi_library(slurm_pmi1);
  for (const char* release : {"2019.5", "2019.8", "2021.17"}) {
    facts.program.mpi->release = release;
    EXPECT_EQ(found(), "") << release;
  }
  facts.program.mpi->release = "2019.7";
  EXPECT_EQ(found(), "error[ucx.no-dc]");
  EXPECT_THAT(repairs(), ElementsAre("export UCX_TLS=rc,ud,sm,self"));
}

TEST_F(FalseAlarm, MpirunsHelperNeedsNoPmiServerButStillNeedsItsPort) {
  facts.program.kind = ProgramKind::launcher;
  facts.launch = {.nodes = 1, .job_nodes = 2, .tasks = 2, .server = PmiServer::none};
  EXPECT_EQ(found(), "");
  EXPECT_EQ(found("Fabric=infiniband"), "error[port.missing]");
}

TEST_F(FalseAlarm, MpiVariablesSayNothingAboutAPlainProgram) {
  facts.program = {.command = facts.program.command};
  facts.live = {};
  set("I_MPI_FABRICS", "shm");
  set("I_MPI_PMI_LIBRARY", "/absent");
  EXPECT_EQ(found("Fabric=infiniband"), "");
}

TEST_F(FalseAlarm, ASmallMemlockLimitDoesNoHarmOverTcp) {
  facts.launch.memlock = {64 * kib, 64 * kib, 64 * kib};
  EXPECT_EQ(found("MinMemlock=1G"), "");
}

TEST_F(FalseAlarm, ProviderListsExclusionsAndLayersAgreeWithIntelsVariable) {
  set("I_MPI_OFI_PROVIDER", "tcp");
  for (const char* filter : {"tcp", "TCP", "verbs,tcp", "^psm3,mlx", "tcp;ofi_rxm"}) {
    set("FI_PROVIDER", filter);
    EXPECT_EQ(found(), "") << filter;
  }
  set("FI_PROVIDER", "^tcp");
  EXPECT_EQ(found(), "error[ofi.provider-conflict]");
}

TEST_F(FalseAlarm, AnyGidIndexThatThePortHasIsValid) {
  use_infiniband();
  port().gid_indexes = {{0, 7}};
  set("UCX_IB_GID_INDEX", "7");
  EXPECT_EQ(found(), "");
  set("UCX_IB_GID_INDEX", "3");
  EXPECT_EQ(found(), "error[net.gid-index]");
}

TEST_F(FalseAlarm, AProbeThatDidNotRunProvesNothing) {
  use_infiniband();
  facts.live = {};
  EXPECT_EQ(found("Fabric=infiniband"), "");
}

TEST_F(Checks, IntelMpisWiringFollowsTheMeasuredMatrix) {
  const PmiLibrary absent{.path = "/absent", .problem = "does not exist"};
  const std::string mismatch = "error[pmi.mismatch]";
  const std::string singletons = "error[pmi.bad-library]";
  const std::vector<std::pair<PmiLibrary, Strings>> under_none_pmi2_pmix{
      {slurm_pmi1, {"", "", ""}},
      {slurm_pmi2, {mismatch, "", mismatch}},
      {libpmix, {mismatch, mismatch, ""}},
      {absent, {singletons, "warning[pmi.bad-library]", singletons}}};
  for (const auto& [library, expected] : under_none_pmi2_pmix) {
    name_pmi_library(library);
    Strings row;
    for (const PmiServer server : {PmiServer::none, PmiServer::pmi2, PmiServer::pmix}) {
      facts.launch.server = server;
      row.push_back(found());
    }
    EXPECT_EQ(row, expected) << library.path;
  }
}

TEST_F(Checks, IntelMpiWithNoServerIsOfferedTheLibraryThatNeedsNone) {
  facts.launch.server = PmiServer::none;
  EXPECT_EQ(first().headline, "Intel MPI 2021.17 would run as 2 separate one-rank jobs");
  EXPECT_THAT(repairs(), ElementsAre("export I_MPI_PMI_LIBRARY=/lib/libpmi.so.0"));
  facts.pmi.spare_pmi1 = {};
  EXPECT_THAT(repairs(), IsEmpty());
}

TEST_F(Checks, IntelMpiFindsPmixByItselfOnlyInReleasesThatHaveAClient) {
  facts.launch.server = PmiServer::pmix;
  facts.pmi.own = {libpmix};
  EXPECT_EQ(found(), "");
  facts.program.mpi->release = "2019.9";
  EXPECT_EQ(found(), "error[pmi.no-server]");
}

TEST_F(Checks, AnInterfaceThatTheNamedPmiLibraryLacksIsAnError) {
  name_pmi_library(slurm_pmi2);
  set("I_MPI_PMI", "pmi1");
  EXPECT_EQ(found(), "error[pmi.bad-library]");
  EXPECT_EQ(repairs().at(0), "unset I_MPI_PMI");
}

TEST_F(Checks, OnlyALongUcxAddressIsTooMuchForIntelsPmixClient) {
  use_infiniband();
  name_pmi_library(libpmix);
  facts.launch.server = PmiServer::pmix;
  for (const auto& [length, expected] :
       std::map<uint64_t, std::string>{{264, ""},
                                       {270, "warning[pmi.address-too-long]"},
                                       {322, "error[pmi.address-too-long]"}}) {
    facts.live.ucx->address_length = length;
    EXPECT_EQ(found(), expected) << length;
  }
  EXPECT_THAT(repairs(), ElementsAre("export I_MPI_PMI_LIBRARY=/lib/libpmi.so.0"));
}

TEST_F(Checks, MlxNeedsShortValuesOnIntelsBuiltInClient) {
  add_infiniband(facts);
  EXPECT_EQ(found(), "error[pmi.address-too-long]");
  set("I_MPI_PMI_VALUE_LENGTH_MAX", "512");
  EXPECT_EQ(found(), "");
}

TEST_F(Checks, OtherLibrariesAreToldWhichMpiTypeToUse) {
  use_mpich();
  EXPECT_EQ(found(), "");
  facts.launch.server = PmiServer::pmix;
  EXPECT_EQ(found(), "error[pmi.no-server]");
  EXPECT_THAT(first().help, HasSubstr("--mpi=pmi2"));
  for (const auto& [release, expected] : std::map<std::string, std::string>{
           {"4.1.4", "error[pmi.mismatch]"}, {"5.0.8", "error[pmi.no-server]"}}) {
    use_open_mpi(release.c_str());
    EXPECT_EQ(found(), "");
    facts.launch.server = PmiServer::pmi2;
    EXPECT_EQ(found(), expected);
    EXPECT_THAT(first().help, HasSubstr("--mpi=pmix"));
  }
}

TEST_F(Checks, AnMpichWhosePmiClientIsUnknownIsOnlyWarnedAbout) {
  facts.program.mpi = {MpiFamily::mpich, "4.2.0"};
  facts.launch.server = PmiServer::pmix;
  EXPECT_EQ(found(), "warning[pmi.no-server]");
}

TEST_F(Checks, PmixMustShareASecurityModuleWithTheServer) {
  use_open_mpi();
  facts.pmi.own = {libpmix};
  set("PMIX_SECURITY_MODE", "native");
  EXPECT_EQ(found(), "");
  set("PMIX_MCA_psec", "none");
  EXPECT_EQ(found(), "error[pmi.pmix-modules]");
}

TEST_F(Checks, MpirunAsManyTasksIsAnErrorUnlessEachStaysOnItsNode) {
  facts.program = {ProgramKind::mpirun, {.arguments = {"mpirun", "./app"}, .path = "/bin/mpirun"}};
  EXPECT_EQ(found(), "error[pmi.nested-launcher]");
  set("I_MPI_HYDRA_BOOTSTRAP", "fork");
  EXPECT_EQ(found(), "");
}

TEST_F(Checks, SharedMemoryAloneFailsOnlyAcrossNodes) {
  set("I_MPI_FABRICS", "shm");
  EXPECT_EQ(found(), "error[mpi.shm-only]");
  use_one_node();
  EXPECT_EQ(found(), "");
}

TEST_F(Checks, TheOfaFabricIsJudgedByTheRelease) {
  facts.node.adapters = {adapter("mlx5_0")};
  facts.stack.has_dapl = true;
  set("I_MPI_FABRICS", "shm:ofa");
  EXPECT_EQ(found(), "warning[mpi.removed-fabric]");
  facts.program.mpi->release = "5.0.3";
  EXPECT_EQ(found(), "warning[mpi.known-bad]");
  EXPECT_THAT(first().help, HasSubstr("shm:dapl"));
  set("I_MPI_OFA_ADAPTER_NAME", "mlx4_0");
  EXPECT_THAT(found(), HasSubstr("error[mpi.legacy-fabric]"));
}

TEST_F(Checks, EachFaultOfAPromisedPortHasItsOwnName) {
  for (const auto& [expected, card] : std::map<std::string, Adapter>{
           {"error[port.down]", adapter("a", PortState::down)},
           {"error[port.no-subnet-manager]", adapter("a", PortState::init)},
           {"error[port.link-layer]", adapter("a", PortState::active, Technology::ethernet)},
           {"error[port.slow]", adapter("a", PortState::active, Technology::infiniband, 56)},
           {"warning[port.unreadable]", adapter("a", PortState::unknown)}}) {
    facts.node.adapters = {card};
    EXPECT_EQ(found("Fabric=infiniband MinRate=100"), expected);
    EXPECT_EQ(found(), "") << "nothing is promised";
  }
}

TEST_F(Checks, EveryListedDeviceMustBeUsable) {
  facts.node.adapters = {adapter("mlx5_0"), adapter("mlx5_1", PortState::down)};
  EXPECT_EQ(found("Fabric=rdma Devices=mlx5_[0-2]"), "error[port.down] error[port.missing]");
  EXPECT_EQ(first("Fabric=rdma Devices=mlx5_[0-2]").headline, "mlx5_1:1 is down");
}

TEST_F(Checks, ADownPortHidesItsConsequences) {
  use_infiniband();
  port().state = PortState::down;
  facts.live.verbs->devices[0].stage = VerbsDevice::Stage::unlisted;
  facts.live.ucx->resources.clear();
  EXPECT_EQ(found("Fabric=infiniband"), "error[port.down]");
}

TEST_F(Checks, AnAdapterThatCannotBeOpenedIsNamedByHowFarItGot) {
  facts.node.adapters = {adapter("mlx5_0")};
  for (const auto& [stage, expected] : std::map<VerbsDevice::Stage, std::string>{
           {VerbsDevice::Stage::unlisted, "error[verbs.no-device]"},
           {VerbsDevice::Stage::listed, "error[verbs.no-access]"},
           {VerbsDevice::Stage::opened, "error[verbs.no-resources]"}}) {
    facts.live.verbs = {{{"mlx5_0", stage}}};
    EXPECT_EQ(found("Fabric=rdma"), expected);
  }
}

TEST_F(Checks, ALowMemlockLimitNamesItsSourceAndIsRaisedOnlyIfThatIsEnough) {
  use_infiniband();
  facts.launch.memlock = {64 * kib, unlimited, unlimited, true};
  EXPECT_EQ(found("MinMemlock=1G"), "error[memlock.low]");
  EXPECT_THAT(first("MinMemlock=1G").notes, ElementsAre(HasSubstr("submitting shell")));
  EXPECT_THAT(repairs("MinMemlock=1G"), ElementsAre("raise memlock"));
  facts.launch.memlock = {mib, mib, 8 * mib, false};
  EXPECT_THAT(first("MinMemlock=1G").notes, ElementsAre(HasSubstr("slurmd's own limit is 1 MiB")));
  EXPECT_THAT(repairs("MinMemlock=1G"), IsEmpty());
}

TEST_F(Checks, WithoutMinMemlockOnlyARefusedRegistrationIsAnError) {
  use_infiniband();
  facts.launch.memlock = {8 * mib, 8 * mib, 8 * mib};
  EXPECT_EQ(found(), "");
  facts.live.verbs->devices[0].refused_bytes = registration_for_rc;
  EXPECT_EQ(found(), "error[memlock.registration]");
  set("UCX_RC_RX_BUFS_GROW", "128");
  EXPECT_EQ(found(), "warning[memlock.registration]");
}

TEST_F(Checks, SilentTcpIsAnErrorOnlyWhereRdmaIsPromisedAndNoFaultByChoice) {
  add_infiniband(facts);
  facts.live.ofi = healthy_facts().live.ofi;
  EXPECT_EQ(found("Fabric=infiniband"), "error[net.silent-tcp]");
  EXPECT_EQ(found(), "warning[net.silent-tcp]");
  EXPECT_EQ(found("Fabric=tcp"), "");
  set("FI_PROVIDER", "tcp");
  EXPECT_EQ(found(), "");
}

TEST_F(Checks, MlxWithoutATransportIsOfferedVerbsAndTcpOnlyWithFallback) {
  use_infiniband();
  facts.live.ucx->resources = facts.live.ucx->unfiltered = {{"self", "memory"}};
  EXPECT_EQ(found(), "error[ucx.no-transport]");
  EXPECT_THAT(repairs(), ElementsAre("export FI_PROVIDER=verbs; export I_MPI_OFI_PROVIDER=verbs"));
  EXPECT_THAT(repairs("Fallback=yes"), ElementsAre(HasSubstr("=verbs"), HasSubstr("=tcp")));
}

TEST_F(Checks, AStaleUcxDeviceIsAWarningWhileAnotherIsLeft) {
  use_infiniband();
  set("UCX_NET_DEVICES", "mlx5_0:1,mlx4_0:1");
  EXPECT_EQ(found(), "warning[ucx.unknown-device]");
  set("UCX_NET_DEVICES", "mlx4_0:1");
  facts.live.ucx->resources = {{"self", "memory"}};
  EXPECT_EQ(found(), "error[ucx.no-transport]");
  EXPECT_EQ(repairs().at(0), "unset UCX_NET_DEVICES");
}

TEST_F(Checks, AStaleProviderFolderIsDroppedOnlyIfItHidesTheProviders) {
  set("FI_PROVIDER_PATH", "/absent:/intel/prov");
  facts.stack.provider_folders = {"/intel/prov"};
  EXPECT_EQ(found(), "");
  facts.live.ofi = OfiAnswer{};
  EXPECT_EQ(found(), "error[ofi.provider-path]");
  EXPECT_EQ(repairs().at(0), "export FI_PROVIDER_PATH=/intel/prov");
}

TEST_F(Checks, AProviderMustExistOpenAndLeaveTheNode) {
  facts.live.ofi = {.providers = {"tcp"}, .has_any_provider = true};
  EXPECT_EQ(found(), "error[ofi.no-provider]");
  facts.live.ofi = {.provider = "tcp", .endpoint_error = "No such device"};
  EXPECT_EQ(found(), "error[ofi.no-endpoint]");
  facts.live.ofi = {.provider = "shm"};
  EXPECT_EQ(found(), "error[ofi.local-only]");
  facts.live.ofi = {.load_error = "cannot open shared object file"};
  EXPECT_EQ(found(), "error[ofi.no-library]");
}

TEST_F(Checks, AnAbsentInterfaceEndsOpenMpiButOnlyBothersLibfabric) {
  set("FI_TCP_IFACE", "ib0");
  EXPECT_EQ(found(), "warning[net.no-interface]");
  use_open_mpi();
  set_mca("btl_tcp_if_include", "ib0,eth0");
  EXPECT_EQ(found(), "error[net.no-interface]");
  EXPECT_THAT(repairs(), ElementsAre("export OMPI_MCA_btl_tcp_if_include=eth0"));
}

TEST_F(Checks, OpenMpisListOfExcludedInterfacesMustKeepLoopback) {
  use_open_mpi();
  set_mca("btl_tcp_if_exclude", "docker0");
  EXPECT_EQ(found(), "error[net.loopback]");
  EXPECT_THAT(repairs(), ElementsAre("export OMPI_MCA_btl_tcp_if_exclude=lo,docker0"));
}

TEST_F(Checks, OpenMpisBtlsMustExistAndReachTheOtherRanks) {
  use_open_mpi();
  set_mca("btl", "openib,self");
  EXPECT_EQ(found(), "error[mpi.unknown-component]");
  EXPECT_TRUE(first().repairs.at(0).may_leave_rdma);
  set_mca("btl", "vader,self");
  EXPECT_EQ(found(), "error[mpi.no-transport]");
  use_one_node();
  EXPECT_EQ(found(), "");
}

TEST_F(Checks, ASettingFromAFileIsOverriddenSinceItCannotBeUnset) {
  use_open_mpi();
  set_mca("pml", "yalla", "/etc/openmpi-mca-params.conf");
  EXPECT_THAT(repairs(), ElementsAre("export OMPI_MCA_pml=''"));
}

TEST_F(Checks, ASmallDevShmMattersOnlyWithSeveralRanksOnTheNode) {
  facts.shm_free = 64 * mib;
  EXPECT_EQ(found(), "");
  facts.launch.local_tasks = 2;
  EXPECT_EQ(found(), "error[shm.too-small]");
}

TEST_F(Checks, ANarrowPcieLinkMattersOnlyIfItLimitsThePort) {
  use_infiniband();
  facts.node.adapters[0].best_pcie = {16, 16};
  facts.node.adapters[0].pcie = {16, 8};
  EXPECT_EQ(found(), "");
  facts.node.adapters[0].pcie = {8, 8};
  EXPECT_EQ(found(), "warning[topology.pcie]");
}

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

TEST_F(Probes, TheHelperGetsIntelsDefaultsButNotTheRanksPmiConnection) {
  set("PMI_FD", "9");
  set("PMIX_SERVER_URI41", "somewhere");
  set("FI_MLX_TLS", "ud");
  const Environment environment = plan_probes(facts, {}).environment;
  EXPECT_FALSE(environment.has("PMI_FD") || environment.has("PMIX_SERVER_URI41"));
  EXPECT_EQ(environment.get("PSM3_HAL"), "verbs");
  EXPECT_EQ(environment.get("FI_MLX_TLS"), "ud");
}

}  // namespace
}  // namespace fc
