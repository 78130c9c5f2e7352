#include "plugin/stepd/step.h"

#include <sys/utsname.h>

#include <cstdlib>

#include "base/file.h"
#include "plugin/stepd/log.h"
#include "policy/site_policy.h"

namespace fc {
namespace {

constexpr size_t max_name = 256;
constexpr size_t max_node_list = 512 * kib;

std::string short_variable(spank_t spank, std::string_view name) {
  return cat(job_variable(spank, name).substr(0, max_name));
}

uint32_t number_variable(spank_t spank, std::string_view name, uint32_t fallback) {
  return to_number<uint32_t>(short_variable(spank, name)).value_or(fallback);
}

bool is_exempt(const Policy& policy, uid_t uid) {
  const Strings& users = policy.exempt_users;
  return !users.empty() && (has(users, cat(uid)) || has(users, user_name(uid)));
}

void read_policy(Step& step, const Strings& arguments, const std::optional<UserOption>& option) {
  SitePolicy site;
  site.add_arguments(arguments);
  const SitePolicy of_arguments = site;
  site.add_file(step.slurm.slurm_user);
  Policy policy = site.resolve(step.partition, step.node);
  if (policy.disable) return;
  if (!site.errors().empty()) {
    Finding& finding = raise(step.known, "check.bad-policy");
    for (const std::string& error : site.errors()) finding.note(error);
    report(Trouble::policy, site.errors().front());
    policy = {};
    // A configless site's policy must not fall with a stray file that it never named.
    if (of_arguments.stands_alone()) {
      finding.level = Level::note;
      finding.headline = cat(site.path(), " cannot be used, so only plugstack.conf's keys hold");
      site = of_arguments;
      policy = site.resolve(step.partition, step.node);
    }
  } else if (site.is_missing()) {
    raise(step.known, "check.no-policy", site.path());
  }
  const bool exempt = is_exempt(policy, step.uid);
  step.site_policy = apply_option(policy, std::nullopt, exempt);
  step.policy = apply_option(policy, option, exempt);
  const bool opted_out = option && option->mode == Mode::off;
  const bool has_none = site.is_missing() && step.policy.mode == Mode::off;
  if (!opted_out && (has_none || !site.errors().empty())) {
    step.checks_nothing = true;
    step.policy.mode = Mode::warn;
  }
}

void read_layout(Step& step, spank_t spank) {
  const uint32_t own_nodes = job_number(spank, S_JOB_NNODES);
  step.job_nodes = number_variable(spank, "SLURM_JOB_NUM_NODES", own_nodes);
  step.leading_job = step.job;
  step.node_list = step.node;
  if (step.is_batch) return;
  // SPANK's items describe one component of a heterogeneous step, and the variables all of it.
  step.nodes = number_variable(spank, "SLURM_STEP_NUM_NODES", own_nodes);
  step.is_heterogeneous = step.nodes != own_nodes;
  step.tasks = job_number(spank, S_JOB_TOTAL_TASK_COUNT);
  step.local_tasks = job_number(spank, S_JOB_LOCAL_TASK_COUNT);
  step.job_nodes = std::max(step.job_nodes, step.nodes);
  if (step.is_heterogeneous) {
    step.leading_job = number_variable(spank, "SLURM_JOB_ID", step.job);
    step.tasks = std::max(step.nodes, number_variable(spank, "SLURM_STEP_NUM_TASKS", 0));
  }
  if (step.nodes > 1) {
    step.node_list = job_variable(spank, "SLURM_STEP_NODELIST").substr(0, max_node_list);
  }
}

void read_places(Step& step) {
  utsname system{};
  uname(&system);
  step.spool = with_names(step.slurm.spool, step.node, cat(before(system.nodename, '.')));
  step.plugin_folders = step.slurm.plugin_folders;
  step.propagates_memlock = step.slurm.propagates_memlock;
  step.libexec = libexec_folder();
}

}  // namespace

bool asks_for_container(spank_t spank) {
  for (const char* const* entry = job_variables(spank); *entry != nullptr; ++entry) {
    const std::string_view name = before(*entry, '=');
    const auto ends_with = [&](std::string_view end) { return name.ends_with(end); };
    // pyxis has --container-image and --container-name; Shifter has --image.
    if (name.starts_with("_SLURM_SPANK_OPTION_") &&
        (ends_with("_image") || ends_with("_container_name") || ends_with("_container"))) {
      return true;
    }
  }
  return !job_variable(spank, "SLURM_CONTAINER").empty();
}

std::optional<Step> read_step(spank_t spank, const Strings& plugin_arguments, bool in_container) {
  Step step;
  step.id = job_number(spank, S_JOB_STEPID);
  // slurmstepd's own variable: the job's copy may be left over from an enclosing job.
  const char* node = getenv("SLURMD_NODENAME");
  if (step.id == SLURM_EXTERN_CONT || node == nullptr) return std::nullopt;
  step.node = node;
  step.uid = job_number(spank, S_JOB_UID);
  step.job = job_number(spank, S_JOB_ID);
  step.partition = short_variable(spank, "SLURM_JOB_PARTITION");
  step.is_batch = step.id == SLURM_BATCH_SCRIPT || step.id == SLURM_INTERACTIVE_STEP;
  step.name = cat(step.job, '.',
                  !step.is_batch                  ? cat(step.id)
                  : step.id == SLURM_BATCH_SCRIPT ? "batch"
                                                  : "interactive");
  step.slurm = read_slurm_settings();
  read_policy(step, plugin_arguments, option_of_step(spank));
  // All that can be done for a batch script is to raise its memlock limit, and to serve its ranks.
  if (step.is_batch && !step.policy.in_rank ? step.policy.mode != Mode::fix
                                            : step.policy.mode == Mode::off) {
    return std::nullopt;
  }
  read_layout(step, spank);
  read_places(step);
  const Strings srun_options = split(short_variable(spank, srun_options_variable), ",");
  step.restarts = number_variable(spank, "SLURM_RESTART_COUNT", 0);
  step.mpi_type = short_variable(spank, "SLURM_MPI_TYPE");
  step.in_container = in_container;
  step.has_task_prolog = has(srun_options, task_prolog_word) ||
                         (step.slurm.has_task_prolog && !step.policy.trust_task_prolog);
  step.kills_on_bad_exit = has(srun_options, kill_word);
  return step;
}

void keep_pmix_off_x11(const Step& step) {
  if (step.policy.depth == Depth::connect && step.mpi_type.starts_with("pmix")) {
    // slurmstepd's own variables do not reach the tasks.
    setenv("HWLOC_COMPONENTS", "-gl", 0);
  }
}

}  // namespace fc
