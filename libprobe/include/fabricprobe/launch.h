// Whether a program will start on this node, in this process's environment and limits.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fabricprobe/report.h"

namespace fabricprobe {

struct LaunchOptions {
  /// The program and its arguments.
  std::vector<std::string> command;
  PolicyChoice policy;
  /// srun's --mpi. If empty, $SLURM_MPI_TYPE, or else slurm.conf's MpiDefault, or else none.
  std::string mpi;
  uint32_t nodes = 2;
  uint32_t tasks = 2;
  Style style;
};

struct LaunchReport : Report {
  /// What Mode=enforce would do: "ok", "warned" or "stopped".
  std::string outcome;
  /// What was checked, such as "Intel MPI 2021.17, --mpi=pmi2, provider tcp".
  std::string description;
};

/// What the plugin would say on this node, whatever the site's Mode. The program is not run, but a
/// child process loads its communication libraries. Changes nothing in this process. Fails if the
/// policy or an option is bad, or the program does not exist.
FABRICPROBE_EXPORT Result<LaunchReport> check_launch(const LaunchOptions& options);
FABRICPROBE_EXPORT Result<LaunchReport> check_launch(const LaunchOptions& options, Bases& bases);

struct RankOptions {
  std::vector<std::string> command;
  PolicyChoice policy;
  Style style;
  /// Receives the report's text, in one rank of the node, before any other rank there returns.
  std::function<void(const std::string&)> tell;
};

/// For a process that is about to become a rank: checks its environment and memlock limit, and
/// repairs them in place. Returns false if an error remains, and the program should not be run.
/// If the check itself fails, it says so and returns true. It calls setenv, so no other thread may
/// be using the environment.
FABRICPROBE_EXPORT bool prepare_rank(const RankOptions& options);

FABRICPROBE_EXPORT std::string to_json(const LaunchReport& report);
FABRICPROBE_EXPORT std::string to_json(const LaunchReport& report, const Bases& bases);

}  // namespace fabricprobe
