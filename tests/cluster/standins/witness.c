// A library that notes who loads it, in the file "loaded" beside it: "REAL EFFECTIVE SAVED
// PROGRAM".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// The environment cannot name the file: root's processes would not have the job's.
__attribute__((constructor)) static void note_loader(void) {
  static const char here = 0;
  Dl_info library;
  if (dladdr(&here, &library) == 0) return;
  const char* slash = strrchr(library.dli_fname, '/');
  if (slash == NULL) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/loaded", (int)(slash - library.dli_fname), library.dli_fname);
  uid_t real = 0;
  uid_t effective = 0;
  uid_t saved = 0;
  getresuid(&real, &effective, &saved);
  FILE* file = fopen(path, "ae");
  if (file == NULL) return;
  fprintf(file, "%u %u %u %s\n", real, effective, saved, program_invocation_short_name);
  fclose(file);
}
