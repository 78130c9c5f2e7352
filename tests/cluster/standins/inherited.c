// Prints what a task inherits, one fact a line. It imports MPI_Init, so it gets the full check.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_lines(const char* label, FILE* file, const char* prefix) {
  char line[512];
  while (file != NULL && fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, prefix, strlen(prefix)) == 0) printf("%s %s", label, line);
  }
}

static void print_file(const char* path, const char* prefix) {
  FILE* file = fopen(path, "re");
  print_lines(path, file, prefix);
  if (file != NULL) fclose(file);
}

// By kind and not by number: PMI_FD's number depends on what slurmstepd has open.
static void print_descriptors(void) {
  for (int fd = 0; fd < 1024; ++fd) {
    struct stat status;
    if (fstat(fd, &status) == 0) printf("descriptor %o\n", status.st_mode & S_IFMT);
  }
}

int main(int argc, char** argv) {
  if (argc > 1) MPI_Init(&argc, &argv);
  print_descriptors();
  const char* fields[] = {"Name",   "Umask",  "Uid",    "Gid",    "Groups", "SigPnd",
                          "ShdPnd", "SigBlk", "SigIgn", "SigCgt", "Cap",    "Cpus_allowed"};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; ++i) {
    print_file("/proc/self/status", fields[i]);
  }
  print_file("/proc/self/limits", "");
  int reaper = 0;
  int death_signal = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &reaper);
  prctl(PR_GET_PDEATHSIG, &death_signal);
  printf("subreaper %d, death signal %d, alarm %u\n", reaper, death_signal, alarm(0));
  printf("has children %d\n", waitpid(-1, NULL, WNOHANG) != -1);
  printf("folder %s\n", get_current_dir_name());
  for (char** variable = environ; *variable != NULL; ++variable) printf("variable %s\n", *variable);
  print_lines("stdin", stdin, "");
  return 0;
}
