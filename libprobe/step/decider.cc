#include "step/decider.h"

#include <utility>

#include "findings/report.h"
#include "policy/grade.h"
#include "step/judge.h"

namespace fc {
namespace {

constexpr size_t max_details = 8;

void describe(Verdict& verdict, const Summary& summary, const Strings& names) {
  verdict.details.clear();
  size_t most = 0;
  for (const auto& [text, nodes] : summary.values(trait::description)) {
    if (nodes.size() > most) verdict.description = text;
    most = std::max(most, nodes.size());
    if (verdict.details.size() < max_details)
      verdict.details.push_back(cat(brief_hosts(nodes, names), ": ", text));
  }
  for (const auto& [name, values] : summary.traits) {
    if (!name.starts_with(trait::release) && name != trait::adapters) continue;
    Strings all;
    for (const auto& [value, nodes] : values) all.push_back(value);
    verdict.details.push_back(cat(name.substr(name.find('/') + 1), ": ", join(all, " | ")));
  }
  if (const NodeSet cached = summary.nodes_with(trait::cached); !cached.empty()) {
    verdict.details.push_back("probe results came from the cache on " + brief_hosts(cached, names));
  }
}

}  // namespace

Decider::Decider(Policy policy, const Strings& names, bool has_task_prolog)
    : policy_(std::move(policy)), names_(names), has_task_prolog_(has_task_prolog) {}

Order Decider::hear(const Summary& summary) {
  PlacedFindings found = judge(summary, names_, policy_, has_task_prolog_);
  const bool lost_a_node = stage_ != Stage::first && summary.nodes != verdict_.answered;
  verdict_.answered = summary.nodes;
  if (stage_ == Stage::connect) {
    of_paths_ = std::move(found);
    return conclude();
  }
  if (stage_ != Stage::trial) return hear_first(summary, std::move(found));
  if (lost_a_node) {
    search_->give_up();
  } else {
    hear_trial(summary, std::move(found));
  }
  return continue_search();
}

Order Decider::hear_first(const Summary& summary, PlacedFindings found) {
  const bool acts_on_difference = std::ranges::any_of(found, [](const PlacedFinding& placed) {
    const Finding& finding = placed.finding;
    return finding.id.group() == "peers" &&
           (finding.level == Level::error || !finding.repairs.empty());
  });
  // Nothing is stopped or repaired on cached facts.
  if (stage_ == Stage::first && acts_on_difference && !summary.nodes_with(trait::cached).empty()) {
    stage_ = Stage::fresh;
    return {Order::Kind::trial, {}, summary.nodes};
  }
  describe(verdict_, summary, names_);
  // A step that only waited for nodes to confirm a missing program has nothing to say.
  const Values& kinds = summary.values(trait::kind);
  if (kinds.size() == 1 && kinds.contains("missing")) {
    verdict_.description.clear();
    return {};
  }
  is_shallow_ = !summary.nodes_with(trait::shallow).empty();
  unrepaired_ = std::move(found);
  search_.emplace(unrepaired_, summary.nodes.size() == names_.size());
  stage_ = Stage::trial;
  return continue_search();
}

void Decider::hear_trial(const Summary& summary, PlacedFindings found) {
  search_->learn(found, summary, policy_, std::exchange(is_shallow_, false));
  repaired_ = std::move(found);
  if (search_->proven() && policy_.mode == Mode::fix) describe(verdict_, summary, names_);
}

Order Decider::continue_search() {
  if (const auto trial = search_->next_trial())
    return {Order::Kind::trial, *trial, verdict_.answered};
  const bool repairs = search_->proven() && policy_.mode == Mode::fix;
  if (policy_.depth != Depth::connect || verdict_.answered.size() < 2 || policy_.skips("peers") ||
      (has_error(unrepaired_) && !repairs)) {
    return conclude();
  }
  stage_ = Stage::connect;
  return {Order::Kind::connect, repairs ? *search_->proven() : Repair{}, verdict_.answered};
}

Order Decider::conclude() {
  const bool is_curable = search_->proven() && !has_error(of_paths_);
  const bool repairs = is_curable && policy_.mode == Mode::fix;
  PlacedFindings& findings = verdict_.findings;
  findings = repairs ? repaired_ : search_->annotate(unrepaired_);
  findings.insert(findings.end(), of_paths_.begin(), of_paths_.end());
  const NodeSet silent = NodeSet::first_n(names_.size()) - verdict_.answered;
  if (!silent.empty()) {
    // A setting that fails on every node that was heard is not those nodes' fault.
    for (PlacedFinding& placed : findings) {
      if (placed.finding.id.entry().subject == Subject::environment &&
          placed.nodes == verdict_.answered) {
        placed.nodes = {};
      }
    }
    Finding finding = make_finding("peers.not-compared", {"the setup was"});
    finding.note(
        "no answer came in time: a node is slow or dead, or does not run this version of the "
        "plugin");
    if (grade(finding, policy_)) findings.push_back({finding, silent});
  }
  const bool is_broken = has_error(findings);
  const bool has_warning = std::ranges::any_of(
      findings, [](const PlacedFinding& p) { return p.finding.level == Level::warning; });
  sort_findings(findings);
  verdict_.outcome = has_warning ? Outcome::warned : Outcome::ok;
  if (repairs) {
    const PlacedFindings cured = search_->cured();
    findings.insert(findings.begin(), cured.begin(), cured.end());
    verdict_.outcome = Outcome::fixed;
    verdict_.repair = *search_->proven();
  } else if (is_broken && policy_.mode >= Mode::enforce) {
    verdict_.outcome = Outcome::stopped;
    return {Order::Kind::stop, {}, verdict_.answered};
  } else if (is_curable) {
    verdict_.outcome = Outcome::would_fix;
  } else if (is_broken) {
    verdict_.outcome = Outcome::would_stop;
  }
  return {Order::Kind::go, verdict_.repair, verdict_.answered};
}

}  // namespace fc
