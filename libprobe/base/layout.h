// Tables and paragraphs for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace fc {

// Aligns the columns. An empty cell shows as "-", so that awk sees every column.
std::string render_table(const std::vector<Strings>& rows);

// Breaks `text` between words into lines that each start with `indent`.
std::string wrap(std::string_view text, std::string_view indent, size_t width);

}  // namespace fc
