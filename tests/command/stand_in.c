// MPI libraries, Slurm's PMI library and a program, as far as the checks can tell. conftest.py
// chooses the part with a macro.
#include <stdio.h>

#if defined(INTEL)
const char marks[] = "MPIR_CVAR_\0Intel(R) MPI Library 2021.17 for Linux* OS";
void MPI_Init(void) {}
#elif defined(MPICH)
const char marks[] = "MPIR_CVAR_\0MPICH Version:\t4.0.2\n\0ch4:ofi\0PMI_FD";
void MPI_Init(void) {}
#elif defined(PMI)
void PMI_Init(void) {}
#elif defined(PROGRAM)
extern char** environ;
void MPI_Init(void);

int main(void) {
  MPI_Init();
  for (char** entry = environ; *entry != NULL; ++entry) puts(*entry);
  return 0;
}
#endif
