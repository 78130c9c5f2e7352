#include "site/capture.h"

#include "base/json.h"

namespace fc {

constexpr PortState last_value(PortState /*unused*/) { return PortState::active; }
constexpr Technology last_value(Technology /*unused*/) { return Technology::efa; }

template <class Visit>
void members(Visit& visit, Port& port) {
  visit("number", port.number);
  visit("state", port.state);
  visit("problem", port.problem);
  visit("physical_state", port.physical_state);
  visit("link_layer", port.technology);
  visit("rate", port.rate);
  visit("lid", port.lid);
  visit("subnet", port.subnet);
  visit("pkeys", port.pkeys);
  visit("interface", port.interface);
  visit("gid_indexes", port.gid_indexes);
  visit("counters", port.counters);
}

template <class Visit>
void members(Visit& visit, PcieLink& link) {
  visit("lanes", link.lanes);
  visit("speed", link.speed);
}

template <class Visit>
void members(Visit& visit, Adapter& adapter) {
  visit("name", adapter.name);
  visit("model", adapter.model);
  visit("driver", adapter.driver);
  visit("firmware", adapter.firmware);
  visit("numa_node", adapter.numa_node);
  visit("pcie", adapter.pcie);
  visit("best_pcie", adapter.best_pcie);
  visit("ports", adapter.ports);
}

template <class Visit>
void members(Visit& visit, Interface& interface) {
  visit("name", interface.name);
  visit("addresses", interface.addresses);
  visit("mtu", interface.mtu);
  visit("speed", interface.speed);
  visit("has_carrier", interface.has_carrier);
  visit("is_loopback", interface.is_loopback);
  visit("is_ipoib", interface.is_ipoib);
}

template <class Visit>
void members(Visit& visit, NodeFacts& node) {
  visit("name", node.name);
  visit("kernel", node.kernel);
  visit("os", node.os);
  visit("driver_version", node.driver_version);
  visit("network_stack", node.network_stack);
  visit("has_slingshot", node.has_slingshot);
  visit("adapters", node.adapters);
  visit("interfaces", node.interfaces);
}

namespace {

Result<NodeFacts> read_document(const Json& document) {
  const auto format = document.find("format");
  const auto facts = document.find("node");
  if (format == document.end() || !format->is_number_unsigned() || *format == 0) {
    return Failure{"not a capture: it has no format number"};
  }
  if (*format > capture_format) {
    return Failure{cat("its format, ", format->get<uint64_t>(), ", is newer than this release's, ",
                       capture_format, "; use a newer fabric-check")};
  }
  if (facts == document.end() || !facts->contains("adapters")) {
    return Failure{"not a capture: it has no node with a list of adapters"};
  }
  NodeFacts node;
  const std::string problem = JsonReader::fill(*facts, node);
  if (!problem.empty()) return Failure{"a damaged capture: " + problem};
  for (Adapter& adapter : node.adapters) {
    // Each port holds a copy, so an unbounded name would multiply the input's size.
    adapter.name = printable(adapter.name, 64);
    for (Port& port : adapter.ports) port.adapter = adapter.name;
  }
  return node;
}

}  // namespace

std::string write_capture(const NodeFacts& node) {
  return json_text({{"format", capture_format}, {"node", json_of(node)}}, 2) + '\n';
}

Result<NodeFacts> parse_capture(std::string_view text) {
  if (text.size() > max_capture_size) {
    return Failure{"larger than the limit of " + format_size(max_capture_size)};
  }
  if (trim(text).empty()) return Failure{"not a capture: it is empty"};
  try {
    return read_document(Json::parse(text));
  } catch (const Json::parse_error& error) {
    return Failure{error.byte > text.size()
                       ? "not a whole capture: the JSON ends too early"
                       : cat("not a capture: it is not JSON at byte ", error.byte)};
  } catch (const Json::exception&) {
    return Failure{"a damaged capture: a number is out of range"};
  }
}

}  // namespace fc
