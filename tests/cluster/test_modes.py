"""The five modes, on Intel MPI without PMI: two one-rank jobs, which one variable repairs."""

import pytest

from .harness.commands import SINGLETONS
from .harness.lab import Cluster

REPAIRABLE = "intel 17; srun -N2 --mpi=none $BIN/intel"


@pytest.mark.parametrize("mode", ["off", "log"])
def test_the_quiet_modes_neither_tell_nor_change(cluster: Cluster, mode: str) -> None:
    cluster.policy(f"Mode={mode}")
    cluster.run(REPAIRABLE).ran_alone().silently()


def test_warn_names_the_repair_without_making_it(cluster: Cluster) -> None:
    cluster.policy("Mode=warn")
    cluster.run(REPAIRABLE).ran_alone().reported_only("warning[pmi.no-server]", "I_MPI_PMI_LIBRARY")


def test_enforce_names_the_repair_and_stops(cluster: Cluster) -> None:
    cluster.policy("Mode=enforce")
    cluster.run(REPAIRABLE).stopped("pmi.no-server", "I_MPI_PMI_LIBRARY", "Intel MPI 2021.17")


def test_fix_makes_the_repair_and_says_so(cluster: Cluster) -> None:
    cluster.policy("Mode=fix")
    cluster.run(REPAIRABLE).ran().reported_only("fixed[pmi.no-server]", "I_MPI_PMI_LIBRARY=")


def test_fix_stops_what_it_cannot_repair(cluster: Cluster) -> None:
    cluster.policy("Mode=fix")
    cluster.run(f"srun -N2 {SINGLETONS}").stopped("pmi.no-server", "--mpi=pmi2")
