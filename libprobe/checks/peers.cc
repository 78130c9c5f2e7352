#include "checks/peers.h"

#include "checks/checks.h"
#include "findings/report.h"

namespace fc {
namespace {

constexpr size_t max_sides_shown = 3;

struct Side {
  std::string value;
  NodeSet nodes;
};
// The largest first.
using Sides = std::vector<Side>;

Sides sides_of(const Values& values, const NodeSet& among) {
  Sides sides;
  for (const auto& [value, holders] : values) {
    if (NodeSet nodes = holders & among; !nodes.empty()) sides.push_back({value, std::move(nodes)});
  }
  std::ranges::stable_sort(sides, std::greater{},
                           [](const Side& side) { return side.nodes.size(); });
  return sides;
}

NodeSet all_of(const Sides& sides) {
  NodeSet all;
  for (const Side& side : sides) all |= side.nodes;
  return all;
}

class Comparison {
 public:
  Comparison(const Summary& summary, NodeSet healthy, const Strings& names)
      : summary_(summary), among_(std::move(healthy)), names_(names) {}

  // All nodes must have the same value.
  PlacedFinding* require_same(const std::string& name, FindingId id,
                              const Strings& arguments = {}) {
    const Sides sides = sides_of(summary_.values(name), among_);
    if (sides.size() < 2) return nullptr;
    // Within one node, as with --multi-prog, a node is on both sides.
    const bool is_even = sides[0].nodes.size() == sides[1].nodes.size();
    return report(id, arguments, sides, is_even ? NodeSet{} : all_of(sides) - sides[0].nodes);
  }

  // Each value is a list, and some item must be in all of them.
  void require_shared(const std::string& name, FindingId id) {
    const Sides sides = sides_of(summary_.values(name), among_);
    Values by_item;
    for (const Side& side : sides) {
      for (const std::string& item : split(side.value, ",")) by_item[item] |= side.nodes;
    }
    const Sides items = sides_of(by_item, among_);
    if (items.empty() || items[0].nodes == all_of(sides)) return;
    const bool is_even = std::ranges::any_of(items, [&](const Side& item) {
      return item.nodes.size() == items[0].nodes.size() && item.nodes != items[0].nodes;
    });
    report(id, {}, sides, is_even ? NodeSet{} : all_of(sides) - items[0].nodes);
  }

  // Values start with a number, and only those below the usual one are odd.
  void require_no_less(const std::string& name, FindingId id) {
    const Sides sides = sides_of(summary_.values(name), among_);
    if (sides.size() < 2) return;
    if (sides[0].nodes.size() == sides[1].nodes.size()) {
      report(id, {}, sides, {});
      return;
    }
    NodeSet lower;
    for (const Side& side : sides) {
      if (leading_decimal(side.value) < leading_decimal(sides[0].value)) lower |= side.nodes;
    }
    if (!lower.empty()) report(id, {}, sides, lower);
  }

  Strings traits_under(std::string_view prefix) const {
    Strings found;
    for (const auto& [name, values] : summary_.traits) {
      if (name.starts_with(prefix)) found.push_back(name);
    }
    return found;
  }
  PlacedFindings take() { return std::move(found_); }

 private:
  PlacedFinding* report(FindingId id, const Strings& arguments, const Sides& sides,
                        const NodeSet& odd) {
    PlacedFinding placed{make_finding(id, arguments), odd};
    placed.odd_one_out = true;
    // The odd ones first, then the majority, whatever else there is.
    Sides shown;
    for (size_t i = 1; i < sides.size() && shown.size() + 1 < max_sides_shown; ++i)
      shown.push_back(sides[i]);
    shown.insert(odd.empty() ? shown.begin() : shown.end(), sides[0]);
    for (const Side& side : shown) {
      placed.finding.note(
          cat(side.value, " on ", brief_hosts(side.nodes, names_), cause_of(id, side)));
    }
    if (sides.size() > shown.size())
      placed.finding.note(cat("and ", counted(sides.size() - shown.size(), "other value")));
    // Whatever else differs on these nodes most likely follows from this.
    if (placed.finding.level == Level::error) among_ = odd.empty() ? sides[0].nodes : among_ - odd;
    return &found_.emplace_back(std::move(placed));
  }

  // The ports are what usually decides a provider or a transport.
  std::string cause_of(FindingId id, const Side& side) const {
    if (!is_one_of(id.name(), {"peers.provider", "peers.no-transport", "peers.fewer-ports"}))
      return {};
    const Sides ports = sides_of(summary_.values(trait::adapters), side.nodes);
    return ports.size() == 1 ? cat(" (", ports[0].value, ')') : "";
  }

