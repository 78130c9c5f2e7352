// Slurm's SPANK interface, as C++ needs it.
#pragma once

// spank.h declares the hooks before its own extern "C" block.
#pragma GCC visibility push(default)
extern "C" {
#include <slurm/slurm.h>
#include <slurm/spank.h>
}
#pragma GCC visibility pop

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"

namespace fc {

// Zero if Slurm does not give the item in this context.
uint32_t job_number(spank_t spank, spank_item_t item);
std::span<char*> job_arguments(spank_t spank);
// The job's NAME=VALUE entries, ending in a null pointer. Any change to a variable outdates them.
const char* const* job_variables(spank_t spank);
// Empty if it is unset.
std::string_view job_variable(spank_t spank, std::string_view name);

// The part of slurm.conf that the plugin needs.
struct SlurmSettings {
  // With %n and %h still in it. Empty if Slurm does not show its settings.
  std::string spool;
  Strings plugin_folders;
  uid_t slurm_user = 0;
  uid_t slurmd_user = 0;
  bool has_task_prolog = false;
  bool kills_on_bad_exit = false;
  bool propagates_memlock = true;
};

SlurmSettings read_slurm_settings();
// As Slurm fills a node's name into a path.
std::string with_node_name(std::string path, const std::string& node);

}  // namespace fc
