// `node`, `capture` and `compare`.
#include "fabricprobe/node.h"

#include "command.h"

namespace cli {
namespace {

constexpr Option root_option{"--root", "DIR", "Read DIR/sys in place of /sys"};

int node(const Arguments& arguments) {
  const fabricprobe::NodeOptions options{arguments.policy(), arguments.text("--root"),
                                         arguments.text("--state"), arguments.style()};
  fabricprobe::Bases bases;
  return show(fabricprobe::check_node(options, bases), arguments, bases);
}

int capture(const Arguments& arguments) {
  return print(fabricprobe::capture_node(arguments.text("--root"), arguments.text("--node")));
}

int compare(const Arguments& arguments) {
  fabricprobe::Bases bases;
  return show(
      fabricprobe::compare_nodes(arguments.operands, arguments.policy(), arguments.style(), bases),
      arguments, bases);
}

const bool has_node_commands = register_commands({
    {"node",
     "Show this node's ports and their faults",
     "  fabric-check node --partition ib\n"
     "  srun -N8 --label fabric-check node",
     {},
     {config_option,
      partition_option,
      root_option,
      node_option,
      {"--state", "FILE", "Keep the error counters in this file"},
      json_option,
      verbose_option},
     node},
    {"capture",
     "Print this node's facts as JSON",
     "  srun -N8 --output=%N.json fabric-check capture",
     {},
     {root_option, node_option, {"--json", "", "Changes nothing: a capture is JSON"}},
     capture},
    {"compare",
     "Name the odd nodes among captures",
     "  fabric-check compare cn*.json",
     {Operands::many, "FILE", "Files from `fabric-check capture`"},
     {config_option, partition_option, json_option, verbose_option},
     compare},
});

}  // namespace
}  // namespace cli
