#include "step/captures.h"

#include "checks/traits.h"
#include "node/port.h"
#include "policy/grade.h"
#include "step/judge.h"

namespace fc {
namespace {

Summary summarise_capture(NodeIndex index, const NodeFacts& node, const Policy& policy) {
  Summary summary;
  summary.nodes = {index};
  Findings findings = policy.promises_rdma() ? check_ports(node, policy) : Findings{};
  std::ranges::move(check_pcie(node), std::back_inserter(findings));
  grade_all(findings, policy);
  for (const Finding& finding : findings) summary.add(finding);
  // Whoever compares nodes wants to know whether they could share a job on their fabric.
  summary.add_trait(trait::kind, "mpi");
  add_hardware_traits(summary, node, policy, policy.fabric != Fabric::tcp);
  Strings interfaces;
  for (const Interface& interface : node.interfaces) interfaces.push_back(interface.name);
  add_mtu_traits(summary, node, interfaces);
  if (policy.fabric != Fabric::tcp)
    summary.add_trait(trait::has_rdma, node.active_ports().empty() ? "no RDMA" : "RDMA");
  return summary;
}

}  // namespace

PlacedFindings compare_captures(const std::vector<NodeFacts>& nodes,
                                const std::function<Policy(const std::string&)>& policy_of) {
  if (nodes.empty()) return {};
  Summary all;
  Strings names;
  for (const NodeFacts& node : nodes) {
    all.merge(summarise_capture(static_cast<NodeIndex>(names.size()), node, policy_of(node.name)));
    names.push_back(node.name);
  }
  return judge(all, names, policy_of(names.front()), false);
}

}  // namespace fc
