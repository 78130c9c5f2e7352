#include "protocol/live_json.h"

#include "base/json.h"

namespace fc {

std::string to_json_line(const ProbeRequest& request) { return json_text(json_of(request)); }
std::string to_json_line(const LiveFacts& facts) { return json_text(json_of(facts)); }

std::optional<ProbeRequest> parse_probe_request(std::string_view line) {
  return json_as<ProbeRequest>(Json::parse(line, nullptr, false));
}

std::optional<LiveFacts> parse_live_facts(std::string_view line) {
  // A library may print JSON of its own.
  const Json json = Json::parse(line, nullptr, false);
  return json.contains("is_complete") ? json_as<LiveFacts>(json) : std::nullopt;
}

}  // namespace fc
