// For administrators: the site's configuration, and what the plugin has logged.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fabricprobe/report.h"

namespace fabricprobe {

struct ConfigReport {
  /// Each policy key and its value, in the manual's order.
  using Settings = std::vector<std::pair<std::string, std::string>>;

  /// The files that the policy was read from.
  std::vector<std::string> sources;
  /// What is in effect for the chosen partition and node. Empty if the policy has errors.
  Settings settings;
  /// With no partition chosen: where each named partition differs from `settings`.
  std::map<std::string, Settings> partitions;
  /// The plugin's path, the Slurm release that it was built for, and the installed one. Each is
  /// empty if it was not found.
  std::string plugin;
  std::string plugin_release;
  std::string slurm_release;
  std::vector<std::string> errors;
  std::vector<std::string> notices;
  std::string text;

  bool has_error() const { return !errors.empty(); }
};

/// Validates the policy and the installation, from files alone. Fails if a policy file that was
/// asked for cannot be read.
FABRICPROBE_EXPORT Result<ConfigReport> check_config(const PolicyChoice& policy = {});

/// A first policy, for the partitions of slurm.conf, that promises what all of a partition's nodes
/// show in `captures`, which may be empty. Fails if a capture is bad or there is no partition.
FABRICPROBE_EXPORT Result<std::string> suggest_policy(const std::vector<std::string>& captures);

/// One line of the plugin's log. Every text is printable ASCII.
struct LoggedStep {
  std::string time;
  uint64_t job = 0;
  std::string step;
  std::string user;
  std::string partition;
  std::string nodes;
  std::string mode;
  std::string outcome;
  std::string program;
  /// The log holds their names, levels, nodes and messages.
  std::vector<Finding> findings;
  std::vector<std::string> repairs;
  double seconds = 0;
};

/// Numbers of steps, by outcome: "ok", "warned", "fixed", "stopped", "would-fix", "would-stop".
using Tally = std::map<std::string, uint64_t>;

struct LogSummary {
  Tally outcomes;
  /// Only steps with findings count here. A node counts where a finding blames it, unless that
  /// is a fault of the job on all of its nodes.
  std::map<std::string, Tally> by_finding;
  std::map<std::string, Tally> by_node;
  std::map<std::string, Tally> by_user;
  /// If one job was asked for: its steps, oldest first, up to 10000 of them.
  std::vector<LoggedStep> job_steps;
  std::string first_time;
  std::string last_time;
  uint64_t damaged_lines = 0;
  /// "FILE:LINE" of the first of them.
  std::string first_damage;
  /// Lines in a format that is newer than this release.
  uint64_t newer_lines = 0;
  std::string text;
};

/// Sums up the plugin's LogFile or syslog files, or only the lines of `job`. "-" is standard
/// input. Fails if a file cannot be read or is no log; single bad lines are counted and passed
/// over.
FABRICPROBE_EXPORT Result<LogSummary> summarise_logs(const std::vector<std::string>& files,
                                                     std::optional<uint64_t> job = {},
                                                     const Style& style = {});

/// The options of `fabric-check report`, as docs/command.md describes them.
struct LogQuery {
  std::vector<std::string> files;
  /// Filters, of which an empty one lets every step pass. Those in the plural are comma lists.
  std::string job, since, until, users, partitions, outcomes, programs;
  /// The questions to answer. With none, the text is an overview, or the story of `job`.
  bool safety = false, saved = false, nodes = false, coverage = false, list = false;
  /// As in PolicyChoice. What it exempts does not count as a wrong stop.
  std::string policy_file;
  bool json = false;
  Style style;
};

/// What `fabric-check report` prints. Its JSON has all that the log holds of each step. Fails as
/// summarise_logs does, or if a filter is bad.
FABRICPROBE_EXPORT Result<std::string> report_logs(const LogQuery& query);

FABRICPROBE_EXPORT std::string to_json(const ConfigReport& report);
FABRICPROBE_EXPORT std::string to_json(const LogSummary& summary);

}  // namespace fabricprobe
