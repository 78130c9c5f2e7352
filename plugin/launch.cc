#include "launch.h"

#include "base/file.h"

namespace fc {

Launch read_launch(spank_t spank, const Step& step, const Memlock& own_limit) {
  Launch launch;
  const std::span<char*> arguments = job_arguments(spank);
  if (!arguments.empty()) launch.commands.emplace_back(arguments.begin(), arguments.end());
  launch.environment = Environment(job_variables(spank));
  launch.memlock = final_memlock(own_limit, launch.environment, step.slurm.propagates_memlock);
  launch.memlock.ceiling = current_memlock().hard;
  launch.nodes = step.nodes;
  launch.job_nodes = step.job_nodes;
  launch.tasks = step.tasks;
  launch.local_tasks = step.local_tasks;
  launch.server = pmi_server_named(step.mpi_type);
  launch.is_batch = step.is_batch();
  launch.has_task_prolog = step.has_task_prolog;
  launch.in_container = step.in_container;
  for (const std::string& folder : step.slurm.plugin_folders) {
    add_once(launch.slurm_library_folders, dir_name(folder));
    add_once(launch.slurm_library_folders, folder);
  }
  return launch;
}

// No item or variable tells of --multi-prog. Its arguments are the file's name, and then its text.
bool expand_multi_prog(Launch& launch) {
  if (launch.commands.empty() || launch.commands.front().size() < 2) return false;
  const std::string& file = launch.commands.front()[0];
  const std::string& text = launch.commands.front()[1];
  const std::vector<MultiProgLine> lines = parse_multi_prog(text);
  const auto names_ranks = [](const MultiProgLine& line) {
    return line.ranks.find_first_not_of("0123456789,-*") == std::string::npos;
  };
  if (lines.empty() || !std::ranges::all_of(lines, names_ranks)) return false;
  const std::string program = find_program(file, launch.environment);
  if (!program.empty() && read_file(program, text.size()).text != text) return false;

  std::vector<Strings> commands;
  for (const std::string& word : split(launch.environment.get("SLURM_GTIDS"), ",")) {
    const uint32_t rank = to_number<uint32_t>(word).value_or(0);
    const auto line = std::ranges::find_if(lines, [&](const auto& one) { return one.runs(rank); });
    if (line != lines.end()) add_once(commands, line->arguments);
  }
  launch.commands = std::move(commands);
  return true;
}

}  // namespace fc
