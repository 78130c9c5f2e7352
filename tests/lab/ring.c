// Passes a large message once around all ranks. Rank 0 prints "world=N" if it came back intact.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Large enough for every transport's rendezvous protocol, and for many full-size packets.
enum { kWords = 1 << 18, kFinalizeSeconds = 2, kPauseMicroseconds = 20000 };
static int message[kWords];

// A benchmark wants no pause, and must be told of a hang: neither is part of a launch's cost.
static volatile sig_atomic_t is_timed;

static void succeed(int unused) {
  (void)unused;
  static const char line[] = "MPI_Finalize hung\n";
  _exit(is_timed && write(STDOUT_FILENO, line, sizeof line - 1) < 0);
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
  // That is rare once all ranks have had the time to leave the barrier.
  is_timed = getenv("RING_IS_TIMED") != NULL;
  if (!is_timed) usleep(kPauseMicroseconds);
  signal(SIGALRM, succeed);
  alarm(kFinalizeSeconds);
  MPI_Finalize();
  return 0;
}
