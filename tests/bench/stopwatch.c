// A SPANK plugin that loads another, and times each of its hooks.
//
//   optional stopwatch.so PLUGIN LOG [ARGUMENT...]
//
// Each line of LOG is a host, a hook and nanoseconds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

SPANK_PLUGIN(stopwatch, 1)

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int timed(const char* name, spank_t spank, int count, char** arguments) {
  static void* plugin;
  if (plugin == NULL) plugin = dlopen(arguments[0], RTLD_LAZY);
  spank_f* hook = NULL;
  *(void**)&hook = dlsym(plugin, name);
  const long start = now();
  const int status = hook(spank, count - 2, arguments + 2);
  const long taken = now() - start;
  struct utsname host;
  uname(&host);
  const int log = open(arguments[1], O_WRONLY | O_APPEND | O_CLOEXEC);
  dprintf(log, "%s %s %ld\n", host.nodename, name, taken);
  close(log);
  return status;
}

#define TIMED(hook) \
  int hook(spank_t spank, int ac, char** argv) { return timed(#hook, spank, ac, argv); }

TIMED(slurm_spank_init)
TIMED(slurm_spank_init_post_opt)
TIMED(slurm_spank_local_user_init)
TIMED(slurm_spank_task_init_privileged)
TIMED(slurm_spank_task_init)
TIMED(slurm_spank_exit)
