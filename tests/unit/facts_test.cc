#include "facts/facts.h"

#include <sys/stat.h>

#include <cstring>

#include "facts/live_json.h"
#include "facts/stack.h"
#include "fixtures.h"

namespace fc {
namespace {

class Sysfs : public testing::Test {
 protected:
  void put(const std::string& adapter, const std::map<std::string, std::string>& files) {
    for (const auto& [name, text] : files) {
      scratch.write(cat("sys/class/infiniband/", adapter, '/', name), text + '\n');
    }
  }
  NodeFacts read(PortDetail detail = {}) const { return read_node(scratch.root(), detail); }
  Port only_port(PortDetail detail = {}) const { return read(detail).adapters.at(0).ports.at(0); }

  Scratch scratch;
};

TEST_F(Sysfs, ANodeWithoutAdaptersHasNoPorts) {
  EXPECT_EQ(describe_ports(read()), "no RDMA adapter");
}

TEST_F(Sysfs, AnInfinibandPortIsReadWithItsAdapter) {
  put("mlx5_0", {{"fw_ver", "16.35.2000"},
                 {"device/vendor", "0x15b3"},
                 {"device/device", "0x1017"},
                 {"device/current_link_width", "8"},
                 {"device/max_link_speed", "16.0 GT/s PCIe"},
                 {"ports/1/state", "4: ACTIVE"},
                 {"ports/1/phys_state", "5: LinkUp"},
                 {"ports/1/rate", "100 Gb/sec (4X EDR)"},
                 {"ports/1/link_layer", "InfiniBand"},
                 {"ports/1/gids/0", "fe80:0000:0000:0001:506b:4b03:00f0:0001"}});
  const Adapter adapter = read().adapters.at(0);
  EXPECT_EQ(adapter.model, "0x15b3:0x1017");
  EXPECT_EQ(adapter.firmware, "16.35.2000");
  EXPECT_EQ(adapter.pcie.lanes, 8);
  EXPECT_EQ(adapter.best_pcie.speed, 16);
  const Port port = only_port();
  EXPECT_TRUE(port.is_active());
  EXPECT_EQ(port.name(), "mlx5_0:1");
  EXPECT_EQ(port.physical_state, "LinkUp");
  EXPECT_EQ(port.rate, 100);
  EXPECT_EQ(port.subnet, "fe80:0000:0000:0001");
}

TEST_F(Sysfs, PortsAreInNumericOrderAndStrayFilesAreIgnored) {
  put("mlx4_0",
      {{"ports/10/state", "1: DOWN"}, {"ports/2/state", "2: INIT"}, {"ports/x/state", ""}});
  scratch.write("sys/class/infiniband/README", "");
  EXPECT_EQ(describe_ports(read()), "mlx4_0:2 is init, mlx4_0:10 is down");
}

TEST_F(Sysfs, TheDriverDecidesTheTechnologyWhateverTheAdapterIsCalled) {
  const std::vector<std::tuple<std::string, std::string, Technology>> adapters{
      {"mlx5_core", "InfiniBand", Technology::infiniband},
      {"mlx5_core", "Ethernet", Technology::ethernet},
      {"hfi1", "InfiniBand", Technology::omni_path},
      {"efa", "Unknown", Technology::efa},
      {"other", "Unknown", Technology::unknown}};
  size_t index = 0;
  for (const auto& [driver, link_layer, technology] : adapters) {
    const std::string name = cat("ibp", index, "s0");
    put(name, {{"ports/1/link_layer", link_layer}});
    scratch.link(cat("sys/class/infiniband/", name, "/device/driver"), "../drivers/" + driver);
    EXPECT_EQ(read().ports().at(index++)->technology, technology) << driver;
  }
}

TEST_F(Sysfs, AnAbsentAnUnreadableAndABadStateAreToldApart) {
  put("a", {{"ports/1/rate", ""}, {"ports/2/state/folder", ""}, {"ports/3/state", "9: \x1b[0m"}});
  const std::vector<Port> ports = read().adapters.at(0).ports;
  EXPECT_THAT(ports.at(0).problem, HasSubstr("no state file"));
  EXPECT_THAT(ports.at(1).problem, HasSubstr("cannot be read"));
  EXPECT_THAT(ports.at(2).problem, HasSubstr("reads \"9: ?[0m\""));
  EXPECT_FALSE(ports.at(0).rate);
}

TEST_F(Sysfs, PartitionKeysAndCountersAreReadOnRequestOnly) {
  put("a", {{"ports/1/link_layer", "InfiniBand"},
            {"ports/1/pkeys/0", "0xffff"},
            {"ports/1/pkeys/1", "0x0000"},
            {"ports/1/pkeys/2", "0x8001"},
            {"ports/1/pkeys/3", "0x0001"},
            {"ports/1/counters/link_downed", "3"},
            {"ports/1/counters/symbol_error", "N/A (no PMA)"}});
  EXPECT_THAT(only_port().pkeys, IsEmpty());
  EXPECT_THAT(only_port({.pkeys = true}).pkeys, ElementsAre(1, 0x7fff));
  EXPECT_THAT(only_port({.counters = true}).counters, ElementsAre(testing::Pair("link_downed", 3)));
}

TEST_F(Sysfs, ARocePortHasItsInterfaceAndTheGidEntriesInUse) {
  put("a", {{"ports/1/link_layer", "Ethernet"},
            {"ports/1/gid_attrs/ndevs/0", "ens1"},
            {"ports/1/gids/0", "fe80:0000:0000:0000:0000:0000:0000:0000"},
            {"ports/1/gids/7", "0000:0000:0000:0000:0000:ffff:0a00:0001"}});
  const Port port = only_port({.gids = true});
  EXPECT_EQ(port.interface, "ens1");
  EXPECT_EQ(port.gid_indexes, std::vector<uint32_t>{7});
}

TEST_F(Sysfs, OnlyInterfacesThatAreUpAreListed) {
  scratch.write("sys/class/net/eth0/flags", "0x1002\n");
  scratch.write("sys/class/net/ib0/flags", "0x1003\n");
  scratch.write("sys/class/net/ib0/type", "32\n");
  scratch.write("sys/class/net/ib0/speed", "-1\n");
  const NodeFacts node = read();
  ASSERT_EQ(node.interfaces.size(), 1);
  EXPECT_TRUE(node.interfaces[0].is_ipoib);
  EXPECT_EQ(node.interfaces[0].speed, 0);
}

TEST(Subnet, IsReadInCidrForm) {
  EXPECT_TRUE(parse_subnet("10.1.0.0/16")->same_subnet(0x0a01ff01));
  EXPECT_FALSE(parse_subnet("10.1.0.0/16")->same_subnet(0x0a020001));
  EXPECT_EQ(parse_subnet("0.0.0.0/0")->mask, 0);
  for (const char* bad : {"eth0", "10.1.0.0", "10.1.0.0/33", "10.1/16"}) {
    EXPECT_FALSE(parse_subnet(bad)) << bad;
  }
}

TEST(Memlock, TheSubmittersLimitReplacesTheSoftOneUpToTheHardOne) {
  const auto given = [](const char* value, bool site_propagates) {
    const Memlock limit =
        final_memlock({mib, 8 * mib}, {{"SLURM_RLIMIT_MEMLOCK", value}}, site_propagates);
    return std::pair(limit.soft, limit.from_submitter);
  };
  EXPECT_EQ(given("65536", true), std::pair(64 * kib, true));
  EXPECT_EQ(given("18446744073709551615", true), std::pair(8 * mib, false));
  EXPECT_EQ(given("65536", false), std::pair(mib, false));
  EXPECT_EQ(given("U65536", false), std::pair(64 * kib, true));
  EXPECT_EQ(given("U18446744073709551615", true), std::pair(mib, false));
  EXPECT_EQ(given("lots", true), std::pair(mib, false));
}

TEST(Elf, OnlyWholeHeadersOf64BitFilesAreRead) {
  const Scratch scratch;
  std::string bytes = read_file(stand_in("bin/plain"), mib).text;
  EXPECT_TRUE(ElfFile::open(scratch.write("whole", bytes)));
  EXPECT_FALSE(ElfFile::open(scratch.write("short", bytes.substr(0, sizeof(Elf64_Ehdr) - 1))));
  EXPECT_FALSE(ElfFile::open(scratch.write("script", "#!/bin/sh\n" + bytes)));
  bytes[EI_CLASS] = ELFCLASS32;
  EXPECT_FALSE(ElfFile::open(scratch.write("narrow", bytes)));
}

// A job that has loaded one MPI library's module.
class Recognition : public testing::Test {
 protected:
  void load(const std::string& family) {
    environment.set("LD_LIBRARY_PATH", cat(stand_in(family), ':', stand_in("lib")));
  }
  // A plain program under a name that may mean something.
  std::string tool(const std::string& name) { return scratch.link(name, stand_in("bin/plain")); }
  Program run(const Strings& arguments) const {
    return recognise(arguments, environment, policy, ample_time());
  }
  // The kind of program, and its MPI library if it has one.
  std::string seen(const Strings& arguments) const {
    const Program program = run(arguments);
    return cat(name_of(program.kind), program.mpi ? ": " + program.mpi->name() : "");
  }
  Facts facts(PmiServer server = PmiServer::none) const {
    Launch launch{.commands = {{"c_mpi"}}, .environment = environment, .server = server};
    launch.slurm_library_folders = {stand_in("pmi")};
    return read_facts(launch, policy, ample_time());
  }
  void SetUp() override { load("mpich"); }

