#include "agent/announce.h"

#include <unistd.h>

#include "base/file.h"

namespace fc {
namespace {

// A job hears each warning once. Stops and repairs are always told.
PlacedFindings news_in(const Verdict& verdict, const Announcer& from) {
  PlacedFindings findings = verdict.findings;
  if (findings.empty() || verdict.outcome == Outcome::stopped || from.step.policy.verbose) {
    return findings;
  }
  const auto key_of = [&](const PlacedFinding& placed) {
    return fingerprint(cat(from.step.job, ' ', from.step.restarts, placed.finding.id.name(),
                           headline_of(placed, from.names)));
  };
  std::vector<uint64_t> keys;
  for (const PlacedFinding& placed : findings) {
    if (!placed.fixed) keys.push_back(key_of(placed));
  }
  if (!keys.empty()) keys = from.relay.first_time(keys);
  std::erase_if(findings, [&](const PlacedFinding& placed) {
    return !placed.fixed && !has(keys, key_of(placed));
  });
  return findings;
}

}  // namespace

void Announcer::operator()(const Verdict& verdict) const {
  const Policy& policy = step.policy;
  // A batch script's steps will each be checked, so it speaks only of what it has changed.
  if (step.is_batch && verdict.outcome != Outcome::fixed) return;
  if (policy.mode >= Mode::warn) {
    const ReportStyle style{false, policy.verbose, policy.mode == Mode::warn,
                            policy.mode == Mode::fix ? "" : "pass --fabric-check=fix"};
    const Verdict news{verdict.outcome, news_in(verdict, *this), {}, verdict.summary};
    write_all(STDERR_FILENO, render_verdict(news, names, style,
                                            {policy.asked_by_name,
                                             cat("step ", step.name, " stopped before launch")}));
  }
  LogEntry entry = log_entry_of(verdict, names);
  entry.record.program = program.substr(0, StepRecord::max_text);
  entry.record.seconds = Seconds(Clock::now() - started).count();
  relay.log(entry);
  if (verdict.outcome != Outcome::stopped) return;
  std::vector<FindingId> errors;
  for (const PlacedFinding& placed : verdict.findings) {
    if (placed.finding.level == Level::error) add_once(errors, placed.finding.id);
  }
  relay.record_stop(errors, from_now(Seconds(std::min(2.0, policy.timeout / 10))));
  // Otherwise the step lasts until this node's tasks exit, and the others can be told meanwhile.
  if (step.kills_on_bad_exit) relay.wait_for_answers();
}

void Announcer::see_through(const Conclusion& conclusion) const {
  if (conclusion.stop) relay.wait_for_answers();
  if (conclusion.untold.empty()) return;
  write_all(STDERR_FILENO,
            cat("fabric-check: step ", step.name, " is killed: it cannot work as it is, and ",
                brief_hosts(conclusion.untold, names), " could not be told to ",
                conclusion.stop ? "stop" : "make the repair", '\n'));
  relay.kill_step();
}

}  // namespace fc
