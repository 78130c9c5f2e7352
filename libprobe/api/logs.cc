// The plugin's logs, summed up for an administrator, or told step by step for the help desk.
#include <array>

#include "api/publish.h"
#include "base/json.h"
#include "base/layout.h"
#include "fabricprobe/site.h"
#include "input/input.h"
#include "site/step_log.h"

namespace fabricprobe {

FC_MEMBERS_OF(LoggedStep, time, job, step, user, partition, nodes, mode, outcome, program, findings,
              repairs, seconds)

template <class Visit>
void members(Visit& visit, LogSummary& all) {
  visit("outcomes, by_finding, by_node, by_user, job_steps, first_time, last_time", all.outcomes,
        all.by_finding, all.by_node, all.by_user, all.job_steps, all.first_time, all.last_time);
  visit("damaged_lines, first_damage, newer_lines", all.damaged_lines, all.first_damage,
        all.newer_lines);
}

}  // namespace fabricprobe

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

std::string render_outcomes(const LogTotals& summary) {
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

std::string story_of(const StepRecord& step) {
  std::string text = cat(name_of(step.outcome), ": ", step.program, " on ", step.nodes, ", user ",
                         step.user, ", partition ", step.partition, ", Mode=", step.mode, '\n');
  for (const RecordedFinding& finding : step.findings) {
    text += cat("  ", name_of(finding.level), '[', finding.name, "]: ", finding.message, '\n');
  }
  for (const std::string& repair : step.repairs) text += cat("  repair: ", repair, '\n');
  return text;
}

// A job that runs one step a thousand times has one story.
std::string render_steps(const LogTotals& summary) {
  const std::vector<StepRecord>& steps = summary.steps;
  Strings stories;
  std::map<std::string, size_t> repeats;
  for (const StepRecord& step : steps) ++repeats[stories.emplace_back(story_of(step))];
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

std::string render(const LogTotals& summary, std::optional<uint64_t> job, bool shows_all) {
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

std::optional<Failure> add_log(LogTotals& summary, const std::string& file,
                               std::optional<uint64_t> job) {
  uint64_t lines = 0;
  uint64_t damaged = 0;
  uint64_t sound = 0;
  auto failure = for_each_line(file, [&](std::string_view line, bool is_rest) {
    if (is_rest) return;
    ++lines;
    if (add_log_line(summary, line, job) != LogLine::damaged) {
      sound += trim(line).empty() ? 0U : 1U;
    } else if (++damaged == 1 && summary.first_damage.empty()) {
      summary.first_damage = cat(input_name(file), ':', lines);
    }
  });
  // One torn line may be all that a full disk left of a log.
  if (failure || sound > 0 || damaged < 2) return failure;
  return file_failure(file, "not a log of the plugin: no line is a JSON object that tells a step");
}

Result<LogTotals> read_logs(const Strings& files, std::optional<uint64_t> job) {
  LogTotals totals;
  for (const std::string& file : files) {
    if (const auto failure = add_log(totals, file, job)) return *failure;
  }
  std::ranges::stable_sort(totals.steps, {}, &StepRecord::time);
  return totals;
}

}  // namespace
}  // namespace fc

namespace fabricprobe {

Result<LogSummary> summarise_logs(const std::vector<std::string>& files,
                                  std::optional<uint64_t> job, const Style& style) {
  auto totals = fc::read_logs(files, job);
  if (!totals) return totals.failure();
  totals->text = fc::render(*totals, job, style.verbose);
  fc::JsonReader::fill(fc::json_of(totals->steps), totals->job_steps);
  return LogSummary(std::move(*totals));
}

Result<std::string> report_logs(const LogQuery& query) {
  const auto totals = fc::read_logs(query.files, query.job);
  if (!totals) return totals.failure();
  if (!query.json) return fc::render(*totals, query.job, query.style.verbose);
  fc::Json object = fc::json_of<fc::Json, LogSummary>(*totals);
  for (fc::Json& step : object["job_steps"] = fc::json_of(totals->steps, fc::Unknowns::left_out)) {
    // Every finding in the JSON has these, though the log does not keep them.
    for (fc::Json& finding : step["findings"]) {
      finding.update({{"notes", fc::Json::array()}, {"help", ""}, {"repair", ""}});
    }
  }
  return fc::json_document(std::move(object));
}

std::string to_json(const LogSummary& summary) { return fc::json_document(fc::json_of(summary)); }

}  // namespace fabricprobe
