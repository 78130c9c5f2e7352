#include "doctor/change.h"

#include "findings/finding.h"
#include "node/memlock.h"

namespace fc::doctor {
namespace {

using Kind = Change::Kind;

void change_wrapper_variable(Setup& setup, const Change& change) {
  // `env NAME=VALUE` stands on the line, where the user can edit it.
  Strings& words = setup.line.program;
  const auto word = std::ranges::find_if(
      words, [&](const std::string& one) { return one.starts_with(change.name + '='); });
  if (word == words.end() || contains(*word, " ") || change.place != "env") {
    setup.late_variables[change.name] = change.value;
  } else if (change.value) {
    *word = cat(change.name, '=', *change.value);
  } else {
    words.erase(word);
  }
}

void drop_folder(Environment& environment, const std::string& folder) {
  Strings folders = split_fields(environment.get("LD_LIBRARY_PATH"), ':');
  std::erase(folders, folder);
  environment.set("LD_LIBRARY_PATH", join(folders, ":"));
  if (folders.empty()) environment.unset("LD_LIBRARY_PATH");
}

void change_option(LaunchLine& line, const Change& change) {
  std::erase_if(line.options,
                [&](const auto& one) { return shell_line(one.words) == change.name; });
  if (change.value) line.options.push_back(option_from(*change.value));
}

void use_srun(Setup& setup, const std::string& mpi_type) {
  setup.line = {Launcher::srun,
                "srun",
                {option_from(cat("--nodes=", setup.nodes.size())),
                 option_from(cat("--ntasks=", setup.tasks)), option_from("--mpi=" + mpi_type)},
                setup.line.program};
}

// A trial may not edit the user's file, so variables stand in for the lines that stay.
void drop_parameters(Setup& setup, const std::vector<Change>& changes) {
  Environment& environment = setup.environment;
  VariableChanges stand_ins;
  for (const Change& change : changes) {
    stand_ins.insert(change.file_as_variables.begin(), change.file_as_variables.end());
  }
  for (const Change& change : changes) {
    if (change.kind != Kind::parameter || stand_ins.erase(change.name) == 0) continue;
    // The mpirun of Open MPI 5 reads the user's file whatever it is told.
    if (setup.line.launcher != Launcher::srun && !environment.has(change.name))
      setup.withheld_variables.push_back(change.name);
  }
  std::erase_if(stand_ins, [&](const auto& one) { return environment.has(one.first); });
  environment.apply(stand_ins);
}

}  // namespace

bool Change::chooses_transport() const {
  const Strings words = split(name, " =");
  return std::ranges::any_of(words, [](const std::string& word) {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{"PROVIDER", "FABRICS", "_TLS", "NET_DEVICES",
                                                "NETMOD", "IFACE", "btl", "pml", "mtl", "_include",
                                                "if_exclude"},
        [&](std::string_view ending) { return word.ends_with(ending); });
  });
}

Setup changed(Setup setup, const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    if (change.kind == Kind::variable) setup.environment.apply({{change.name, change.value}});
    if (change.kind == Kind::wrapper_variable) change_wrapper_variable(setup, change);
    if (change.kind == Kind::folder) drop_folder(setup.environment, change.name);
    if (change.kind == Kind::option) change_option(setup.line, change);
    if (change.kind == Kind::memlock) setup.memlock = current_memlock().hard;
    if (change.kind == Kind::launcher) use_srun(setup, change.value.value_or("none"));
  }
  drop_parameters(setup, changes);
  return setup;
}

std::string commands_for(const Setup& setup, const std::vector<Change>& changes) {
  const Setup cured = changed(setup, changes);
  Strings commands;
  Repair repair;
  std::string script;
  for (const Change& change : changes) {
    if (change.kind == Kind::variable) repair.variables[change.name] = change.value;
    if (change.kind == Kind::folder) {
      std::optional<std::string>& path = repair.variables["LD_LIBRARY_PATH"];
      if (cured.environment.has("LD_LIBRARY_PATH")) path = cured.environment.get("LD_LIBRARY_PATH");
    }
    if (change.kind == Kind::parameter) {
      commands.push_back(shell_line({"sed", "-i", change.value.value_or(""), change.place}));
    }
    if (change.kind == Kind::memlock) commands.emplace_back("ulimit -S -l hard");
    if (cured.late_variables.contains(change.name)) script = change.place;
  }
  if (!repair.empty()) commands.push_back(repair.commands());
  if (cured.line != setup.line) commands.push_back(shell_line(cured.line.words()));
  if (cured.late_variables.empty()) return join(commands, "; ");
  const std::string edit =
      cat("in ", script, ", just before the program: ", Repair{cured.late_variables}.commands());
  return commands.empty() ? edit : cat(join(commands, "; "), "  # and ", edit);
}

}  // namespace fc::doctor
