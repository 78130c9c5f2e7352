#include "facts/facts.h"

#include <arpa/inet.h>
#include <sys/statvfs.h>

#include "facts/stack.h"

namespace fc {
namespace {

void read_programs(Facts& facts, const Policy& policy, Deadline deadline) {
  const Launch& launch = facts.launch;
  if (launch.is_batch || launch.in_container) {
    facts.program.kind = ProgramKind::opaque;
    facts.program.is_container = launch.in_container;
    facts.program.command.environment = launch.environment;
    return;
  }
  auto& programs = facts.other_programs;
  for (const Strings& command : launch.commands) {
    programs.push_back(recognise(command, launch.environment, policy, deadline));
  }
  if (programs.empty()) return;
  const auto most = std::ranges::max_element(programs, {}, &Program::kind);
  facts.program = std::move(*most);
  programs.erase(most);
}

Strings pmi_plugins(const OpenMpi& open_mpi) {
  Strings files;
  for (const std::string& component : open_mpi.components_of("pmix")) {
    if (open_mpi.allows("pmix", component)) files.push_back(open_mpi.file_of("pmix", component));
  }
  return files;
}

std::optional<uint64_t> free_bytes(const char* path) {
  struct statvfs space {};
  // A tmpfs with no size limit shows no blocks at all.
  if (statvfs(path, &space) != 0 || space.f_blocks == 0) return std::nullopt;
  return uint64_t{space.f_bavail} * space.f_frsize;
}

// The table has a heading, and a line for the subnet of each address but the loopback's.
bool may_have_routes(const NodeFacts& node) {
  const Strings lines = split(read_file("/proc/net/route", 64 * kib).text, "\n");
  const auto leads_further = [&](const std::string& line) {
    const Strings words = split(line, " \t");
    const Interface* interface = words.size() > 7 ? node.find_interface(words[0]) : nullptr;
    const auto number = [&](size_t at) {
      return ntohl(to_number<uint32_t>(words[at], 16).value_or(0));
    };
    return interface == nullptr || std::ranges::none_of(interface->addresses, [&](Address own) {
             return own.mask == number(7) && own.same_subnet(number(1));
           });
  };
  return lines.empty() || std::any_of(lines.begin() + 1, lines.end(), leads_further);
}

}  // namespace

Facts read_facts(const Launch& launch, const Policy& policy, Deadline deadline) {
  Facts facts;
  facts.launch = launch;
  read_programs(facts, policy, deadline);
  const bool names_gid =
      std::ranges::any_of(facts.environment().variables(),
                          [](const auto& entry) { return contains(entry.first, "_GID_I"); });
  facts.node = read_node("", {.pkeys = launch.nodes > 1, .gids = names_gid, .counters = false});
  if (facts.is_family(MpiFamily::open_mpi)) facts.open_mpi = read_open_mpi(facts.program);
  if (facts.program.kind != ProgramKind::launcher && !launch.under_mpirun) {
    Strings folders = policy.pmi_library_path;
    for (const std::string& folder : launch.slurm_library_folders) add_once(folders, folder);
    facts.pmi = read_pmi(facts.program, launch.server, pmi_plugins(facts.open_mpi), folders);
  }
  facts.stack = read_stack(facts);
  facts.shm_free = free_bytes("/dev/shm");
  if (facts.is_family(MpiFamily::intel)) facts.may_have_routes = may_have_routes(facts.node);
  return facts;
}

}  // namespace fc
