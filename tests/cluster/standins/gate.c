// A SPANK plugin that makes one node late. Arguments: NODE HOOK REACHED OPEN.
// In that hook on that node it creates the file REACHED, then waits for the file OPEN.
#include <fcntl.h>
#include <slurm/spank.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SPANK_PLUGIN(gate, 1)

static int hold(spank_t spank, const char* hook, int argc, char** argv) {
  const char* node = getenv("SLURMD_NODENAME");
  if (argc != 4 || !spank_remote(spank) || node == NULL) return 0;
  if (strcmp(node, argv[0]) != 0 || strcmp(hook, argv[1]) != 0) return 0;
  close(open(argv[2], O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  while (access(argv[3], F_OK) != 0) usleep(10000);
  return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char** argv) {
  return hold(spank, "init_post_opt", argc, argv);
}

int slurm_spank_task_init(spank_t spank, int argc, char** argv) {
  return hold(spank, "task_init", argc, argv);
}
