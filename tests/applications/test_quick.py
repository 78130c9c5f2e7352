"""Applications that install and run in seconds. Each healthy job gives its answer in silence."""

import re

import pytest

from cluster.harness.lab import Cluster
from cluster.harness.skips import require_root_and

from .jobs import healthy, submit

OPEN_MPI_LAUNCHERS = ["srun --mpi=pmix", "mpirun.openmpi"]

FORTRAN = """cat >sum.f90 <<'END'
use mpi_f08
integer :: rank, total
call MPI_Init()
call MPI_Comm_rank(MPI_COMM_WORLD, rank)
call MPI_Allreduce(rank + 1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
print '(a,i0)', 'sum=', total
call MPI_Finalize()
end
END
mpif90.{} sum.f90 -o sum"""


@pytest.mark.parametrize(
    ("mpi", "launcher"),
    [
        ("mpich", "srun --mpi=pmi2"),
        ("mpich", "mpirun.mpich"),
        *(("openmpi", launcher) for launcher in OPEN_MPI_LAUNCHERS),
    ],
)
def test_fortran(cluster: Cluster, mpi: str, launcher: str) -> None:
    require_root_and("gfortran")
    output = healthy(cluster, f"{launcher} ./sum", FORTRAN.format(mpi))
    assert re.findall(r"sum=(\d+)", output) == ["3", "3"]


def test_fortran_without_a_pmi_server_is_stopped(cluster: Cluster) -> None:
    require_root_and("gfortran")
    submit(cluster, "srun ./sum", FORTRAN.format("mpich")).stopped("pmi.no-server", "--mpi=pmi2")


@pytest.mark.parametrize("launcher", OPEN_MPI_LAUNCHERS)
def test_hpcc(cluster: Cluster, launcher: str) -> None:
    require_root_and("hpcc")
    # A matrix of order 100 on a grid of 1 by 2. hpcc reads the first word of each line.
    values = "- - out 8 1 100 1 20 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 100 0 20"
    healthy(cluster, f"{launcher} hpcc", f"printf '%s\\n' {values} >hpccinf.txt")
    results = (cluster.home / "hpccoutf.txt").read_text().splitlines()
    assert {"Success=1", "CommWorldProcs=2"} <= set(results)


@pytest.mark.parametrize("launcher", OPEN_MPI_LAUNCHERS)
def test_mpi4py(cluster: Cluster, launcher: str) -> None:
    program = 'from mpi4py import MPI; print(f"sum={MPI.COMM_WORLD.allreduce(21)}")'
    output = healthy(cluster, f"{launcher} /usr/bin/python3 sum.py", f"echo '{program}' >sum.py")
    assert re.findall(r"sum=(\d\d)", output) == ["42", "42"]


@pytest.mark.parametrize("launcher", ["srun --mpi=pmi2", "mpirun"])
def test_intels_benchmarks(cluster: Cluster, launcher: str) -> None:
    benchmark = f"{launcher} IMB-MPI1 PingPong -msglog 0:1 -iter 2"
    assert "#processes = 2" in healthy(cluster, benchmark, "intel 17")
