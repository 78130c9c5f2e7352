#include "base/layout.h"

namespace fc {

std::string render_table(const std::vector<Strings>& rows) {
  constexpr size_t gap = 2;
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string_view cell = row[i].empty() ? std::string_view("-") : row[i];
      out += cell;
      if (i + 1 < row.size()) out.append(widths[i] + gap - cell.size(), ' ');
    }
    out += '\n';
  }
  return out;
}

std::string wrap(std::string_view text, std::string_view indent, size_t width) {
  Strings lines;
  for (const std::string& word : split(text, " ")) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.push_back(cat(indent, word));
    } else {
      lines.back() += cat(' ', word);
    }
  }
  return join(lines, "\n") + '\n';
}

}  // namespace fc
