#include "node/node.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/utsname.h>

#include <array>
#include <memory>

#include "base/file.h"

namespace fc {
namespace {

uint32_t ip_of(const sockaddr* address) {
  return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
}

Interface read_interface(const std::string& root, const std::string& name, uint32_t flags) {
  // An alias such as eth0:1 has the attributes of eth0.
  const std::string folder = cat(root, "/sys/class/net/", before(name, ':'), '/');
  Interface interface;
  interface.name = printable(name, IFNAMSIZ);
  interface.is_loopback = (flags & IFF_LOOPBACK) != 0;
  interface.has_carrier = (flags & IFF_RUNNING) != 0;
  if (interface.is_loopback) return interface;
  interface.mtu = to_number<uint32_t>(read_attribute(folder + "mtu")).value_or(0);
  interface.speed = to_number<uint32_t>(read_attribute(folder + "speed")).value_or(0);
  interface.is_ipoib = read_attribute(folder + "type") == "32";
  return interface;
}

std::vector<Interface> read_live_interfaces() {
  std::vector<Interface> interfaces;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return interfaces;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if ((entry->ifa_flags & IFF_UP) == 0) continue;
    auto known = std::ranges::find(interfaces, entry->ifa_name, &Interface::name);
    if (known == interfaces.end()) {
      known = interfaces.insert(known, read_interface("", entry->ifa_name, entry->ifa_flags));
    }
    if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET) {
      known->addresses.push_back({ip_of(entry->ifa_addr), ip_of(entry->ifa_netmask)});
    }
  }
  return interfaces;
}

std::vector<Interface> read_saved_interfaces(const std::string& root) {
  std::vector<Interface> interfaces;
  const std::string folder = root + "/sys/class/net/";
  for (const std::string& name : list_folder(folder)) {
    const std::string text = read_attribute(cat(folder, name, "/flags"));
    const uint32_t flags = to_number<uint32_t>(after(text, "0x"), 16).value_or(0);
    if ((flags & IFF_UP) != 0) interfaces.push_back(read_interface(root, name, flags));
  }
  return interfaces;
}

std::string read_os(const std::string& root) {
  const std::string text = read_file(root + "/etc/os-release", 64 * kib).text;
  return printable(before(after(text, "PRETTY_NAME=\""), '"'), 80);
}

}  // namespace

std::string format_ip(uint32_t ip) {
  const in_addr address{htonl(ip)};
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &address, text.data(), text.size());
}

std::optional<Address> parse_subnet(std::string_view text) {
  in_addr address{};
  const auto bits = to_number<uint32_t>(after(text, "/"));
  if (!bits || *bits > 32 || inet_pton(AF_INET, cat(before(text, '/')).c_str(), &address) != 1) {
    return std::nullopt;
  }
  return Address{ntohl(address.s_addr), static_cast<uint32_t>(UINT64_MAX << (32 - *bits))};
}

std::vector<const Port*> NodeFacts::ports() const {
  std::vector<const Port*> all;
  for (const Adapter& adapter : adapters) {
    for (const Port& port : adapter.ports) all.push_back(&port);
  }
  return all;
}

std::vector<const Port*> NodeFacts::active_ports() const {
  std::vector<const Port*> active = ports();
  std::erase_if(active, [](const Port* port) { return !port->is_active(); });
  return active;
}

const Interface* NodeFacts::find_interface(std::string_view interface) const {
  const auto found = std::ranges::find(interfaces, interface, &Interface::name);
  return found == interfaces.end() ? nullptr : &*found;
}

const Adapter* NodeFacts::find_adapter(std::string_view adapter) const {
  const auto found = std::ranges::find(adapters, adapter, &Adapter::name);
  return found == adapters.end() ? nullptr : &*found;
}

NodeFacts read_node(const std::string& root, PortDetail detail) {
  NodeFacts node;
  node.adapters = read_adapters(root, detail);
  node.has_slingshot = !list_folder(root + "/sys/class/cxi").empty();
  node.os = read_os(root);
  if (!node.adapters.empty() && !node.adapters.front().driver.empty()) {
    node.driver_version =
        read_attribute(cat(root, "/sys/module/", node.adapters.front().driver, "/version"));
  }
  if (!root.empty()) {
    node.name = printable(base_name(real_path(root)), 64);
    node.kernel = read_attribute(root + "/proc/sys/kernel/osrelease");
    node.interfaces = read_saved_interfaces(root);
    return node;
  }
  utsname system{};
  uname(&system);
  node.name = before(system.nodename, '.');
  node.kernel = system.release;
  node.network_stack =
      read_attribute("/proc/sys/kernel/random/boot_id") + read_link("/proc/self/ns/net");
  node.interfaces = read_live_interfaces();
  return node;
}

bool has_technology(const std::vector<const Port*>& ports, Technology technology) {
  return std::ranges::find(ports, technology, &Port::technology) != ports.end();
}

std::string port_names(const std::vector<const Port*>& ports) {
  Strings names;
  for (const Port* port : ports) names.push_back(port->name());
  return join(names, ", ");
}

std::string describe_ports(const NodeFacts& node) {
  Strings states;
  for (const Port* port : node.ports()) {
    states.push_back(cat(port->name(), " is ", name_of(port->state)));
  }
  return states.empty() ? "no RDMA adapter" : join(states, ", ");
}

}  // namespace fc
