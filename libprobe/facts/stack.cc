#include "facts/stack.h"

namespace fc {
namespace {

constexpr const char* libfabric_name = "libfabric.so.1";
constexpr const char* ucx_name = "libucp.so.0";

std::string linked_path(const Program& program, std::string_view name) {
  const LoadedObject* object = program.link_map->find(name);
  return object == nullptr ? "" : object->path;
}

// The library that one of Open MPI's components links.
std::string component_library(const Facts& facts, const std::string& file, const char* name) {
  std::string path = linked_path(facts.program, name);
  auto elf = path.empty() ? ElfFile::open(file) : std::nullopt;
  if (!elf) return path;
  const LinkMap map(file, std::move(*elf), facts.environment());
  const LoadedObject* object = map.find(name);
  return object == nullptr || !map.missing().empty() ? "" : object->path;
}

void read_intel(Stack& stack, const Facts& facts) {
  const Environment& environment = facts.environment();
  const LinkMap& map = *facts.program.link_map;
  const LoadedObject& mpi = *facts.program.mpi_object();
  if (facts.program.mpi->is_older_than({2019})) {
    const std::string_view registry = environment.get("DAT_OVERRIDE");
    stack.has_dapl =
        !map.locate("libdat2.so.2", mpi).empty() &&
        (exists(cat(registry)) || exists("/etc/dat.conf") || exists("/etc/rdma/dat.conf"));
  }
  if (!intel_uses_libfabric(facts)) return;
  const std::string_view named = environment.get("I_MPI_OFI_LIBRARY");
  stack.libfabric = map.locate(named.empty() ? libfabric_name : cat(named), mpi);
  std::string beside = dir_name(stack.libfabric);
  // As a run path of $ORIGIN/. leaves it.
  if (beside.ends_with("/.")) beside = dir_name(beside);
  for (const std::string& folder : {beside + "/prov", beside}) {
    if (stack.own_provider_folder.empty() && exists(folder + "/libtcp-fi.so")) {
      stack.own_provider_folder = folder;
    }
  }
}

void read_open_mpi_stack(Stack& stack, const Facts& facts) {
  const OpenMpi& open_mpi = facts.open_mpi;
  if (considers_pml(open_mpi, "ucx")) {
    stack.ucx = component_library(facts, open_mpi.file_of("pml", "ucx"), ucx_name);
  }
  if (considers_pml(open_mpi, "cm") && open_mpi.allows("mtl", "ofi")) {
    stack.libfabric = component_library(facts, open_mpi.file_of("mtl", "ofi"), libfabric_name);
  }
}

void read_mpich_stack(Stack& stack, const Facts& facts) {
  // Cray MPICH leaves libfabric alone on one node.
  if (facts.is_family(MpiFamily::cray) && !facts.spans_nodes()) return;
  const std::string netmod = chosen_netmod(facts);
  if (netmod == "ucx") stack.ucx = linked_path(facts.program, ucx_name);
  if (netmod == "ofi") stack.libfabric = linked_path(facts.program, libfabric_name);
}

}  // namespace

bool intel_uses_libfabric(const Facts& facts) {
  const std::string fabrics = lower(facts.environment().get("I_MPI_FABRICS"));
  return facts.program.mpi->is_older_than({2019}) ? contains(fabrics, "ofi") : fabrics != "shm";
}

std::string_view netmod_variable(const Environment& environment) {
  for (const std::string_view name :
       {"MPIR_CVAR_CH4_NETMOD", "MPIR_PARAM_CH4_NETMOD", "MPICH_CH4_NETMOD"}) {
    if (!environment.get(name).empty()) return name;
  }
  return {};
}

std::string chosen_netmod(const Facts& facts) {
  const Strings& built = facts.program.mpi->netmods;
  if (built.empty()) return {};
  const std::string named = lower(facts.environment().get(netmod_variable(facts.environment())));
  // A build with one netmod ignores the variable.
  if (named.empty() || built.size() == 1) return built.front();
  return has(built, named) ? named : "";
}

bool considers_pml(const OpenMpi& open_mpi, const std::string& pml) {
  const NameFilter filter(open_mpi.parameter("pml").value);
  return open_mpi.allows("pml", pml) && (!filter.lists_only() || filter.names.front() == pml);
}

Stack read_stack(const Facts& facts) {
  Stack stack;
  const Program& program = facts.program;
  const LoadedObject* mpi = program.mpi_object();
  if (!facts.node.active_ports().empty()) {
    const char* name = "libibverbs.so.1";
    stack.verbs = mpi == nullptr ? find_library(name, facts.environment())
                                 : program.link_map->locate(name, *mpi);
  }
  if (mpi == nullptr || !program.missing_libraries.empty()) return stack;
  if (facts.is_family(MpiFamily::intel)) {
    read_intel(stack, facts);
  } else if (facts.is_family(MpiFamily::open_mpi)) {
    read_open_mpi_stack(stack, facts);
  } else {
    read_mpich_stack(stack, facts);
  }
  stack.provider_folders = split(facts.environment().get("FI_PROVIDER_PATH"), ":");
  // A leading @ or + is an instruction to libfabric, not a part of the path.
  std::erase_if(stack.provider_folders, [](const std::string& folder) {
    return !starts_with_any(folder, {"@", "+"}) && !exists(folder);
  });
  return stack;
}

}  // namespace fc
