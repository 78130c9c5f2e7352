// The probe helper's language: one JSON value per line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/live.h"

namespace fc {

std::string to_json_line(const ProbeRequest& request);
std::string to_json_line(const LiveFacts& facts);
std::optional<ProbeRequest> parse_probe_request(std::string_view line);
std::optional<LiveFacts> parse_live_facts(std::string_view line);

}  // namespace fc
