#include "step/path_test.h"

#include <set>

#include "checks/checks.h"
#include "checks/traits.h"
#include "protocol/live_json.h"

namespace fc {
namespace {

// Long enough for one lost packet to be sent again. A site with a very long Timeout has slow nodes,
// and gets a share of that.
constexpr Seconds path_deadline{3};
constexpr double path_share = 0.05;
constexpr size_t max_targets = 16;

// The paths on which one neighbour's messages have arrived.
struct Arrivals {
  std::set<std::string> small;
  std::set<std::string> large;
  size_t needed = 1;

  bool is_whole() const { return small.size() >= needed && large.size() >= needed; }
};

}  // namespace

PathTest::PathTest(const Examiner& examiner, const Repair& repair, Mailbox& mailbox, uint8_t round)
    : given_(examiner.given()),
      facts_(examiner.facts_with(repair)),
      mailbox_(mailbox),
      round_(round) {}

Result<std::string> PathTest::open_endpoint(Deadline deadline) {
  if (facts_ == nullptr) return Failure{"was not started, since this node's facts are unknown"};
  const Route route = find_route(*facts_);
  ProbePlan plan = plan_probes(*facts_, given_.policy);
  Strings command{given_.helper_path, "connect", cat(given_.index), "tcp",
                  facts_->open_mpi.value_of({"btl_tcp_port_min_v4"}, "0")};
  const bool is_known = route.network != Route::Network::unknown;
  if (is_known && (route.api == Route::Api::ucx || route.api == Route::Api::ofi)) {
    command[3] = route.api == Route::Api::ucx ? "ucx" : "ofi";
    transport_ = route.api == Route::Api::ucx ? "UCX" : "libfabric";
    // By default UCX blocks in connect(), and one dead path would hold up all the others.
    plan.environment.set("UCX_TCP_CONN_NB", "y");
  } else {
    uses_every_address_ = route.api == Route::Api::sockets;
    transport_ = uses_every_address_ || facts_->program.kind == ProgramKind::plain ? "TCP" : "TCP?";
    for (const std::string& name :
         uses_every_address_ ? route.interfaces : connected_interfaces(facts_->node)) {
      const Interface* interface = facts_->node.find_interface(name);
      if (interface != nullptr && own_addresses_.size() < max_targets)
        own_addresses_.push_back(interface->addresses.front());
    }
  }
  auto helper = Child::start(command, plan.environment);
  if (!helper) return helper.failure();
  helper_.emplace(std::move(*helper));
  helper_->write_line(to_json_line(plan.request));
  for (;;) {
    const auto line = helper_->read_line(deadline);
    if (!line) return line.failure();
    if (line->starts_with("failed ")) return Failure{*line};
    if (!line->starts_with("address ")) continue;
    std::string address(after(*line, " "));
    for (const Address& own : own_addresses_) address += cat(' ', own.ip);
    return address;
  }
}

// "NEEDED TARGET...": how many of the targets must be reached, and the targets.
std::string PathTest::targets_for(const std::string& address) const {
  const Strings words = split(address, " \n");
  if (!transport_.starts_with("TCP")) return "1 " + words.front();
  Strings near;
  Strings routed;
  for (size_t i = 1; i < std::min(words.size(), max_targets + 1); ++i) {
    const uint32_t ip = to_number<uint32_t>(words[i]).value_or(0);
    const auto is_near = [&](const Address& own) { return own.same_subnet(ip); };
    // An address that this node has too would only lead back here.
    if (std::ranges::find(own_addresses_, ip, &Address::ip) != own_addresses_.end() &&
        words.size() > 2)
      continue;
    (std::ranges::any_of(own_addresses_, is_near) ? near : routed)
        .push_back(cat(format_ip(ip), ':', words.front()));
  }
  // Open MPI stripes over every pair of interfaces that share a subnet.
  if (uses_every_address_ && !near.empty()) return cat(near.size(), ' ', join(near, " "));
  return cat("1 ", join(near, " "), ' ', join(routed, " "));
}

NodeSet PathTest::trade_addresses(const NodeSet& neighbours, const std::string& address,
                                  Deadline deadline) {
  mailbox_.post(neighbours, {MessageKind::address, round_, 0, address}, false);
  NodeSet heard;
  NodeSet ready;
  mailbox_.wait_until(deadline, [&] {
    for (const Message& message : mailbox_.take(MessageKind::address, round_)) {
      if (!neighbours.contains(message.from) || heard.contains(message.from)) continue;
      heard |= {message.from};
      if (trim(message.payload).empty() || address.empty()) continue;
      ready |= {message.from};
      helper_->write_line("send " + targets_for(message.payload));
    }
    return heard == neighbours || address.empty();
  });
  if (heard != neighbours) transport_.clear();
  return ready;
}

std::optional<Failure> PathTest::listen(const NodeSet& peers, Seconds wait, Summary& summary) {
  std::map<NodeIndex, Arrivals> arrivals;
  for (const NodeIndex peer : peers.nodes()) arrivals[peer] = {};
  const auto read_until = [&](Deadline until, const auto& is_done) -> std::optional<Failure> {
    for (std::string text; !is_done(text);) {
      auto line = helper_->read_line(until);
      if (!line) return line.failure();
      text = std::move(*line);
      // "got FROM PATH NEEDED small|large"
      const Strings words = split(text, " ");
      if (words.size() != 5 || words[0] != "got") continue;
      const auto from = arrivals.find(to_number<NodeIndex>(words[1]).value_or(given_.index));
      if (from == arrivals.end()) continue;
      from->second.needed = to_number<size_t>(words[3]).value_or(1);
      (words[4] == "large" ? from->second.large : from->second.small).insert(words[2]);
    }
    return std::nullopt;
  };
  read_until(from_now(wait), [&](const std::string&) {
    return std::ranges::all_of(arrivals, [](const auto& entry) { return entry.second.is_whole(); });
  });
  // Silence counts against a path only if our own end was sending and listening all along.
  helper_->write_line("alive?");
  if (auto failure =
          read_until(from_now(wait / 2), [](const std::string& text) { return text == "alive"; }))
    return failure;
  for (const auto& [from, got] : arrivals) {
    if (!got.is_whole())
      summary.lost_paths.push_back({from, given_.index, got.small.size() >= got.needed});
  }
  return std::nullopt;
}

Summary PathTest::run(const NodeSet& neighbours, Seconds window) {
  window = std::max(window, Seconds(0));
  Summary summary;
  summary.nodes = {given_.index};
  if (facts_ != nullptr) summary.add_trait(trait::kind, name_of(facts_->program.kind));
  const Deadline ready_by = from_now(window * 0.2);
  const auto address = open_endpoint(ready_by);
  const NodeSet peers = trade_addresses(neighbours, address ? *address : "", ready_by);
  const Seconds wait = std::clamp(path_deadline, window * path_share, window * 0.2);
  const auto failure = address ? listen(peers, wait, summary) : address.failure();
  if (!failure) {
    // Empty if a neighbour was late, and so was never sent to.
    summary.add_trait(trait::paths_tested, transport_);
  } else if (!given_.checks_nothing) {
    summary.add(make_finding("check.not-checked", {"the paths to other nodes were"})
                    .note("the probe helper " + failure->message));
  }
  return summary;
}

}  // namespace fc
