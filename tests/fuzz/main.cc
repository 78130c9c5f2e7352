// libFuzzer's entry points. $FUZZ_TARGET names the target.
#include <cstdio>
#include <cstdlib>
#include <map>

#include "checks/peers.h"
#include "findings/report.h"
#include "targets.h"

namespace fc::fuzz {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "fuzzer: expected that %s\n", what);
  std::abort();
}

void require_printable(std::string_view text) {
  require(std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }),
          "the text is printable");
}

void require_clean_report(const PlacedFindings& findings, const Strings& names) {
  const Strings lines = split(render_findings(findings, names, {.verbose = true}), "\n");
  require(lines.size() < 40, "the report has fewer than 40 lines");
  for (const std::string& line : lines) {
    require(starts_with_any(line, {"fabric-check: ", "  "}), "each line shows whose it is");
    require_printable(line);
  }
}

void require_clean_comparison(const std::vector<NodeFacts>& nodes, const Policy& policy) {
  Summary all;
  Strings names;
  for (NodeIndex i = 0; i < nodes.size(); ++i) {
    all.merge(summarise_capture(i, nodes[i], policy));
    names.push_back(i == 0 ? nodes[i].name : cat('n', i + 1));
  }
  require_clean_report(judge(all, names, policy), names);
}

namespace {

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"capture", capture},       {"diagnose", diagnosis},  {"elf", elf},
      {"exchange", exchange},     {"relay", relay},         {"helper", helper_answer},
      {"host-range", host_range}, {"job-files", job_files}, {"log", step_log},
      {"policy", policy},         {"sysfs", sysfs}};
  const char* name = std::getenv("FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace
}  // namespace fc::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = fc::fuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
