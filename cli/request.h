// What the command line asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fabricprobe/report.h"

namespace cli {

constexpr int status_ok = 0;
constexpr int status_error_found = 1;
constexpr int status_misuse = 2;

enum class Command { check, exec, node, capture, compare, diagnose, explain, config, report };

struct Request {
  Command command = Command::explain;
  fabricprobe::PolicyChoice policy;
  bool json = false;
  bool verbose = false;
  bool markdown = false;
  // The program and its arguments.
  std::vector<std::string> program;
  std::string mpi;
  // 0 if not given.
  uint32_t nodes = 0;
  uint32_t tasks = 0;
  std::string root;
  std::string state_file;
  std::vector<std::string> files;
  std::string name;
  std::optional<uint64_t> job;
};

// An exit status in place of a request means that help or a complaint has been printed.
std::variant<Request, int> parse_arguments(std::vector<std::string> words);

}  // namespace cli
