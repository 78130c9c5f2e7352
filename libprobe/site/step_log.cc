#include "site/step_log.h"

#include <set>

#include "base/host_range.h"
#include "base/json.h"
#include "protocol/record.h"

namespace fabricprobe {

template <class Visit>
void members(Visit& visit, Finding& finding) {
  fc::Level level = fc::Level::note;
  visit("name", finding.name);
  visit("level", level);
  visit("nodes", finding.nodes);
  visit("message", finding.message);
  finding.level = static_cast<Level>(level);
}

template <class Visit>
void members(Visit& visit, LoggedStep& step) {
  std::optional<uint64_t> uid;
  visit("time", step.time);
  visit("job", step.job);
  visit("step", step.step);
  visit("user", step.user);
  visit("uid", uid);
  visit("partition", step.partition);
  visit("nodes", step.nodes);
  visit("mode", step.mode);
  visit("outcome", step.outcome);
  visit("program", step.program);
  visit("findings", step.findings);
  visit("repairs", step.repairs);
  visit("seconds", step.seconds);
  if (step.user.empty() && uid) step.user = fc::cat(*uid);
}

}  // namespace fabricprobe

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
           const std::string& outcome) {
  for (const std::string& name : names) {
    if (table.size() < max_rows || table.contains(name)) ++table[name][outcome];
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
bool blames_its_nodes(const fabricprobe::Finding& finding, const LoggedStep& step) {
  const auto id = FindingId::named(finding.name);
  return finding.nodes != step.nodes || !id || id->entry().subject != Subject::environment;
}

void count_findings(LogSummary& summary, const LoggedStep& step) {
  std::set<std::string> names;
  std::set<std::string> nodes;
  size_t room = max_blamed_nodes;
  for (const fabricprobe::Finding& finding : step.findings) {
    names.insert(printable(finding.name, max_name));
    const auto range = HostRange::parse(whole_part(finding.nodes));
    if (!blames_its_nodes(finding, step) || !range || range->size() > room) continue;
    room -= range->size();
    for (const std::string& node : range->expand()) nodes.insert(printable(node, max_name));
  }
  count(summary.by_finding, names, step.outcome);
  count(summary.by_node, nodes, step.outcome);
  count(summary.by_user, {printable(step.user, max_name)}, step.outcome);
}

}  // namespace

LogLine parse_log_line(std::string_view line) {
  using Kind = LogLine::Kind;
  line = trim(line);
  const std::string_view object = line.substr(std::min(line.find('{'), line.size()));
  const bool looks_ours = contains(object, "\"format\":") || contains(object, "\"findings\":");
  if (line.empty() || (has_syslog_prefix(line) && !looks_ours)) return {Kind::foreign};

  const Json json = Json::parse(object, nullptr, false);
  const auto format = json.find("format");
  if (format == json.end() || !format->is_number_unsigned()) return {Kind::damaged};
  if (*format > log_format) return {Kind::newer};
  LoggedStep step;
  const bool is_whole =
      JsonReader::fill(json, step).empty() && json.contains("job") &&
      is_one_of(step.outcome, {"ok", "warned", "fixed", "stopped", "would-fix", "would-stop"});
  return is_whole ? LogLine{Kind::step, std::move(step)} : LogLine{Kind::damaged};
}

LogLine::Kind add_log_line(LogSummary& summary, std::string_view line,
                           std::optional<uint64_t> job) {
  auto [kind, step] = parse_log_line(line);
  if (kind == LogLine::Kind::damaged) ++summary.damaged_lines;
  if (kind == LogLine::Kind::newer) ++summary.newer_lines;
  if (kind != LogLine::Kind::step || (job && step.job != *job)) return kind;

  ++summary.outcomes[step.outcome];
  // Times are in UTC and of one width, so they sort as text.
  if (summary.first_time.empty() || (!step.time.empty() && step.time < summary.first_time)) {
    summary.first_time = step.time;
  }
  summary.last_time = std::max(summary.last_time, step.time);
  if (!step.findings.empty()) count_findings(summary, step);
  if (job && summary.job_steps.size() < max_job_steps) summary.job_steps.push_back(std::move(step));
  return kind;
}

}  // namespace fc
