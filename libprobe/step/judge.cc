#include "step/judge.h"

#include "checks/peers.h"
#include "findings/report.h"
#include "policy/grade.h"
#include "program/program.h"

namespace fc {
namespace {

bool runs(const Summary& summary, ProgramKind kind) {
  return summary.values(trait::kind).contains(cat(name_of(kind)));
}

// As for one node's findings, but by the kinds of program on all nodes.
Standing standing_of(const Summary& summary, const Policy& policy, bool has_task_prolog) {
  const bool is_mpi = runs(summary, ProgramKind::mpi);
  const bool is_script = runs(summary, ProgramKind::opaque) && !is_mpi;
  const bool is_certain = is_mpi && !has_task_prolog && !runs(summary, ProgramKind::opaque);
  return {is_script && !policy.enforce_scripts ? Level::warning : Level::error,
          is_certain ? Level::error : Level::warning, is_certain, false};
}

bool is_about_files(const Finding& finding) {
  return finding.id.name().starts_with("mpi.missing-");
}

bool may_have_background(const Finding& finding) {
  return is_one_of(finding.id.group(), {"port", "verbs", "ofi", "ucx", "peers"}) &&
         finding.id.entry().subject != Subject::checker;
}

// A library's own error text holds each node's addresses and descriptors.
Strings notes_in_common(const Finding& finding) {
  Strings notes = finding.notes;
  if (!is_one_of(finding.id.name(), {"ucx.no-worker", "ofi.no-endpoint"})) return notes;
  for (std::string& note : notes) std::erase_if(note, is_digit);
  return notes;
}

// Nodes that differ only in the repairs that they can offer have the same fault. The summary's
// order puts their findings side by side.
void add_to(PlacedFindings& findings, const Finding& finding, const NodeSet& nodes) {
  const auto text_of = [](const Finding& one) {
    return std::tuple(one.id, one.level, one.headline, notes_in_common(one), one.help);
  };
  if (findings.empty() || text_of(findings.back().finding) != text_of(finding)) {
    findings.push_back({finding, nodes});
    return;
  }
  findings.back().nodes |= nodes;
  for (const Repair& repair : finding.repairs) add_once(findings.back().finding.repairs, repair);
}

// Ranks beside tasks that are not MPI programs may well be meant to run alone.
void doubt_lone_ranks(PlacedFindings& findings, const Summary& summary) {
  if (!runs(summary, ProgramKind::mpi) ||
      !(runs(summary, ProgramKind::plain) || runs(summary, ProgramKind::opaque)))
    return;
  for (PlacedFinding& placed : findings) {
    if (placed.finding.id != FindingId("pmi.no-server")) continue;
    placed.finding.sure_if(false).grave_if(false);
    // Joining the ranks would make them wait for tasks that never call MPI_Init.
    if (runs(summary, ProgramKind::plain)) placed.finding.repairs.clear();
  }
}

void note_policy_difference(PlacedFindings& findings, const Summary& summary,
                            const Strings& names) {
  const Values& modes = summary.values(trait::mode);
  if (modes.size() < 2) return;
  Strings sides;
  for (const auto& [mode, nodes] : modes)
    sides.push_back(cat("Mode=", mode, " on ", brief_hosts(nodes, names)));
  Finding finding = make_finding("check.policy-differs");
  finding.headline += ": " + printable(join(sides, "; "), 300);
  findings.push_back({finding, {}});
}

}  // namespace

bool has_error(const PlacedFindings& findings) {
  return std::ranges::any_of(
      findings, [](const PlacedFinding& placed) { return placed.finding.level == Level::error; });
}

void sort_findings(PlacedFindings& findings) {
  std::ranges::stable_sort(findings, {}, [](const PlacedFinding& placed) {
    return std::tuple(-static_cast<int>(placed.finding.level), placed.finding.id,
                      -static_cast<int64_t>(placed.nodes.size()));
  });
}

PlacedFindings judge(const Summary& summary, const Strings& names, const Policy& policy,
                     bool has_task_prolog) {
  // A program that no node has is Slurm's to report, or lies in a container that comes later.
  if (summary.values(trait::kind).size() == 1 && runs(summary, ProgramKind::missing)) return {};

  PlacedFindings findings;
  NodeSet healthy = summary.nodes;
  for (const auto& [finding, nodes] : summary.findings) {
    add_to(findings, finding, nodes);
    const bool is_faulty =
        finding.level == Level::error || finding.id.entry().subject == Subject::hardware;
    if (is_faulty || is_about_files(finding)) healthy = healthy - nodes;
  }
  doubt_lone_ranks(findings, summary);

  PlacedFindings differences = compare_nodes(summary, healthy, names, policy);
  if (!has_error(differences)) check_addresses(summary, names, differences);
  if (!has_error(differences)) check_networks(summary, names, differences);
  check_paths(summary, names, differences);
  const Standing standing = standing_of(summary, policy, has_task_prolog);
  for (PlacedFinding& placed : differences) {
    if (grade(placed.finding, policy, standing)) findings.push_back(std::move(placed));
  }
  // No one --mpi suits two families.
  if (std::ranges::any_of(findings, [](const PlacedFinding& placed) {
        return placed.finding.id == FindingId("peers.mixed-mpi") &&
               placed.finding.level == Level::error;
      })) {
    std::erase_if(findings, [](const PlacedFinding& p) { return p.finding.id.group() == "pmi"; });
  }
  // How slowly a job would run is beside the point while its nodes cannot talk at all.
  if (has_error(findings)) {
    std::erase_if(findings, [](const PlacedFinding& placed) {
      return placed.finding.id == FindingId("net.silent-tcp") &&
             placed.finding.level != Level::error;
    });
  }
  for (PlacedFinding& placed : findings) {
    if (may_have_background(placed.finding)) note_background(placed, summary);
  }
  note_policy_difference(findings, summary, names);
  sort_findings(findings);
  return findings;
}

}  // namespace fc
