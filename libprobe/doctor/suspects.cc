#include "doctor/suspects.h"

#include "base/file.h"
#include "node/memlock.h"

namespace fc::doctor {
namespace {

using Kind = Change::Kind;

bool steers_communication(std::string_view name) {
  return starts_with_any(
      name, {"I_MPI_",    "FI_",  "UCX_",   "UCC_",   "OMPI_",     "OPAL_",         "PMIX_MCA_",
             "PRTE_MCA_", "MPI",  "MV2_",   "MVP_",   "PSM",       "HFI_",          "HCOLL_",
             "MLX",       "IBV_", "RDMAV_", "HYDRA_", "SLURM_PMI", "SLURM_MPI_TYPE"});
}

// Without these the step would be another job's or another user's, or would start another program.
bool is_essential(std::string_view name) {
  if (is_one_of(name, {"SLURM_CPU_BIND", "SLURM_EXPORT_ENV", "SLURM_DISTRIBUTION"})) return false;
  return starts_with_any(name, {"SLURM", "BASH_FUNC_", "PYTHON", "FABRIC_CHECK_"}) ||
         is_one_of(name, {"PATH", "HOME", "USER", "LOGNAME", "PWD", "OLDPWD", "SHLVL", "_",
                          "LD_LIBRARY_PATH"});
}

bool locates_installation(std::string_view name) {
  return name.ends_with("_ROOT") || name.ends_with("PREFIX") || name.ends_with("PATH") ||
         name.ends_with("DIR") || name.ends_with("HOME");
}

// The first word of the command that is a text in which the name occurs.
std::string wrapper_setting(const Strings& program, const std::string& name) {
  const auto is_setting = [&](const std::string& word) { return word.starts_with(name + '='); };
  if (std::ranges::any_of(program, is_setting) && base_name(program[0]) == "env") return "env";
  for (const std::string& word : program) {
    const std::string text = read_file(word, mib).text;
    if (!contains(text, std::string_view("\0", 1)) && contains(text, name)) return word;
  }
  return "the wrapper";
}

class Inventory {
 public:
  Inventory(const Setup& setup, const Observation& first, const Facts& facts)
      : setup_(setup), first_(first), facts_(facts) {}

  Suspects take() {
    add_variables();
    add_options();
    add_parameter_files();
    add_folders();
    if (const Memlock limit = current_memlock(); limit.soft < limit.hard) {
      const std::string blame = cat("with a memlock limit of ", format_size(limit.soft));
      suspects_.likely.push_back({Kind::memlock, "memlock", {}, blame});
    }
    return std::move(suspects_);
  }

 private:
  Change variable(const std::string& name, std::optional<std::string> value = {}) const {
    return variable_change(setup_, first_, facts_, name, std::move(value));
  }

  void add_variables() {
    Environment::Variables all(first_.variables.begin(), first_.variables.end());
    all.insert(setup_.environment.variables().begin(), setup_.environment.variables().end());
    for (const auto& [name, value] : all) {
      if (!steers_communication(name)) {
        if (!is_essential(name)) suspects_.unlikely.push_back(variable(name));
        continue;
      }
      Strings folders = locates_installation(name) ? split(value, ":") : Strings{};
      const size_t missing = std::erase_if(folders, [](auto& one) { return !is_folder(one); });
      (folders.empty() ? suspects_.likely : suspects_.foundations).push_back(variable(name));
      if (missing > 0 && !folders.empty()) {
        suspects_.likely.push_back(variable(name, join(folders, ":")));
      }
    }
  }

  void add_options() {
    const Launcher launcher = setup_.line.launcher;
    for (const LaunchOption& option : setup_.line.options) {
      // These get a launch past the launcher's own limits.
      const bool permits = option.is({"oversubscribe", "allow-run-as-root", "O", "overcommit"}) ||
                           (option.is({"bind-to"}) && option.value == "none");
      if (permits || places_tasks(launcher, option) ||
          option.is({"mpi", "D", "chdir", "wd", "wdir"}))
        continue;
      const std::string typed = shell_line(option.words);
      const bool sets =
          option.is({"mca", "gmca", "omca", "pmixmca", "prtemca", "x", "genv", "env"});
      (sets ? suspects_.likely : suspects_.unlikely)
          .push_back({Kind::option, typed, {}, "with " + typed});
    }
  }

