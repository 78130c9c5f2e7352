#include "policy/grade.h"

namespace fc {
namespace {

bool is_pmi_fill(const Finding& finding, const Repair& repair) {
  return finding.id == FindingId("pmi.no-server") && !repair.variables.contains("I_MPI_PMI");
}

}  // namespace

bool grade(Finding& finding, const Policy& policy, const Standing& standing) {
  const FindingId id = finding.id;
  if (policy.skips(id.name()) || policy.skips(id.group())) return false;
  // A name is more precise than a group, so it is applied last.
  for (const std::string_view key : {id.group(), id.name()}) {
    if (has(policy.error, key) && (finding.level != Level::note || key == id.name())) {
      finding.level = Level::error;
    }
    if (has(policy.warn, key)) finding.level = std::min(finding.level, Level::warning);
  }
  const Subject subject = id.entry().subject;
  std::optional<Level> highest =
      subject == Subject::environment ? standing.environment : standing.node;
  if (subject == Subject::checker) highest = Level::warning;
  if (!highest) return false;
  if (finding.basis == Basis::guessed || finding.is_harmless) highest = Level::warning;
  finding.level = std::min(finding.level, *highest);
  std::erase_if(finding.repairs, [&](const Repair& repair) {
    return !repair.variables.empty() && !standing.repairs_variables &&
           !(standing.fills_pmi_library && is_pmi_fill(finding, repair));
  });
  return true;
}

void grade_all(Findings& findings, const Policy& policy, const Standing& standing) {
  Findings kept;
  for (Finding& finding : findings) {
    if (grade(finding, policy, standing)) kept.push_back(std::move(finding));
  }
  findings = std::move(kept);
}

}  // namespace fc
