// Each target feeds any bytes to one parser, uses the result as the product would, and requires
// what the product relies on.
#pragma once

#include <string>
#include <string_view>

#include "findings/finding.h"
#include "node/node.h"
#include "policy/policy.h"

namespace fc::fuzz {

void capture(std::string_view input);
void diagnosis(std::string_view input);
void elf(std::string_view input);
void exchange(std::string_view input);
void relay(std::string_view input);
void helper_answer(std::string_view input);
void host_range(std::string_view input);
void job_files(std::string_view input);
void policy(std::string_view input);
void step_log(std::string_view input);
void sysfs(std::string_view input);

// Aborts unless `holds`, which makes libFuzzer save the input.
void require(bool holds, const char* what);
void require_printable(std::string_view text);
// The findings must give a short report that cannot forge a line or move the cursor.
void require_clean_report(const PlacedFindings& findings, const Strings& names);
// So must a comparison of these nodes.
void require_clean_comparison(const std::vector<NodeFacts>& nodes, const Policy& policy);

}  // namespace fc::fuzz
