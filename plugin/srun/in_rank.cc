#include "plugin/srun/in_rank.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "plugin/spank/job.h"
#include "policy/site_policy.h"
#include "protocol/preload.h"
#include "protocol/record.h"
#include "rank/protocol.h"

namespace fc {
namespace {

struct OwnStep {
  uint32_t job = 0;
  uint32_t id = 0;
};

void exit_as_stopped(int status, void* data) noexcept try {
  const OwnStep& step = *static_cast<OwnStep*>(data);
  job_info_msg_t* reply = nullptr;
  if (status != 128 + SIGKILL || (slurm_load_job)(&reply, job_handle(step.job), SHOW_ALL) != 0)
    return;
  const std::string mark = cat(stop_comment, step.job, '.', step.id, ':');
  for (const job_info_t& job : std::span(reply->job_array, reply->record_count)) {
    if (job.admin_comment == nullptr || !contains(job.admin_comment, mark)) continue;
    static_cast<void>(fflush(nullptr));
    _exit(stop_status);
  }
} catch (...) {
  return;
}

}  // namespace

void keep_stop_status(spank_t spank) {
  static OwnStep step;
  step = {job_number(spank, S_JOB_ID), job_number(spank, S_JOB_STEPID)};
  on_exit(exit_as_stopped, &step);
}

void preload_in_salloc(const Strings& plugin_arguments) {
  if (std::string_view(program_invocation_short_name) != "salloc") return;
  SitePolicy site;
  site.add_arguments(plugin_arguments);
  site.add_file(read_slurm_settings().slurm_user);
  // The job's partition is not known yet.
  Strings partitions = site.partitions();
  partitions.emplace_back();
  if (!site.errors().empty() || std::ranges::none_of(partitions, [&](const std::string& partition) {
        return checks_ranks(site.resolve(partition, ""));
      })) {
    return;
  }
  const std::string libexec = libexec_folder();
  VariableChanges changes = preload_variables(libexec, Environment(environ));
  if (changes.empty()) return;
  changes[FC_RANK_SALLOC_VARIABLE] = libexec + "/fabric-check-agent";
  changes[salloc_arguments_variable] = join(plugin_arguments, "\n");
  for (const auto& [name, value] : changes) setenv(name.c_str(), value.value_or("").c_str(), 1);
}

}  // namespace fc
