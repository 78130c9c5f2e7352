#include "api/publish.h"

#include "findings/report.h"

namespace fc {

static_assert(static_cast<int>(Level::warning) == static_cast<int>(fabricprobe::Level::warning) &&
              static_cast<int>(Level::error) == static_cast<int>(fabricprobe::Level::error));

std::vector<fabricprobe::Finding> publish(const PlacedFindings& findings, const Strings& names) {
  const auto clean = [](const std::string& text) { return printable(text, text.size()); };
  std::vector<fabricprobe::Finding> published;
  for (const PlacedFinding& placed : findings) {
    published.push_back({.name = cat(placed.finding.id.name()),
                         .level = publish(placed.finding.level),
                         .message = clean(headline_of(placed, names)),
                         .nodes = placed.nodes.fold(names),
                         .notes = placed.finding.notes,
                         .help = clean(help_of(placed, names, {})),
                         .repair = placed.cure ? clean(placed.cure->commands()) : ""});
  }
  return published;
}

}  // namespace fc
