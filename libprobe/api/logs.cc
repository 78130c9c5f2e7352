// The plugin's logs, summed up for an administrator, or told step by step for the help desk.
#include <array>

#include "api/publish.h"
#include "base/layout.h"
#include "fabricprobe/site.h"
#include "input/input.h"
#include "site/step_log.h"

namespace fc {
namespace {

using fabricprobe::Tally;

constexpr size_t max_rows_shown = 15;
constexpr std::array gravest_first{"stopped", "would-stop", "fixed", "would-fix", "warned", "ok"};

uint64_t count_of(const Tally& tally, const char* outcome) {
  const auto found = tally.find(outcome);
  return found == tally.end() ? 0 : found->second;
}

uint64_t total_of(const Tally& tally) {
  uint64_t total = 0;
  for (const auto& [outcome, count] : tally) total += count;
  return total;
}

std::string render_outcomes(const LogSummary& summary) {
  Strings parts;
  for (const char* outcome : gravest_first) {
    if (const uint64_t count = count_of(summary.outcomes, outcome)) {
      parts.push_back(cat(count, ' ', outcome));
    }
  }
  std::string text = counted(total_of(summary.outcomes), "step");
  if (!summary.first_time.empty())
    text += cat(" from ", summary.first_time, " to ", summary.last_time);
  text += cat(": ", join(parts, ", "), '\n');
  const uint64_t stops = count_of(summary.outcomes, "would-stop");
  const uint64_t repairs = count_of(summary.outcomes, "would-fix");
  if (stops + repairs == 0) return text;
  return cat(text, "Of those that ran unchanged, Mode=fix would have stopped ", stops,
             " and repaired ", repairs, ".\n");
}

// The rows with most stops come first, then those with most repairs.
std::string render_tallies(const char* title, const std::map<std::string, Tally>& tallies,
                           bool shows_all) {
  if (tallies.empty()) return {};
  std::vector<std::pair<std::array<uint64_t, 3>, Strings>> ranked;
  for (const auto& [name, tally] : tallies) {
    Strings row{name};
    for (const char* outcome : gravest_first) row.push_back(cat(count_of(tally, outcome)));
    const std::array rank{count_of(tally, "stopped") + count_of(tally, "would-stop"),
                          count_of(tally, "fixed") + count_of(tally, "would-fix"), total_of(tally)};
    ranked.emplace_back(rank, std::move(row));
  }
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.first > b.first; });
  const size_t shown = shows_all ? ranked.size() : std::min(ranked.size(), max_rows_shown);
  std::vector<Strings> rows{{title, "STOPPED", "WOULD-STOP", "FIXED", "WOULD-FIX", "WARNED", "OK"}};
  for (size_t i = 0; i < shown; ++i) rows.push_back(std::move(ranked[i].second));
  std::string text = '\n' + render_table(rows);
  if (shown == ranked.size()) return text;
  return cat(text, "and ", ranked.size() - shown, " more; --verbose shows all\n");
}

std::string story_of(const LoggedStep& step) {
  std::string text = cat(step.outcome, ": ", step.program, " on ", step.nodes, ", user ", step.user,
                         ", partition ", step.partition, ", Mode=", step.mode, '\n');
  for (const fabricprobe::Finding& finding : step.findings) {
    text += cat("  ", name_of(finding.level), '[', finding.name, "]: ", finding.message, '\n');
  }
  for (const std::string& repair : step.repairs) text += cat("  repair: ", repair, '\n');
  return text;
}

// A job that runs one step a thousand times has one story.
std::string render_steps(const LogSummary& summary) {
  const std::vector<LoggedStep>& steps = summary.job_steps;
  Strings stories;
  std::map<std::string, size_t> repeats;
  for (const LoggedStep& step : steps) ++repeats[stories.emplace_back(story_of(step))];
  std::string text;
  for (size_t i = 0; i < steps.size(); ++i) {
    const size_t count = std::exchange(repeats[stories[i]], 0);
    if (count == 0) continue;
    text += cat('\n', steps[i].time, " step ", steps[i].job, '.', steps[i].step, ' ', stories[i]);
    if (count > 1) text += cat("  and ", counted(count - 1, "more step"), " like it\n");
  }
  if (steps.size() == total_of(summary.outcomes)) return text;
  return cat(text, "\nOnly the first ", steps.size(), " steps that were read are shown.\n");
}

std::string render(const LogSummary& summary, std::optional<uint64_t> job, bool shows_all) {
  std::string text;
  if (summary.outcomes.empty()) {
    text = job ? cat("These logs hold no checked step of job ", *job,
                     ". A step is logged on its first node.\n")
               : "These logs hold no checked step.\n";
  } else if (job) {
    text = render_outcomes(summary) + render_steps(summary);
  } else {
    text = cat(render_outcomes(summary), render_tallies("FINDING", summary.by_finding, shows_all),
               render_tallies("NODE", summary.by_node, shows_all),
               render_tallies("USER", summary.by_user, shows_all));
  }
  if (summary.damaged_lines > 0) {
    text += cat("\nPassed over ", counted(summary.damaged_lines, "damaged line"), ", the first at ",
                summary.first_damage, ".\n");
  }
  if (summary.newer_lines > 0) {
    text += cat("\nPassed over ", counted(summary.newer_lines, "line"),
                " in a newer format; use a newer fabric-check.\n");
  }
  return text;
}

std::optional<Failure> add_log(LogSummary& summary, const std::string& file,
                               std::optional<uint64_t> job) {
  uint64_t lines = 0;
  uint64_t damaged = 0;
  uint64_t sound = 0;
  auto failure = for_each_line(file, [&](std::string_view line, bool is_rest) {
    if (is_rest) return;
    ++lines;
    if (add_log_line(summary, line, job) != LogLine::Kind::damaged) {
      sound += trim(line).empty() ? 0U : 1U;
    } else if (++damaged == 1 && summary.first_damage.empty()) {
      summary.first_damage = cat(input_name(file), ':', lines);
    }
  });
  // One torn line may be all that a full disk left of a log.
  if (failure || sound > 0 || damaged < 2) return failure;
  return file_failure(file, "not a log of the plugin: no line is a JSON object that tells a step");
}

}  // namespace
}  // namespace fc

namespace fabricprobe {

Result<LogSummary> summarise_logs(const std::vector<std::string>& files,
                                  std::optional<uint64_t> job, const Style& style) {
  LogSummary summary;
  for (const std::string& file : files) {
    if (const auto failure = fc::add_log(summary, file, job)) return *failure;
  }
  std::ranges::stable_sort(summary.job_steps, {}, &LoggedStep::time);
  summary.text = fc::render(summary, job, style.verbose);
  return summary;
}

}  // namespace fabricprobe
