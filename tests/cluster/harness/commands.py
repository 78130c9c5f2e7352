"""Launches that many tests share."""

# Each works as it stands. MPICH runs on UCX, Open MPI on its own TCP, Intel MPI on libfabric.
MPICH = "--mpi=pmi2 $BIN/mpich"
OPEN_MPI = "--mpi=pmix $BIN/openmpi"
INTEL = "--mpi=pmi2 $BIN/intel"

# MPICH finds no PMI server, so each rank runs alone. No variable can repair that.
SINGLETONS = "--mpi=none $BIN/mpich"

PLAIN = "echo task started"
SCRIPT = "sh -c 'echo task started'"
