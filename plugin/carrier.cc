#include "carrier.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <unordered_set>

#include "base/host_range.h"
#include "protocol/channel.h"

namespace fc {
namespace {

// Every release exports these, but none declares them in a public header.
template <class Function>
Function* slurm_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// The hosts that were not reached; empty if all were.
std::string forward(const std::string& hosts, std::string address, std::string_view bytes) {
  const auto forward_data =
      slurm_function<int(char**, char*, uint32_t, const char*)>("slurm_forward_data");
  const auto duplicate = slurm_function<char*(const char*)>("slurm_xstrdup");
  const auto release = slurm_function<void(void**)>("slurm_xfree");
  if (forward_data == nullptr || duplicate == nullptr || release == nullptr) return hosts;
  // Slurm replaces this list with the hosts that failed, so it must come from its allocator.
  char* list = duplicate(hosts.c_str());
  const int status =
      forward_data(&list, address.data(), static_cast<uint32_t>(bytes.size()), bytes.data());
  std::string failed;
  if (status != 0) failed = list == nullptr || *list == '\0' ? hosts : list;
  release(reinterpret_cast<void**>(&list));
  return failed;
}

// slurmd writes the uid that it has authenticated, the length, and then the bytes.
std::optional<std::string> read_forwarded(const Fd& connection, uid_t daemon_user) {
  const timeval patience{2, 0};
  setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::array<uint32_t, 2> header{};
  const auto bytes = read_exactly(connection.get(), sizeof header);
  if (!bytes) return std::nullopt;
  memcpy(header.data(), bytes->data(), sizeof header);
  const uid_t sender = ntohl(header[0]);
  const size_t size = ntohl(header[1]);
  if ((sender != 0 && sender != daemon_user) || size > max_message_size) return std::nullopt;
  return read_exactly(connection.get(), size);
}

}  // namespace

// The version in the name makes a node with another one unreachable, rather than deaf.
Carrier::Carrier(const Step& step)
    : address_(cat(step.slurm.spool, "/fabric-check.", protocol_version, '.', step.uid, '.',
                   step.leading_job, '.', step.id)),
      path_(with_node_name(address_, step.node)),
      daemon_user_(step.slurm.slurmd_user) {
  sockaddr_un name{AF_UNIX};
  if (step.nodes < 2 || step.slurm.spool.empty() || path_.size() >= sizeof name.sun_path) return;
  path_.copy(name.sun_path, path_.size());
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // The file takes the socket's mode, so there is no moment at which others could connect.
  fchmod(listener.get(), S_IRUSR | S_IWUSR);
  const auto binds = [&] {
    return bind(listener.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0;
  };
  // A slurmstepd that was killed leaves its file, and a requeued job has the same numbers.
  if (!binds() && (unlink(path_.c_str()) != 0 || !binds())) return;
  listen(listener.get(), SOMAXCONN);
  listener_ = std::move(listener);
}

std::optional<std::string> Carrier::receive() const {
  for (;;) {
    const Fd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection && errno != EINTR && errno != ECONNABORTED) return std::nullopt;
    if (auto bytes = read_forwarded(connection, daemon_user_)) return bytes;
  }
}

NodeSet Carrier::send(const NodeSet& to, const Strings& names, std::string_view bytes) const {
  // A node that can hear no verdict must not be counted as one that will obey it.
  if (!listener_) return to;
  const std::string hosts = to.fold(names);
  const std::string missed = hosts.empty() ? "" : forward(hosts, address_, bytes);
  if (missed.empty()) return {};
  const auto range = HostRange::parse(missed);
  if (!range) return to;
  const Strings listed = range->expand();
  const std::unordered_set<std::string_view> failed_names(listed.begin(), listed.end());
  NodeSet failed;
  for (const NodeIndex node : to.nodes()) {
    if (failed_names.contains(names.at(node))) failed.append({node, node + 1});
  }
  return failed.empty() ? to : failed;
}

void Carrier::close() const {
  if (!listener_) return;
  unlink(path_.c_str());
  shutdown(listener_.get(), SHUT_RDWR);
}

}  // namespace fc
