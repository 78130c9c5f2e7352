#include "findings/report.h"

namespace fc {
namespace {

constexpr size_t max_lines = 38;
constexpr size_t max_notes = 5;
constexpr size_t max_repeats = 3;
constexpr size_t max_host_text = 160;
constexpr size_t max_exclude_text = 8 * kib;

std::string label_of(const PlacedFinding& placed, const ReportStyle& style) {
  const Level level =
      std::min(placed.finding.level, style.only_warns ? Level::warning : Level::error);
  std::string label =
      cat(placed.fixed ? "fixed" : name_of(level), '[', placed.finding.id.name(), ']');
  if (!style.colour) return label;
  const char* colour = level == Level::error ? "31" : "33";
  if (placed.fixed || level == Level::note) colour = "32";
  return cat("\x1b[1;", colour, 'm', label, "\x1b[0m");
}

std::string what_was_done(const Repair& repair) {
  Strings done;
  for (const auto& [name, value] : repair.variables) {
    done.push_back(value ? cat("set ", name, '=', shell_quote(*value)) : "unset " + name);
  }
  if (repair.raise_memlock) done.emplace_back("raised the memlock limit as far as the node allows");
  return join(done, ", ");
}

bool is_cured_by_excluding(const PlacedFinding& placed, const Strings& names) {
  const Subject subject = placed.finding.id.entry().subject;
  if (placed.nodes.empty() || names.empty() || subject == Subject::checker) return false;
  return placed.nodes.size() < names.size() || (subject == Subject::hardware && names.size() == 1);
}

// Text from other nodes is cleaned here, at the edge, whatever they did to it.
Strings lines_of(const PlacedFinding& placed, const Strings& names, const ReportStyle& style) {
  const auto clean = [](const std::string& text) { return printable(text, 2 * max_exclude_text); };
  const Strings& notes = placed.finding.notes;
  Strings lines{
      cat("fabric-check: ", label_of(placed, style), ": ", clean(headline_of(placed, names)))};
  for (size_t i = 0; i < std::min(notes.size(), max_notes); ++i) {
    lines.push_back("  note: " + clean(notes[i]));
  }
  if (placed.fixed && placed.cure) lines.push_back("  note: " + clean(what_was_done(*placed.cure)));
  lines.push_back("  help: " + clean(help_of(placed, names, style)));
  return lines;
}

}  // namespace

std::string brief_hosts(const NodeSet& nodes, const Strings& names) {
  std::string text = nodes.fold(names);
  if (text.size() <= max_host_text) return text;
  constexpr size_t shown = 8;
  NodeSet first;
  for (const NodeIndex node : nodes.nodes()) {
    if (first.size() == shown) break;
    first |= {node};
  }
  const size_t rest = nodes.size() - first.size();
  return rest == 0 ? text : cat(first.fold(names), " and ", rest, " more");
}

std::string headline_of(const PlacedFinding& placed, const Strings& names) {
  const std::string& headline = placed.finding.headline;
  const Subject subject = placed.finding.id.entry().subject;
  const bool is_about_nodes = subject == Subject::hardware || subject == Subject::node ||
                              placed.finding.id.group() == "peers";
  if (placed.nodes.empty() || names.empty()) return headline;
  if (placed.nodes.size() == names.size() && !is_about_nodes) return headline;
  const std::string hosts = brief_hosts(placed.nodes, names);
  if (!placed.odd_one_out) return cat(headline, " on ", hosts);
  return cat(headline, placed.nodes.size() == 1 ? "; the odd one is " : "; the odd ones are ",
             hosts);
}

std::string help_of(const PlacedFinding& placed, const Strings& names, const ReportStyle& style) {
  const std::string commands = placed.cure ? placed.cure->commands() : "";
  std::string remedy = commands.empty() ? cat(placed.finding.remedy()) : commands;
  if (placed.fixed) return commands.empty() ? remedy : "to need no repair next time: " + remedy;
  if (placed.cure && !style.how_to_fix.empty()) remedy += cat("  # tested; or ", style.how_to_fix);
  if (!is_cured_by_excluding(placed, names)) return remedy;
  const std::string hosts = placed.nodes.fold(names);
  if (hosts.size() > max_exclude_text) return remedy;
  // No mark follows the hosts, since it would be pasted with them.
  const std::string resubmit = "resubmit with --exclude=" + hosts;
  if (remedy.starts_with("an administrator")) return cat(resubmit, " (", remedy, ')');
  return cat(resubmit, contains(remedy, "administrator") ? " and " : " or else ", remedy);
}

std::string render_findings(const PlacedFindings& findings, const Strings& names,
                            const ReportStyle& style) {
  Strings lines;
  Strings headlines;
  std::map<FindingId, size_t> variants;
  Strings left_out;
  size_t left_out_count = 0;
  bool is_full = false;
  for (const PlacedFinding& placed : findings) {
    if (placed.finding.level == Level::note && !style.verbose) continue;
    if (!is_full && ++variants[placed.finding.id] <= max_repeats) {
      const Strings more = lines_of(placed, names, style);
      if (has(headlines, more.front())) continue;
      is_full = lines.size() + more.size() >= max_lines;
      if (!is_full) {
        headlines.push_back(more.front());
        lines.insert(lines.end(), more.begin(), more.end());
        continue;
      }
    }
    ++left_out_count;
    add_once(left_out, cat(placed.finding.id.name()));
  }
  if (left_out_count > 0) {
    lines.push_back(cat("fabric-check: ", counted(left_out_count, "more finding"),
                        " not shown: ", join(left_out, ", ")));
  }
  return lines.empty() ? "" : join(lines, "\n") + '\n';
}

}  // namespace fc
