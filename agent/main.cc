// fabric-check-agent: checks one node of a step. Task 0 starts it, so it has the task's user,
// cgroups and limits, and whatever becomes of it, the task lives on. Its standard input leads to
// that task.
#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "agent/announce.h"
#include "agent/rank/look.h"
#include "agent/rank/serve.h"
#include "agent/rehearse.h"
#include "base/child.h"
#include "doctor/aftermath.h"
#include "facts/rank.h"
#include "step/rounds.h"

namespace fc {
namespace {

constexpr int task_socket = STDIN_FILENO;
constexpr int relay_socket = 3;
// More than the kernel lets a program's arguments and variables be.
constexpr size_t max_briefing = 64 * mib;

// Leaves no probe behind when the step is cancelled, or the task is killed.
void end_with_the_task() {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&endings, number);
  sigprocmask(SIG_BLOCK, &endings, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  start_detached([endings] {
    int number = 0;
    sigwait(&endings, &number);
    end_all_children();
    _exit(1);
  });
}

// Each of these would otherwise cost milliseconds in every step.
void make_room() {
  // Once there are threads, the kernel waits for a grace period to enlarge the descriptor table.
  constexpr int high_descriptor = 255;
  const Fd high(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, high_descriptor));
  // Symbol tables are read one after another, and can use the same pages.
  mallopt(M_MMAP_THRESHOLD, 4 * mib);
  mallopt(M_TRIM_THRESHOLD, 16 * mib);
}

Launch launch_of(const Assignment& step, const Briefing& briefing) {
  Launch launch{.commands = briefing.commands,
                .environment = Environment(to_argv(briefing.environment).data()),
                .memlock = briefing.memlock,
                .nodes = step.nodes,
                .job_nodes = step.job_nodes,
                .tasks = step.tasks,
                .local_tasks = step.local_tasks,
                .server = pmi_server_named(step.mpi_type),
                .is_batch = step.is_batch,
                .has_task_prolog = step.has_task_prolog,
                .in_container = step.in_container};
  launch.slurm_library_folders = slurm_library_folders(step.plugin_folders);
  launch.defers_to_ranks = !step.rank_door.empty() && step.policy.program.empty();
  return launch;
}

Conclusion take_part(const Assignment& step, const Briefing& briefing, RelayClient& relay) {
  const Strings names = briefing.is_alone ? Strings{step.node} : names_in(step.node_list);
  const auto index = static_cast<NodeIndex>(std::ranges::find(names, step.node) - names.begin());
  if (index == names.size() || (!briefing.is_alone && names.size() != step.nodes)) return {};
  if (const auto answer = briefing.is_alone
                              ? doctor::answer_in(Environment(to_argv(briefing.environment).data()))
                              : std::nullopt) {
    relay.log({*answer, std::vector<NodeSet>(answer->findings.size()), {}});
    return {};
  }
  Examination given{launch_of(step, briefing),
                    step.policy,
                    step.libexec + "/fabric-check-probe",
                    index,
                    step.policy.cache_time == 0 ? nullptr : &relay,
                    step.known,
                    step.checks_nothing || !briefing.excuse.empty(),
                    briefing.task_pids,
                    true};
  given.is_heterogeneous = step.is_heterogeneous;
  if (!briefing.is_multi_prog) {
    given.rehearse = [&](const Repair& repair, Deadline deadline) {
      return rehearse_step(launch_of(step, briefing), step.libexec, repair, deadline);
    };
  }
  const Announcer announce{step, names,
                           briefing.commands.empty() ? "" : briefing.commands.front().front(),
                           from_now(-Seconds(briefing.seconds_used)), relay};
  Finding excuse = make_finding("check.not-checked", {"the setup was"});
  if (!briefing.excuse.empty()) given.known.push_back(excuse.note(briefing.excuse));
  if (names.size() > 1 && !step.can_exchange) {
    if (index == 0)
      announce(
          {Outcome::warned, {{excuse.note("the plugin cannot listen in SlurmdSpoolDir"), {}}}});
    return {};
  }
  if (is_status_step(briefing.commands, step))
    return check_for_status(std::move(given), relay, names);
  const auto extend = [](Deadline until) {
    write_frame(task_socket, FrameKind::patience, encode(Seconds(until - Clock::now()).count()));
  };
  Conclusion conclusion = check_step(std::move(given), &relay, names, {announce, extend},
                                     from_now(Seconds(briefing.seconds_left)));
  announce.see_through(conclusion);
  if (!step.rank_door.empty()) relay.tell_outset(conclusion.outset);
  return conclusion;
}

int run(const Strings& words) {
  prctl(PR_SET_NAME, "fabric-check-agent");
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  if (words == Strings{"ranks"}) return serve_ranks(make_room);
  if (words.size() == 2 && words[0] == "look") return look_at_job(words[1]);
  make_room();
  end_with_the_task();
  const auto briefing =
      decode<Briefing>(read_frame(task_socket, max_briefing).value_or(Frame{}).body);
  RelayClient relay(relay_socket);
  const auto step =
      briefing ? relay.hello(from_now(Seconds(briefing->seconds_left))) : std::nullopt;
  if (!briefing || !step) {
    if (!briefing)
      write_all(STDERR_FILENO, "fabric-check-agent is run by the plugin; try fabric-check check\n");
    return 2;
  }
  const Conclusion conclusion = take_part(*step, *briefing, relay);
  end_all_children();
  return write_frame(task_socket, FrameKind::conclusion, encode(conclusion)) ? 0 : 1;
}

}  // namespace
}  // namespace fc

// A thread may be stuck on a dead file system, so no destructor is waited for.
int main(int count, char** arguments) {
  try {
    _exit(fc::run({arguments + std::min(count, 1), arguments + count}));
  } catch (...) {
    fc::end_all_children();
    _exit(1);
  }
}