  void add_user_file(const std::string& prefix, const std::string& folder, const Strings& others) {
    const std::string list = prefix + "mca_base_param_files";
    if (setup_.environment.has(list)) return;
    const std::string file = cat(setup_.environment.get("HOME"), folder, "/mca-params.conf");
    OpenMpi in_file;
    const std::string text = read_file(file, mib).text;
    const bool has_mark = text.starts_with("\xEF\xBB\xBF");
    add_parameter_file(in_file, has_mark ? text.substr(3) : text, file);
    VariableChanges stand_ins{{list, others.empty() ? "/dev/null" : join(others, ",")}};
    for (const auto& [name, parameter] : in_file.parameters) {
      stand_ins[prefix + name] = parameter.value;
    }
    // Open MPI takes a carriage return for part of the value, and the stand-ins have none.
    const std::string tidy =
        has_mark || contains(text, "\r") ? R"(1s/^\xEF\xBB\xBF//; s/\r$//;)" : "";
    if (!tidy.empty()) {
      suspects_.likely.push_back({Kind::parameter, file, tidy,
                                  cat("with ", file, " in Windows' text format"), file, stand_ins});
    }
    for (const auto& [name, parameter] : in_file.parameters) {
      suspects_.likely.push_back({Kind::parameter, prefix + name,
                                  cat(tidy, "/^\\s*", name, "\\s*=/s/^/#/"),
                                  "with " + parameter.setting(), file, stand_ins});
    }
  }

  void add_parameter_files() {
    add_user_file("PMIX_MCA_", "/.pmix", {});
    if (!facts_.is_family(MpiFamily::open_mpi)) return;
    Program as_anybody = facts_.program;
    as_anybody.command.environment = {{"HOME", "/dev/null"}};
    Strings site_files;
    for (const auto& [name, parameter] : read_open_mpi(as_anybody).parameters) {
      add_once(site_files, parameter.file);
      // The user cannot edit these files, but an empty variable overrules a line.
      if (facts_.open_mpi.parameter(name).file == parameter.file) {
        suspects_.foundations.push_back(variable(parameter.variable(), ""));
      }
    }
    add_user_file("OMPI_MCA_", "/.openmpi", site_files);
  }

  void add_folders() {
    const auto& map = facts_.program.link_map;
    for (const std::string& folder : split(setup_.environment.get("LD_LIBRARY_PATH"), ":")) {
      const bool serves_program =
          map && std::ranges::any_of(map->objects().front().elf.needed(),
                                     [&](auto& name) { return exists(cat(folder, '/', name)); });
      const bool is_part_of_mpi =
          !facts_.mpi().path.empty() && folder.starts_with(dir_name(facts_.mpi().path));
      (serves_program || is_part_of_mpi ? suspects_.foundations : suspects_.unlikely)
          .push_back({Kind::folder, folder, {}, cat("with ", folder, " in LD_LIBRARY_PATH")});
    }
  }

  const Setup& setup_;
  const Observation& first_;
  const Facts& facts_;
  Suspects suspects_;
};

}  // namespace

Suspects suspects_in(const Setup& setup, const Observation& first, const Facts& facts) {
  return Inventory(setup, first, facts).take();
}

Change variable_change(const Setup& setup, const Observation& first, const Facts& facts,
                       const std::string& name, std::optional<std::string> value) {
  Change change{Kind::variable, name, std::move(value), {}};
  const McaParameter in_file = facts.open_mpi.parameter(cat(after(name, "OMPI_MCA_")));
  if (const auto set = first.variables.find(name); set != first.variables.end()) {
    change.kind = Kind::wrapper_variable;
    change.place = wrapper_setting(setup.line.program, name);
    change.blame = cat("with ", name, '=', shell_quote(set->second));
    if (change.place != "env") change.blame += " from " + change.place;
  } else if (setup.environment.has(name)) {
    change.blame = "with " + setup.environment.setting(name);
  } else if (!in_file.file.empty()) {
    change.blame = "with " + in_file.setting();
  } else {
    change.blame = "without " + name;
  }
  return change;
}

}  // namespace fc::doctor
