#include "request.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <iostream>

namespace cli {
namespace {

// CLI11 would read 010 as octal, and -1 as a huge number.
uint64_t whole_number(const std::string& option, const std::string& text, uint64_t highest) {
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc{} && stop == end && number >= 1 && number <= highest) return number;
  throw CLI::ValidationError(option,
                             "expected a whole number from 1 to " + std::to_string(highest));
}

// Declares the commands and their options, which fill in a request.
class Grammar {
 public:
  Grammar(CLI::App& app, Request& request) : app_(app), request_(request) {
    app.set_version_flag("-V,--version", "fabric-check " + fabricprobe::version());
    app.require_subcommand(0, 1);
    app.footer(
        "Examples:\n"
        "  fabric-check check --mpi pmi2 -- ./app   will this launch work here?\n"
        "  fabric-check diagnose slurm-4711.out     why did that job fail?\n"
        "  fabric-check node                        are this node's ports healthy?\n\n"
        "Exit status: 0 no error found, 1 an error found, 2 misuse or unreadable input.\n"
        "See `fabric-check COMMAND --help` and fabric-check(1).");
    add_config(app);
    add_json(app);
    add_launch_commands();
    add_node_commands();
    add_reading_commands();
    add_site_commands();
  }

 private:
  CLI::App& add(Command command, const char* name, const char* purpose, const char* examples) {
    CLI::App& added = *app_.add_subcommand(name, purpose)->group("Commands");
    added.footer(std::string("Examples:\n") + examples);
    added.preparse_callback([&request = request_, command](size_t) { request.command = command; });
    return added;
  }

  static void add_text(CLI::App& command, const char* names, const char* kind, std::string& value,
                       const char* purpose) {
    command.add_option(names, value, purpose)->type_name(kind);
  }

  static void add_count(CLI::App& command, const char* names, uint32_t& count,
                        const char* purpose) {
    const auto store = [names, &count](const std::string& text) {
      count = static_cast<uint32_t>(whole_number(names, text, INT32_MAX));
    };
    command.add_option_function<std::string>(names, store, purpose)->type_name("N");
  }

  void add_config(CLI::App& command) {
    add_text(command, "--config", "FILE", request_.policy.file,
             "The policy, in place of the site's");
  }
  void add_policy(CLI::App& command) {
    add_config(command);
    add_text(command, "-p,--partition", "P", request_.policy.partition,
             "Apply this partition's policy");
  }
  void add_node_name(CLI::App& command) {
    add_text(command, "--node", "NAME", request_.policy.node, "The node's name in Slurm");
  }
  void add_root(CLI::App& command) {
    add_text(command, "--root", "DIR", request_.root, "Read DIR/sys in place of /sys");
  }
  void add_json(CLI::App& command) { command.add_flag("--json", request_.json, "Print JSON"); }
  void add_verbose(CLI::App& command, const char* purpose = "Also show notes and details") {
    command.add_flag("-v,--verbose", request_.verbose, purpose);
  }
  void add_files(CLI::App& command, const char* purpose) {
    command.add_option("FILE", request_.files, purpose)->type_name("")->required();
  }

  void add_launch_commands() {
    CLI::App& check = add(Command::check, "check", "Say what the plugin would say on this node",
                          "  fabric-check check -- ./app\n"
                          "  fabric-check check --partition ib --mpi pmix -N4 -n256 -- ./app");
    add_policy(check);
    add_text(check, "--mpi", "TYPE", request_.mpi, "As srun's --mpi (default: the site's)");
    add_count(check, "-N,--nodes", request_.nodes, "The number of nodes (default: 2)");
    add_count(check, "-n,--ntasks", request_.tasks, "The number of tasks (default: one a node)");
    add_json(check);
    CLI::App& exec = add(Command::exec, "exec", "Check and repair this rank, then run its program",
                         "  exec fabric-check exec -- ./app \"$@\"   # a wrapper's last line\n"
                         "  mpirun fabric-check exec -- ./app");
    add_policy(exec);
    for (CLI::App* command : {&check, &exec}) {
      add_verbose(*command);
      command->prefix_command();
      command->formatter(std::make_shared<ProgramUsage>());
    }
  }