  Scratch scratch;
  Environment environment{{"PATH", cat(stand_in("bin"), ':', scratch.root())}};
  Policy policy;
};

TEST_F(Recognition, LibrariesOfOneNameAreToldApartByContent) {
  for (const auto& [folder, name] :
       std::map<std::string, std::string>{{"intel_5", "Intel MPI 5.0.3"},
                                          {"intel_2018", "Intel MPI 2018.4"},
                                          {"intel_2021", "Intel MPI 2021.17"},
                                          {"mvapich", "MVAPICH 2.3.7"},
                                          {"cray", "Cray MPICH 8.1.28.15"},
                                          {"mpich", "MPICH 4.0.2"},
                                          {"open_mpi", "Open MPI 4.1.4"},
                                          {"nameless", "MPI"}}) {
    load(folder);
    EXPECT_EQ(seen({"c_mpi"}), "mpi: " + name);
  }
}

TEST_F(Recognition, AProgramIsMpiIfItOrALibraryOfItsOwnCallsAnInitialiser) {
  EXPECT_EQ(seen({"fortran_mpi"}), "mpi: MPICH 4.0.2");
  EXPECT_EQ(seen({"uses_solver"}), "mpi: MPICH 4.0.2");
  EXPECT_EQ(seen({"only_links_mpi"}), "plain");
  EXPECT_EQ(seen({"plain"}), "plain");
}

TEST(Initialiser, IsKnownInEachCompilersSpelling) {
  for (const char* name :
       {"MPI_Init", "MPI_Init_thread", "MPI_Session_init", "MPI_INIT", "mpi_init_", "mpi_init__",
        "mpi_init_f08_", "mpi_init_thread_f08_", "_ZN3MPI4InitEv"}) {
    EXPECT_TRUE(is_mpi_initialiser(name)) << name;
  }
  for (const char* name :
       {"MPI_Initialized", "mpi_initialized_", "MPI_T_init_thread", "init", ""}) {
    EXPECT_FALSE(is_mpi_initialiser(name)) << name;
  }
}

TEST_F(Recognition, AStaticProgramIsKnownByItsMarks) {
  const Program program = run({"static_mpi"});
  ASSERT_EQ(program.kind, ProgramKind::mpi);
  EXPECT_EQ(program.mpi->family, MpiFamily::mpich);
  EXPECT_THAT(program.mpi->netmods, ElementsAre("ucx", "ofi"));
  EXPECT_TRUE(program.mpi->has_own_pmi1);
}

TEST_F(Recognition, AProgramWithoutSectionHeadersIsStillKnown) {
  std::string bytes = read_file(stand_in("bin/c_mpi"), mib).text;
  std::memset(&bytes[offsetof(Elf64_Ehdr, e_shnum)], 0, sizeof(Elf64_Half));
  EXPECT_EQ(seen({scratch.write("stripped", bytes, 0755)}), "mpi: MPICH 4.0.2");
}

TEST_F(Recognition, RpathComesBeforeTheLibraryPathAndRunpathAfterIt) {
  EXPECT_THAT(seen({"with_rpath"}), HasSubstr("Cray"));
  EXPECT_EQ(seen({"with_runpath"}), "mpi: MPICH 4.0.2");
  environment.unset("LD_LIBRARY_PATH");
  EXPECT_THAT(seen({"with_runpath"}), HasSubstr("Cray"));
}

TEST_F(Recognition, OriginIsWhereTheProgramReallyLies) {
  EXPECT_THAT(seen({scratch.link("alias", stand_in("bin/with_rpath"))}), HasSubstr("Cray"));
}

TEST_F(Recognition, APreloadedLibraryStandsInForItsSoname) {
  environment.set("LD_PRELOAD", stand_in("mvapich/libmpi.so.99"));
  EXPECT_EQ(seen({"c_mpi"}), "mpi: MVAPICH 2.3.7");
}

TEST_F(Recognition, ALibraryForAnotherMachineIsPassedOver) {
  std::string bytes = read_file(stand_in("cray/libmpi.so.99"), mib).text;
  bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_SPARCV9;
  scratch.write("libmpi.so.99", bytes);
  environment.set("LD_LIBRARY_PATH", cat(scratch.root(), ':', stand_in("mpich")));
  EXPECT_EQ(seen({"c_mpi"}), "mpi: MPICH 4.0.2");
}

TEST_F(Recognition, AnMpiLibraryThatWillNotResolveIsConfirmedByTheLoader) {
  environment.unset("LD_LIBRARY_PATH");
  const Program program = run({"c_mpi"});
  EXPECT_EQ(program.kind, ProgramKind::mpi);
  EXPECT_THAT(program.missing_libraries, ElementsAre("libmpi.so.99"));
  EXPECT_TRUE(program.loader_confirms);
  EXPECT_EQ(seen({"uses_solver"}), "missing");
}

TEST_F(Recognition, OnlyAReadablePlainProgramIsSurelyPlain) {
  EXPECT_TRUE(is_surely_plain({"plain"}, environment, policy));
  for (const char* name : {"c_mpi", "static_mpi", "uses_nccl", "absent"}) {
    EXPECT_FALSE(is_surely_plain({name}, environment, policy)) << name;
  }
}

TEST_F(Recognition, WrappersAreSeenThrough) {
  EXPECT_EQ(seen({tool("numactl"), "-C", "0", tool("time"), "-o", "plain", "c_mpi"}),
            "mpi: MPICH 4.0.2");
  EXPECT_EQ(seen({"numactl", "plain", "c_mpi"}), "plain");
}

TEST_F(Recognition, ASitesScriptIsSeenThroughOnceItIsListed) {
  scratch.write("bind.sh", "#!/bin/sh\nexec \"$@\"\n", 0755);
  EXPECT_EQ(seen({"bind.sh", "c_mpi"}), "opaque: MPICH 4.0.2");
  policy.wrappers = {"bind.sh"};
  EXPECT_EQ(seen({"bind.sh", "c_mpi"}), "mpi: MPICH 4.0.2");
}

TEST_F(Recognition, TheSettingsOfEnvApply) {
  environment.set("OLD", "1");
  const Program program =
      run({tool("env"), "-u", "OLD", "LD_LIBRARY_PATH=" + stand_in("intel_2021"), "c_mpi"});
  EXPECT_EQ(program.mpi->family, MpiFamily::intel);
  EXPECT_FALSE(program.command.environment.has("OLD"));
  EXPECT_THAT(run({"env", "-i", stand_in("bin/c_mpi")}).missing_libraries, Not(IsEmpty()));
  EXPECT_EQ(run({"env", "--chdir=/", "c_mpi"}).kind, ProgramKind::opaque);
}

TEST_F(Recognition, ShellsInterpretersAndNcclAreOpaque) {
  EXPECT_EQ(seen({tool("bash"), "-c", "cd /; exec c_mpi -v"}), "opaque: MPICH 4.0.2");
  EXPECT_EQ(seen({"bash", "-c", "mpirun c_mpi"}), "opaque");
  EXPECT_EQ(seen({tool("python3.11"), "train.py"}), "opaque");
  EXPECT_EQ(seen({"uses_nccl"}), "opaque");
}

TEST_F(Recognition, HostPathsSayNothingAboutAContainer) {
  EXPECT_EQ(seen({tool("apptainer"), "exec", "image.sif", "c_mpi"}), "opaque");
}

TEST_F(Recognition, TheUserCanNameTheLibraryBehindAScript) {
  policy.program = "libmpi.so.99";
  EXPECT_EQ(seen({tool("python3"), "solve.py"}), "mpi: MPICH 4.0.2");
}

TEST_F(Recognition, MpirunAndItsHelpersAreKnownByName) {
  EXPECT_EQ(run({tool("mpiexec.hydra"), "c_mpi"}).kind, ProgramKind::mpirun);
  for (const char* name : {"hydra_pmi_proxy", "hydra_bstrap_proxy", "orted", "prted"}) {
    EXPECT_EQ(run({tool(name)}).kind, ProgramKind::launcher) << name;
  }
}

TEST_F(Recognition, OfSeveralProgramsTheMostDemandingLeads) {
  const Launch launch{.commands = {{"plain"}, {"c_mpi"}, {"absent"}}, .environment = environment};
  const Facts all = read_facts(launch, policy, ample_time());
  EXPECT_EQ(all.program.command.name(), "c_mpi");
  EXPECT_EQ(all.other_programs.size(), 2);
}

TEST(MultiProg, LinesGiveRanksAndQuotedArguments) {
  const auto lines = parse_multi_prog("# ranks\n0,4-6\t./a 'two words' \\\n  %t\r\n\n* ./b");
  ASSERT_EQ(lines.size(), 2);
  EXPECT_THAT(lines[0].arguments, ElementsAre("./a", "two words", "%t"));
  for (const uint32_t rank : {0U, 4U, 6U}) EXPECT_TRUE(lines[0].runs(rank)) << rank;
  for (const uint32_t rank : {1U, 7U}) EXPECT_FALSE(lines[0].runs(rank)) << rank;
  EXPECT_TRUE(lines[1].runs(7));
}

TEST_F(Recognition, APmiLibraryIsKnownByWhatItExportsAndLinks) {
  const PmiLibrary pmi1 = inspect_pmi_library(stand_in("pmi/libpmi.so.0"), environment);
  EXPECT_TRUE(pmi1.loads() && pmi1.has_pmi1 && pmi1.talks_to_srun && !pmi1.has_pmi2);
  const PmiLibrary pmix = inspect_pmi_library(stand_in("pmi/libpmix.so.2"), environment);
  EXPECT_TRUE(pmix.loads() && pmix.has_pmix && !pmix.talks_to_srun);
}

TEST_F(Recognition, APmiLibraryThatWillNotLoadSaysWhy) {
  EXPECT_EQ(inspect_pmi_library(scratch.path("none"), {}).problem, "does not exist");
  EXPECT_EQ(inspect_pmi_library(scratch.write("text", "x"), {}).problem, "is not a shared library");
  EXPECT_THAT(inspect_pmi_library(stand_in("pmi/libpmi.so.0"), {}).problem,
              HasSubstr("libslurm.so.99"));
}

TEST_F(Recognition, SlurmsOwnPmiLibrariesAreTheSparesForIntelMpi) {
  load("intel_2021");
  const PmiFacts pmi = facts(PmiServer::pmi2).pmi;
  EXPECT_EQ(pmi.spare_pmi1.path, stand_in("pmi/libpmi.so.0"));
  EXPECT_EQ(pmi.spare_pmi2.path, stand_in("pmi/libpmi2.so.0"));
}

TEST_F(Recognition, MpichUsesItsFirstNetmodUnlessAnotherIsNamed) {
  EXPECT_EQ(chosen_netmod(facts()), "ucx");
  environment.set("MPIR_CVAR_CH4_NETMOD", "OFI");
  EXPECT_EQ(chosen_netmod(facts()), "ofi");
}

TEST_F(Recognition, OpenMpiParametersFollowItsOrderOfPrecedence) {
  load("open_mpi");
  environment.apply({{"OPAL_SYSCONFDIR", scratch.root()},
                     {"HOME", scratch.root()},
                     {"OMPI_MCA_a", "variable"},
                     {"OMPI_MCA_b", "variable"}});
  scratch.write("openmpi-mca-params-override.conf", "a = override");
  scratch.write(".openmpi/mca-params.conf", "b = user\nc = early\nc = \"user\" # last\n#d = user");
  scratch.write("openmpi-mca-params.conf", "c = site\nd=site");
  const OpenMpi open_mpi = facts().open_mpi;
  Strings values;
  for (const char* name : {"a", "b", "c", "d"}) values.push_back(open_mpi.parameter(name).value);
  EXPECT_THAT(values, ElementsAre("override", "variable", "user", "site"));
}

TEST_F(Recognition, OpenMpiComponentsAreBuiltInOrFilesAndCanBeExcluded) {
  load("open_mpi");
  scratch.write("mca_pml_ucx.so", "");
  environment.apply(
      {{"OMPI_MCA_mca_base_component_path", scratch.root()}, {"OMPI_MCA_pml", "^ucx"}});
  const OpenMpi open_mpi = facts().open_mpi;
  EXPECT_THAT(open_mpi.components_of("pml"), ElementsAre("ob1", "ucx"));
  EXPECT_TRUE(open_mpi.allows("pml", "ob1"));
  EXPECT_FALSE(open_mpi.allows("pml", "ucx"));
}

TEST(Version, ComparesByNumberAndUnknownIsNeverOld) {
  EXPECT_LT(Version::parse("2021.9"), Version::parse("2021.17"));
  EXPECT_TRUE((MpiLibrary{.release = "5.0.3"}.is_older_than({2019})));
  EXPECT_FALSE(MpiLibrary{}.is_older_than({2019}));
}

TEST(HelperAnswer, RoundTripsAndGarbageIsRefused) {
  LiveFacts facts;
  facts.ucx = UcxAnswer{.resources = {{"tcp", "eth0"}}, .address_length = 322};
  const auto read = parse_live_facts(to_json_line(facts));
  ASSERT_TRUE(read && read->ucx);
  EXPECT_EQ(read->ucx->address_length, 322);
  EXPECT_FALSE(read->ofi);
  for (const char* bad : {"", "[]", "{}", "UCX WARN noise", R"({"verbs":1})"}) {
    EXPECT_FALSE(parse_live_facts(bad)) << bad;
  }
}

}  // namespace
}  // namespace fc
