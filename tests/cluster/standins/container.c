// Stands in for pyxis, under its name and with three of its options. In task_init it enters new
// user and mount namespaces, applies --container-mounts=SOURCE:TARGET[,...], and replaces all
// variables but Slurm's and PMI's with CONTAINER=<the value of --container-image>.
#define _GNU_SOURCE
#include <sched.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

SPANK_PLUGIN(pyxis, 1)

enum { kImage, kMounts, kEnvironment, kOptions };
static char* values[kOptions];

static int remember(int option, const char* value, int remote) {
  (void)remote;
  free(values[option]);
  values[option] = strdup(value);
  return 0;
}

static bool put(const char* path, const char* format, unsigned id) {
  FILE* file = fopen(path, "we");
  if (file == NULL) return false;
  fprintf(file, format, id, id);
  return fclose(file) == 0;
}

static bool enter_namespaces(void) {
  const uid_t uid = getuid();
  const gid_t gid = getgid();
  // After a change of user, the files of /proc/self belong to root until this is set.
  prctl(PR_SET_DUMPABLE, 1);
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && put("/proc/self/setgroups", "deny", 0) &&
         put("/proc/self/uid_map", "%u %u 1", uid) && put("/proc/self/gid_map", "%u %u 1", gid);
}

static bool apply_mounts(char* list) {
  while (list != NULL) {
    char* target = strsep(&list, ",");
    const char* source = strsep(&target, ":");
    if (target == NULL || mount(source, target, NULL, MS_BIND | MS_REC, NULL) != 0) return false;
  }
  return true;
}

static bool replace_environment(spank_t spank) {
  char** variables = NULL;
  for (int kept = 0; spank_get_item(spank, S_JOB_ENV, &variables) == ESPANK_SUCCESS;) {
    const char* next = variables[kept];
    if (next == NULL) return spank_setenv(spank, "CONTAINER", values[kImage], 1) == ESPANK_SUCCESS;
    if (strncmp(next, "SLURM", 5) == 0 || strncmp(next, "PMI", 3) == 0) {
      ++kept;
      continue;
    }
    char* name = strndup(next, strcspn(next, "="));
    spank_unsetenv(spank, name);
    free(name);
  }
  return false;
}

int slurm_spank_init(spank_t spank, int argc, char** argv) {
  (void)argc, (void)argv;
  static struct spank_option options[kOptions] = {
      {"container-image", "NAME", "run in a container", 1, kImage, remember},
      {"container-mounts", "LIST", "bind mounts", 1, kMounts, remember},
      {"environment", "NAME", "as some sites name the image", 1, kEnvironment, remember},
  };
  for (int i = 0; i < kOptions; ++i) spank_option_register(spank, &options[i]);
  return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char** argv) {
  (void)argc, (void)argv;
  if (values[kImage] == NULL) return 0;
  if (enter_namespaces() && apply_mounts(values[kMounts]) && replace_environment(spank)) return 0;
  perror("container");
  return -1;
}
