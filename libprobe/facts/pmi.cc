#include "facts/pmi.h"

#include <array>
#include <cerrno>

namespace fc {
namespace {

// From a symbol such as pmix_mca_psec_native_component, or a file such as mca_psec_native.so.
void add_module(PmiLibrary& library, std::string_view name) {
  if (name.starts_with("pmix_")) name.remove_prefix(5);
  if (!name.starts_with("mca_") || !(name.ends_with("_component") || name.ends_with(".so"))) return;
  const Strings parts = split(name, "_.");
  if (parts.size() != 4) return;
  if (parts[1] == "psec") add_once(library.security_modules, parts[2]);
  if (parts[1] == "gds") add_once(library.storage_modules, parts[2]);
}

PmiLibrary find_spare(const Strings& names, const Strings& folders,
                      const Environment& environment) {
  for (const std::string& name : names) {
    Strings paths;
    for (const std::string& folder : folders) paths.push_back(cat(folder, '/', name));
    // The job's own library path may hold another MPI's private copy.
    paths.push_back(find_library(name, Environment()));
    for (const std::string& path : paths) {
      PmiLibrary library = inspect_pmi_library(path, environment);
      if (library.loads()) return library;
    }
  }
  return {};
}

void read_intel(PmiFacts& facts, const Program& program, PmiServer server, const Strings& folders) {
  const Environment& environment = program.command.environment;
  const auto open = [&](const std::string& name) {
    const std::string path = program.link_map->locate(name, *program.mpi_object());
    return inspect_pmi_library(path.empty() && contains(name, "/") ? name : path, environment);
  };
  if (environment.has(intel_pmi_variable)) {
    facts.named = open(cat(environment.get(intel_pmi_variable)));
  } else if (server == PmiServer::pmix) {
    if (PmiLibrary pmix = open("libpmix.so"); pmix.loads()) facts.own.push_back(std::move(pmix));
  }
  facts.spare_pmi1 = find_spare({"libpmi.so.0", "libpmi.so"}, folders, environment);
  if (server == PmiServer::pmi2) {
    facts.spare_pmi2 = find_spare({"libpmi2.so.0", "libpmi2.so"}, folders, environment);
  } else if (server == PmiServer::pmix && facts.own.empty()) {
    facts.spare_pmix = find_spare({"libpmix.so.2", "libpmix.so"}, folders, environment);
  }
}

bool is_pmi_library_name(std::string_view name) {
  return starts_with_any(base_name(name), {"libpmi.", "libpmi2.", "libpmix."});
}

void add_linked(PmiFacts& facts, const LinkMap& map, const Environment& environment) {
  for (const LoadedObject& object : map.objects()) {
    if (is_pmi_library_name(object.name)) {
      facts.own.push_back(inspect_pmi_library(object.path, environment));
    }
  }
}

}  // namespace

PmiServer pmi_server_named(std::string_view mpi_type) {
  if (is_one_of(mpi_type, {"", "none"})) return PmiServer::none;
  if (mpi_type == "pmi2") return PmiServer::pmi2;
  if (mpi_type == "cray_shasta") return PmiServer::cray;
  return mpi_type.starts_with("pmix") ? PmiServer::pmix : PmiServer::other;
}

std::string_view name_of(PmiServer server) {
  constexpr std::array<std::string_view, 5> names{"none", "pmi2", "pmix", "cray_shasta", "other"};
  return names.at(static_cast<size_t>(server));
}

PmiLibrary inspect_pmi_library(const std::string& path, const Environment& environment) {
  PmiLibrary library;
  library.path = path;
  Fd file = open_regular(path);
  if (!file) {
    library.problem = errno == ENOENT ? "does not exist" : "cannot be read: " + error_text(errno);
    return library;
  }
  auto elf = ElfFile::read(std::move(file));
  if (!elf) {
    library.problem = "is not a shared library";
    return library;
  }
  elf->for_each_symbol([&](const ElfFile::Symbol& symbol) {
    if (!symbol.is_defined) return;
    if (symbol.name == "PMI_Init") library.has_pmi1 = true;
    if (symbol.name == "PMI2_Init") library.has_pmi2 = true;
    if (symbol.name == "PMIx_Init") library.has_pmix = true;
    add_module(library, symbol.name);
  });
  const LinkMap map(path, std::move(*elf), environment);
  if (!map.missing().empty())
    library.problem = cat("needs ", map.missing().front(), ", which is missing");
  library.talks_to_srun = library.has_pmi1 && map.find("libslurm") != nullptr;
  library.runs_on_pmix = library.has_pmix || map.find("libpmix.") != nullptr;
  if (library.has_pmix) {
    for (const std::string& name : list_folder(dir_name(real_path(path)) + "/pmix")) {
      add_module(library, name);
    }
  }
  return library;
}

PmiFacts read_pmi(const Program& program, PmiServer server, const OpenMpi& open_mpi,
                  const Strings& folders) {
  PmiFacts facts;
  if (program.mpi_object() == nullptr) return facts;
  const Environment& environment = program.command.environment;
  if (program.mpi->family == MpiFamily::intel) {
    read_intel(facts, program, server, folders);
    return facts;
  }
  add_linked(facts, *program.link_map, environment);
  for (const std::string& component : open_mpi.components_of("pmix")) {
    const std::string path = open_mpi.file_of("pmix", component);
    auto elf = ElfFile::open(path);
    if (elf && std::ranges::any_of(elf->needed(), is_pmi_library_name)) {
      add_linked(facts, LinkMap(path, std::move(*elf), environment), environment);
    }
  }
  return facts;
}

}  // namespace fc
