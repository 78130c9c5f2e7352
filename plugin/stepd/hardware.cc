#include "plugin/stepd/controller.h"

#include "base/deadline.h"
#include "node/port.h"
#include "policy/grade.h"

namespace fc {
namespace {

constexpr size_t max_faulty = 128;
constexpr size_t max_reason = 120;

}  // namespace

void HardwareSurvey::merge(const HardwareSurvey& other) {
  if (other.partition != partition) return;
  healthy |= other.healthy;
  has_more_faulty = has_more_faulty || other.has_more_faulty;
  for (const auto& entry : other.faulty) {
    if (faulty.size() < max_faulty) faulty.insert(entry);
    has_more_faulty = has_more_faulty || !faulty.contains(entry.first);
  }
}

HardwareSurvey survey_hardware(const Step& step) {
  const Policy& policy = step.site_policy;
  HardwareSurvey survey{step.partition};
  if (!(policy.drain || policy.requeue) || policy.mode < Mode::enforce) {
    return survey;
  }
  auto findings = result_before(from_now(Seconds(policy.timeout / 10)),
                                [policy] { return check_node_health(read_node("", {}), policy); });
  if (!findings) return survey;
  grade_all(*findings, policy);
  for (const Finding& finding : *findings) {
    if (finding.level != Level::error || finding.id.entry().subject != Subject::hardware) continue;
    survey.faulty[step.node] =
        printable(cat(finding.id.name(), ": ", finding.headline), max_reason);
    return survey;
  }
  const Strings names = names_in(step.node_list);
  survey.healthy = {static_cast<NodeIndex>(std::ranges::find(names, step.node) - names.begin())};
  return survey;
}

}  // namespace fc
