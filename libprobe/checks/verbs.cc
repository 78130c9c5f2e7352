// The verbs group: can the user open the adapters that the kernel shows as active?
#include "checks/checks.h"

namespace fc {
namespace {

Finding fault_of(const VerbsDevice& device) {
  FindingId id = "verbs.no-resources";
  if (device.stage == VerbsDevice::Stage::unlisted) id = "verbs.no-device";
  if (device.stage == VerbsDevice::Stage::listed) id = "verbs.no-access";
  Finding finding = make_finding(id, {device.adapter}).note(device.error);
  finding.probed();
  return finding;
}

Findings faults_of(const VerbsAnswer& verbs) {
  Findings faults;
  for (const VerbsDevice& device : verbs.devices) {
    if (device.stage != VerbsDevice::Stage::usable) faults.push_back(fault_of(device));
  }
  return faults;
}

}  // namespace

std::string why_adapters_fail(const Facts& facts) {
  if (facts.node.active_ports().empty()) return "on this node: " + describe_ports(facts.node);
  if (!facts.live.verbs) return {};
  const Findings faults = faults_of(*facts.live.verbs);
  if (faults.empty() || faults.size() < facts.live.verbs->devices.size()) return {};
  return cat(faults.front().headline, ": ", join(faults.front().notes, "; "));
}

void check_verbs(const Evidence& evidence, Findings& out) {
  const auto& verbs = evidence.facts.live.verbs;
  if (!verbs || !evidence.facts.spans_nodes() || !evidence.rdma_is_needed()) return;
  Findings faults = faults_of(*verbs);
  // Without Devices any one adapter will do, and a library that found one has proved the point.
  if (evidence.policy.devices.empty()) {
    if (faults.size() < verbs->devices.size() || evidence.route.is_rdma()) return;
    faults.resize(std::min<size_t>(faults.size(), 1));
  }
  for (Finding& fault : faults) {
    if (evidence.route.is_tcp()) fault.note("the job would silently use TCP");
    if (uses_ucx(evidence.facts, evidence.route) && !evidence.route.is_rdma()) {
      fault.note("the job's UCX cannot see the adapter either");
    }
    out.push_back(std::move(fault));
  }
}

}  // namespace fc