  void add_node_commands() {
    CLI::App& node = add(Command::node, "node", "Show this node's ports and their faults",
                         "  fabric-check node --partition ib\n"
                         "  srun -N8 --label fabric-check node");
    add_policy(node);
    add_root(node);
    add_node_name(node);
    add_text(node, "--state", "FILE", request_.state_file, "Keep the error counters in this file");
    add_json(node);
    add_verbose(node);

    CLI::App& capture = add(Command::capture, "capture", "Print this node's facts as JSON",
                            "  srun -N8 --output=%N.json fabric-check capture");
    add_root(capture);
    add_node_name(capture);
    capture.add_flag("--json", request_.json, "Changes nothing: a capture is JSON");

    CLI::App& compare = add(Command::compare, "compare", "Name the odd nodes among captures",
                            "  fabric-check compare cn*.json");
    add_files(compare, "Files from `fabric-check capture`");
    add_policy(compare);
    add_json(compare);
    add_verbose(compare);
  }

  void add_reading_commands() {
    CLI::App& diagnose = add(Command::diagnose, "diagnose", "Find the cause in a job's output",
                             "  fabric-check diagnose slurm-4711.out\n"
                             "  zcat ticket.txt.gz | fabric-check diagnose");
    add_text(diagnose, "FILE", "", request_.name, "Output or a ticket (default: standard input)");
    add_json(diagnose);

    CLI::App& explain = add(Command::explain, "explain", "Describe a finding, or list them",
                            "  fabric-check explain port.down\n"
                            "  fabric-check explain pmi");
    add_text(explain, "NAME", "", request_.name, "A finding or a group");
    add_json(explain);
    explain.add_flag("--markdown", request_.markdown, "Print the manual's page")
        ->excludes("--json");
  }

  void add_site_commands() {
    CLI::App& config = add(Command::config, "config", "Validate the policy and the installation",
                           "  fabric-check config --partition ib\n"
                           "  fabric-check config --config draft.conf");
    add_policy(config);
    add_node_name(config);
    add_json(config);

    CLI::App& report = add(Command::report, "report", "Sum up the plugin's logs",
                           "  fabric-check report logs/*/fabric-check.log\n"
                           "  journalctl -t fabric-check | fabric-check report --job 4711 -");
    add_files(report, "LogFile or syslog files; - is standard input");
    const auto store = [&job = request_.job](const std::string& text) {
      job = whole_number("--job", text, UINT32_MAX);
    };
    report.add_option_function<std::string>("-j,--job", store, "Show this job's steps")
        ->type_name("ID");
    add_json(report);
    add_verbose(report, "Show every row of each table");
  }

  struct ProgramUsage : CLI::Formatter {
    std::string make_usage(const CLI::App* /*command*/, std::string name) const override {
      return "Usage: " + name + " [OPTIONS] -- PROGRAM [ARGUMENT...]\n";
    }
  };

  CLI::App& app_;
  Request& request_;
};

bool takes_program(const std::string& word) { return word == "check" || word == "exec"; }

// The program's words must reach it untouched, so CLI11 never sees those after "--".
std::vector<std::string> take_program(std::vector<std::string>& words) {
  const auto mark = std::find(std::ranges::find_if(words, takes_program), words.end(), "--");
  std::vector<std::string> program(mark, words.end());
  words.erase(mark, words.end());
  return program;
}

// `unparsed` is what CLI11 left from the first word that it did not know; `marked` starts with
// "--".
std::vector<std::string> program_from(std::vector<std::string> unparsed,
                                      const std::vector<std::string>& marked) {
  if (!unparsed.empty() && unparsed.front().starts_with('-')) {
    throw CLI::ExtrasError({unparsed.front()});
  }
  const bool drops_mark = unparsed.empty() && !marked.empty();
  unparsed.insert(unparsed.end(), marked.begin() + (drops_mark ? 1 : 0), marked.end());
  if (unparsed.empty()) throw CLI::RequiredError("A program after --");
  return unparsed;
}

}  // namespace

std::variant<Request, int> parse_arguments(std::vector<std::string> words) {
  Request request;
  CLI::App app("Checks MPI launches, RDMA ports and the output of failed jobs.", "fabric-check");
  const Grammar grammar(app, request);
  const std::vector<std::string> marked = take_program(words);
  std::ranges::reverse(words);
  try {
    app.parse(words);
    if (app.get_subcommands().empty()) {
      std::cerr << app.help();
      return status_misuse;
    }
    const CLI::App& command = *app.get_subcommands().front();
    if (takes_program(command.get_name())) {
      request.program = program_from(command.remaining(), marked);
    } else if (!marked.empty()) {
      throw CLI::ExtrasError(marked);
    }
    return request;
  } catch (const CLI::Success& answer) {
    return app.exit(answer);
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    std::cerr << "fabric-check: " << error.what() << "\n  help: see fabric-check "
              << (commands.empty() ? "" : commands.front()->get_name() + ' ') << "--help\n";
    return status_misuse;
  }
}

}  // namespace cli
