#include "site/step_log.h"

#include <set>

#include "base/host_range.h"
#include "base/json.h"

namespace fc {
namespace {

constexpr size_t max_job_steps = 10'000;
// Any user can write to syslog, so one short line must not cost much time or memory.
constexpr size_t max_blamed_nodes = 100'000;
constexpr size_t max_rows = 200'000;
constexpr size_t max_name = 64;

// "Dec 25 12:00:00", "2026-12-25T12:00:00", "<30>" or one of journalctl's "-- " remarks.
bool has_syslog_prefix(std::string_view line) {
  const auto is_at = [&](size_t at, char c) { return at < line.size() && line[at] == c; };
  return (is_at(3, ' ') && is_at(9, ':')) || (is_at(4, '-') && is_at(7, '-')) ||
         starts_with_any(line, {"<", "-- "});
}

void count(std::map<std::string, fabricprobe::Tally>& table, const std::set<std::string>& names,
           std::string_view outcome) {
  for (const std::string& name : names) {
    if (table.size() < max_rows || table.contains(name)) ++table[name][cat(outcome)];
  }
}

// The plugin cuts a long host range short with "...". This keeps the names that are whole.
std::string whole_part(std::string_view range) {
  if (!range.ends_with("...")) return std::string(range);
  range = range.substr(0, contains(range, ",") ? range.rfind(',') : 0);
  const bool is_open = std::ranges::count(range, '[') > std::ranges::count(range, ']');
  return cat(range, is_open ? "]" : "");
}

// A job's own mistake shows on all of its nodes, and would bury the nodes that are at fault.
bool blames_its_nodes(const RecordedFinding& finding, const StepRecord& step) {
  const auto id = FindingId::named(finding.name);
  return finding.nodes != step.nodes || !id || id->entry().subject != Subject::environment;
}

void count_findings(LogTotals& summary, const StepRecord& step) {
  std::set<std::string> names;
  std::set<std::string> nodes;
  size_t room = max_blamed_nodes;
  for (const RecordedFinding& finding : step.findings) {
    names.insert(printable(finding.name, max_name));
    const auto range = HostRange::parse(whole_part(finding.nodes));
    if (!blames_its_nodes(finding, step) || !range || range->size() > room) continue;
    room -= range->size();
    for (const std::string& node : range->expand()) nodes.insert(printable(node, max_name));
  }
  count(summary.by_finding, names, name_of(step.outcome));
  count(summary.by_node, nodes, name_of(step.outcome));
  count(summary.by_user, {printable(step.user, max_name)}, name_of(step.outcome));
}

LogLine parse_log_line(std::string_view line, StepRecord& step) {
  line = trim(line);
  const std::string_view object = line.substr(std::min(line.find('{'), line.size()));
  const bool looks_ours = contains(object, "\"format\":") || contains(object, "\"findings\":");
  if (line.empty() || (has_syslog_prefix(line) && !looks_ours)) return LogLine::foreign;

  const Json json = Json::parse(object, nullptr, false);
  const auto format = json.find("format");
  if (format == json.end() || !format->is_number_unsigned()) return LogLine::damaged;
  if (*format > log_format) return LogLine::newer;
  const bool fits = JsonReader::fill(json, step).empty();
  if (step.user.empty() && step.uid) step.user = cat(*step.uid);
  return fits && json.contains("job") && json.contains("outcome") ? LogLine::step
                                                                  : LogLine::damaged;
}

}  // namespace

LogLine add_log_line(LogTotals& totals, std::string_view line, std::optional<uint64_t> job) {
  StepRecord step;
  const LogLine kind = parse_log_line(line, step);
  if (kind == LogLine::damaged) ++totals.damaged_lines;
  if (kind == LogLine::newer) ++totals.newer_lines;
  if (kind != LogLine::step || (job && step.job != *job)) return kind;

  ++totals.outcomes[cat(name_of(step.outcome))];
  // Times are in UTC and of one width, so they sort as text.
  if (totals.first_time.empty() || (!step.time.empty() && step.time < totals.first_time)) {
    totals.first_time = step.time;
  }
  totals.last_time = std::max(totals.last_time, step.time);
  if (!step.findings.empty()) count_findings(totals, step);
  if (job && totals.steps.size() < max_job_steps) totals.steps.push_back(std::move(step));
  return kind;
}

}  // namespace fc
