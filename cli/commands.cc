#include "commands.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "fabricprobe/fabricprobe.h"

namespace cli {
namespace {

using fabricprobe::Result;

// As in env and the shells.
constexpr int status_cannot_run = 126;
constexpr int status_not_found = 127;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fabricprobe::Style style_for(int stream, const Request& request) {
  return {isatty(stream) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb",
          request.verbose};
}

int complain(const std::string& message, int status = status_misuse) {
  std::fprintf(stderr, "fabric-check: %s\n", message.c_str());
  return status;
}

int print(const std::string& text, int status) {
  if (std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) return status;
  return complain(std::string("cannot write the output: ") + std::strerror(errno));
}

template <class Answer>
int show(const Result<Answer>& answer, const Request& request) {
  if (!answer) return complain(answer.failure().message);
  int status = status_ok;
  if constexpr (requires { answer->has_error(); }) {
    if (answer->has_error()) status = status_error_found;
  }
  return print(request.json ? to_json(*answer) : answer->text, status);
}

int check(const Request& request, const fabricprobe::Style& style) {
  fabricprobe::LaunchOptions options{request.program, request.policy, request.mpi};
  if (request.nodes != 0 || request.tasks == 1) options.nodes = std::max(request.nodes, 1U);
  options.tasks = request.tasks != 0 ? request.tasks : options.nodes;
  options.style = style;
  return show(fabricprobe::check_launch(options), request);
}

// Standard output belongs to the program.
int exec(const Request& request) {
  const auto tell = [](const std::string& text) { std::fputs(text.c_str(), stderr); };
  try {
    const fabricprobe::Style style = style_for(STDERR_FILENO, request);
    if (!fabricprobe::prepare_rank({request.program, request.policy, style, tell})) {
      return status_error_found;
    }
  } catch (const std::exception& error) {
    complain(std::string("the check failed, so the program runs unchecked: ") + error.what());
  }
  std::vector<std::string> words = request.program;
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv.front(), argv.data());
  const int cause = errno;
  return complain(words.front() + ": " + std::strerror(cause),
                  cause == ENOENT ? status_not_found : status_cannot_run);
}

int capture(const Request& request) {
  const auto text = fabricprobe::capture_node(request.root, request.policy.node);
  return text ? print(*text, status_ok) : complain(text.failure().message);
}

int diagnose(const Request& request, const fabricprobe::Style& style) {
  if (request.name.empty() && isatty(STDIN_FILENO) != 0) {
    complain("paste the job's output, then press Ctrl-D");
  }
  return show(fabricprobe::diagnose(request.name.empty() ? "-" : request.name, style), request);
}

int explain(const Request& request) {
  const auto pages = fabricprobe::explain(request.name);
  return pages && request.markdown ? print(to_markdown(*pages), status_ok) : show(pages, request);
}

}  // namespace

int run(const Request& request) {
  const fabricprobe::Style style = style_for(STDOUT_FILENO, request);
  switch (request.command) {
    case Command::check:
      return check(request, style);
    case Command::exec:
      return exec(request);
    case Command::node:
      return show(
          fabricprobe::check_node({request.policy, request.root, request.state_file, style}),
          request);
    case Command::capture:
      return capture(request);
    case Command::compare:
      return show(fabricprobe::compare_nodes(request.files, request.policy, style), request);
    case Command::diagnose:
      return diagnose(request, style);
    case Command::explain:
      return explain(request);
    case Command::config:
      return show(fabricprobe::check_config(request.policy), request);
    case Command::report:
      return show(fabricprobe::summarise_logs(request.files, request.job, style), request);
  }
  return status_misuse;
}

}  // namespace cli