  const Summary& summary_;
  NodeSet among_;
  const Strings& names_;
  PlacedFindings found_;
};

void offer_common_provider(Finding& finding, const Summary& summary, const Policy& policy) {
  const auto all_are = [&](MpiFamily family) {
    return summary.nodes_with(trait::family, cat(name_of(family))) == summary.nodes;
  };
  finding.probed();
  if (all_are(MpiFamily::open_mpi)) {
    finding.offer({{{"OMPI_MCA_pml", "ob1"}}, false, true});
    return;
  }
  Strings common;
  for (const auto& [provider, holders] : summary.values(trait::offered_provider)) {
    if (holders == summary.nodes && !is_local_provider(provider)) common.push_back(provider);
  }
  // Intel's libfabric may list only its best provider. The trial will show whether all have these.
  for (const std::string provider : {"verbs", "tcp"}) {
    if (!summary.nodes_with(trait::provider, provider).empty()) add_once(common, provider);
  }
  std::ranges::stable_sort(common, {}, [](const std::string& name) {
    return std::pair(is_tcp_provider(name), name != "tcp");
  });
  for (const std::string& provider : common) {
    const Repair repair{select_provider(all_are(MpiFamily::intel), provider), false, true};
    if (!is_tcp_provider(provider) || policy.allows_tcp()) {
      finding.offer(repair);
    } else if (provider == "tcp") {
      finding.advise("run slowly over TCP: " + repair.commands());
    }
  }
}

}  // namespace

PlacedFindings compare_nodes(const Summary& summary, const NodeSet& healthy, const Strings& names,
                             const Policy& policy) {
  const auto is_on = [&](FindingId id) { return !policy.skips(id.name()); };
  // Faulty nodes count here, since the other library is the likely cause of their faults.
  Comparison all(summary, summary.nodes, names);
  if (is_on("peers.mixed-mpi") && all.require_same(trait::family, "peers.mixed-mpi") != nullptr) {
    return all.take();
  }
  Comparison nodes(summary, healthy, names);
  if (is_on("peers.pmi") && !policy.skips("pmi")) {
    if (PlacedFinding* placed = nodes.require_same(trait::pmi_server, "peers.pmi")) {
      placed->finding.offer({{{intel_pmi_variable, std::nullopt}}});
    }
  }
  if (is_on("peers.subnet")) nodes.require_shared(trait::subnets, "peers.subnet");
  if (is_on("peers.pkey")) nodes.require_shared(trait::pkeys, "peers.pkey");
  if (is_on("peers.provider")) {
    if (PlacedFinding* placed = nodes.require_same(trait::provider, "peers.provider")) {
      offer_common_provider(placed->finding, summary, policy);
    }
  }
  nodes.require_shared(trait::ucx_transports, "peers.no-transport");
  // Captures name no MPI library, but any would select differently without an adapter.
  nodes.require_same(trait::has_rdma, "peers.provider");
  for (const std::string& name : nodes.traits_under(trait::active_ports))
    nodes.require_no_less(name, "peers.fewer-ports");
  for (const std::string& name : nodes.traits_under(trait::rate))
    nodes.require_no_less(name, "peers.slow-link");
  // A library that comes with the MPI differs whenever the MPI does, and sorts after it.
  Strings releases = nodes.traits_under(trait::release);
  std::ranges::stable_sort(releases, {}, [](const std::string& name) {
    return name.ends_with("UCX") || name.ends_with("fabric");
  });
  for (const std::string& name : releases) {
    if (nodes.require_same(name, "peers.release", {cat(after(name, trait::release))}) != nullptr)
      break;
  }
  for (const std::string& name : nodes.traits_under(trait::mtu)) {
    nodes.require_same(name, "peers.mtu", {cat(after(name, trait::mtu))});
  }
  return nodes.take();
}

void note_background(PlacedFinding& placed, const Summary& summary) {
  const NodeSet others = summary.nodes - placed.nodes;
  if (placed.nodes.empty() || others.empty()) return;
  for (const auto& [name, values] : summary.traits) {
    if (!name.starts_with(trait::background)) continue;
    const Sides here = sides_of(values, placed.nodes);
    const Sides elsewhere = sides_of(values, others);
    if (here.size() == 1 && !elsewhere.empty() && (values.at(here[0].value) & others).empty()) {
      placed.finding.note(cat("the ", after(name, trait::background), " differs too: ",
                              here[0].value, ", where other nodes have ", elsewhere[0].value));
    }
  }
}

}  // namespace fc
