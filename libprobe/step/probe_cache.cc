#include "step/probe_cache.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "facts/rank.h"
#include "protocol/live_json.h"

namespace fc {
namespace {

void add_node(std::string& key, const NodeFacts& node) {
  for (const Port* port : node.ports()) {
    key += cat(port->name(), name_of(port->state), name_of(port->technology),
               format_decimal(port->rate.value_or(0)), port->lid, port->subnet, port->interface,
               join(port->pkeys, ","), '\n');
  }
  for (const Adapter& adapter : node.adapters) key += adapter.model + adapter.firmware;
  for (const Interface& interface : node.interfaces) {
    key += cat(interface.name, ' ', interface.mtu, ' ', interface.speed,
               interface.has_carrier ? "up" : "");
    for (const Address& address : interface.addresses)
      key += cat(' ', address.ip, '/', address.mask);
  }
  // Only opening a device shows what the step's cgroup allows.
  const std::string folder = "/dev/infiniband/";
  for (const std::string& name : list_folder(folder)) {
    if (!starts_with_any(name, {"uverbs", "rdma_cm"})) continue;
    const Fd device(open((folder + name).c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    key += cat(name, device ? "+" : "-");
  }
}

// A folder's identity changes when a file is added to it, which could shadow a library.
void add_files(std::string& key, const Environment& environment, const std::string& helper_path) {
  Strings paths =
      split(cat(environment.get("LD_LIBRARY_PATH"), ':', environment.get("FI_PROVIDER_PATH")), ":");
  paths.insert(paths.end(),
               {helper_path, "/etc/ld.so.cache", "/etc/libibverbs.d", "/etc/ucx/ucx.conf",
                "/etc/libfabric.conf", "ucx.conf", cat(environment.get("HOME"), "/ucx.conf"),
                cat(environment.get("UCX_CONFIG_DIR"), "/ucx.conf")});
  for (const std::string& path : paths) key += file_identity(path) + '\n';
}

}  // namespace

uint64_t cache_key(const Facts& facts, const ProbePlan& plan, const std::string& helper_path) {
  const ProbeRequest& request = plan.request;
  std::string key = to_json_line(request);
  key += variables_that_matter(plan.environment);
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_AS}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    key += cat(limit.rlim_cur, ' ');
  }
  constexpr uint64_t plenty_of_shm = 64 * mib;
  key += cat(std::min(facts.shm_free.value_or(unlimited), plenty_of_shm), ' ');
  key += file_identity(dir_name(dir_name(request.ucx_library)) + "/etc/ucx/ucx.conf");
  add_node(key, facts.node);
  add_files(key, plan.environment, helper_path);
  return fingerprint(key);
}

std::string make_cache_entry(const LiveFacts& live, uint64_t key) {
  const std::string text = to_json_line(live);
  return cat(key ^ fingerprint(text), ' ', text);
}

std::optional<LiveFacts> open_cache_entry(const std::string& entry, uint64_t key) {
  const std::string_view text = after(entry, " ");
  if (to_number<uint64_t>(before(entry, ' ')) != (key ^ fingerprint(text))) return std::nullopt;
  auto live = parse_live_facts(text);
  const auto is_unchanged = [](const auto& library) {
    return file_identity(library.first) == library.second;
  };
  if (!live || !std::ranges::all_of(live->libraries, is_unchanged)) return std::nullopt;
  return live;
}

}  // namespace fc
