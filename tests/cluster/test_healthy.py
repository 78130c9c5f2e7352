"""Launches that work are neither stopped nor talked about, even in the strongest mode."""

import pytest

from .harness.commands import INTEL, MPICH, OPEN_MPI, PLAIN
from .harness.hardware import DOWN, Adapters
from .harness.lab import Cluster

HEALTHY = {
    "mpich": f"srun -N2 {MPICH}",
    "open-mpi": f"srun -N2 {OPEN_MPI}",
    "open-mpi-provider-by-its-first-letters": "OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi"
    f" OMPI_MCA_mtl_ofi_provider_include=tc srun -N2 {OPEN_MPI}",
    "intel-built-in-pmi": f"intel 17; srun -N2 {INTEL}",
    "intel-pmi1-library": "intel 17; I_MPI_PMI_LIBRARY=$LIB/libpmi.so.0 srun -N2 $BIN/intel",
    "intel-pmi2-library": f"intel 14; I_MPI_PMI_LIBRARY=$LIB/libpmi2.so.0 srun -N2 {INTEL}",
    "intel-provider-in-capitals": f"intel 14; I_MPI_OFI_PROVIDER=TCP srun -N2 {INTEL}",
    "intel-shm-on-one-node": f"intel 17; I_MPI_FABRICS=shm srun -N1 -n2 {INTEL}",
    "mpich-program-on-preloaded-intel-mpi": "intel 17; srun -N2 env UCX_TLS=rc"
    " LD_PRELOAD=$I_MPI_ROOT/lib/libmpi.so.12 I_MPI_PMI_LIBRARY=$LIB/libpmi.so.0 $BIN/mpich",
    "ucx-shm-on-one-node": f"UCX_TLS=self,sm srun -N1 -n2 {MPICH}",
    "small-memlock-over-tcp": f"ulimit -l 64; srun -N2 {MPICH}",
    "batch-job": f'batch -N2 "srun {MPICH}"',
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_launch_is_silent(cluster: Cluster, name: str) -> None:
    cluster.policy("Mode=fix")
    cluster.run(HEALTHY[name]).ran().silently()


def test_a_single_task_needs_no_pmi_server(cluster: Cluster) -> None:
    cluster.policy("Mode=fix")
    cluster.run("srun -n1 --mpi=none $BIN/mpich").ran(world=1).silently()


def test_the_sites_default_mpi_type_counts(cluster: Cluster) -> None:
    cluster.boot("MpiDefault=pmi2")
    cluster.policy("Mode=fix")
    cluster.run("srun -N2 $BIN/mpich").ran().silently()


def test_a_plain_program_is_not_judged_by_mpi_variables(cluster: Cluster) -> None:
    cluster.policy("Mode=fix")
    cluster.run(f"FI_PROVIDER=verbs UCX_TLS=self srun -N2 {PLAIN}").started().silently()


def test_an_unused_adapter_may_be_down(cluster: Cluster, adapters: Adapters) -> None:
    adapters.fit("", **DOWN)
    cluster.policy("Mode=fix")
    cluster.run(f"srun -N2 {OPEN_MPI}").ran().silently()
