// Passes a large message once around all ranks. Rank 0 prints "world=N" if it came back intact.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Large enough for every transport's rendezvous protocol, and for many full-size packets.
enum { kWords = 1 << 18, kFinalizeSeconds = 2 };
static int message[kWords];

// The benchmarks ask to be told of a hang, since it is no part of a launch's cost.
static volatile sig_atomic_t tells_of_hang;

static void succeed(int unused) {
  (void)unused;
  static const char line[] = "MPI_Finalize hung\n";
  _exit(tells_of_hang && write(STDOUT_FILENO, line, sizeof line - 1) < 0);
}

static void say(const char* format, int number) {
  printf(format, number);
  fflush(stdout);
}

static void receive_from(int rank) {
  MPI_Recv(message, kWords, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  // Before MPI_Init, so that a stopped step can be told from one that failed by itself.
  say("task started\n", 0);
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  if (rank > 0) receive_from(rank - 1);
  for (int i = 0; i < kWords; ++i) ++message[i];
  if (size > 1) MPI_Send(message, kWords, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    if (size > 1) receive_from(size - 1);
    for (int i = 0; i < kWords; ++i) {
      if (message[i] != size) MPI_Abort(MPI_COMM_WORLD, 1);
    }
    say("world=%d\n", size);
  }
  MPI_Barrier(MPI_COMM_WORLD);

  // MPICH 4.0 on UCX's TCP transport can hang while it disconnects, long after the launch.
  tells_of_hang = getenv("RING_TELLS_OF_HANG") != NULL;
  signal(SIGALRM, succeed);
  alarm(kFinalizeSeconds);
  MPI_Finalize();
  return 0;
}
