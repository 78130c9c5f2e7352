#include "protocol/status_line.h"

#include "base/json.h"

namespace fc {

std::string write_status_line(const StatusLine& line) { return json_text(json_of(line)) + '\n'; }

std::optional<StatusLine> read_status_line(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  StatusLine line;
  const bool fits = json.is_object() && JsonReader::fill(json, line).empty();
  return fits ? std::optional(line) : std::nullopt;
}

}  // namespace fc
