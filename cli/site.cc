// `config` and `report`.
#include "fabricprobe/site.h"

#include "command.h"

namespace cli {
namespace {

int config(const Arguments& arguments) {
  return show(fabricprobe::check_config(arguments.policy()), arguments);
}

int report(const Arguments& arguments) {
  std::optional<uint64_t> job;
  if (arguments.has("--job")) job = arguments.count("--job", UINT32_MAX);
  return print(fabricprobe::report_logs(
      {arguments.operands, job, arguments.has("--json"), arguments.style()}));
}

const bool has_site_commands = register_commands({
    {"config",
     "Validate the policy and the installation",
     "  fabric-check config --partition ib\n"
     "  fabric-check config --config draft.conf",
     {},
     {config_option, partition_option, node_option, json_option},
     config},
    {"report",
     "Sum up the plugin's logs",
     "  fabric-check report logs/*/fabric-check.log\n"
     "  journalctl -t fabric-check | fabric-check report --job 4711 -",
     {Operands::many, "FILE", "LogFile or syslog files; - is standard input"},
     {{"-j,--job", "ID", "Show this job's steps"},
      json_option,
      {"-v,--verbose", "", "Show every row of each table"}},
     report},
});

}  // namespace
}  // namespace cli
