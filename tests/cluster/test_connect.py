"""Depth=connect sends test messages over the transport that the job will use."""

import pytest

from .harness.commands import INTEL, MPICH, OPEN_MPI
from .harness.faults import drop_packets
from .harness.lab import Cluster

pytestmark = pytest.mark.parametrize(
    "command",
    [
        pytest.param(f"srun -N4 {OPEN_MPI}", id="tcp"),
        pytest.param(f"srun -N4 {MPICH}", id="ucx"),
        pytest.param(f"intel 17; srun -N4 {INTEL}", id="libfabric"),
    ],
)


@pytest.fixture(autouse=True)
def connect_depth(cluster: Cluster) -> None:
    cluster.policy("Mode=fix Depth=connect")


def test_open_paths_are_silent(cluster: Cluster, command: str) -> None:
    cluster.run(command).ran(4).silently()


def test_the_node_behind_a_firewall_is_named(cluster: Cluster, command: str) -> None:
    drop_packets(cluster, "n2", "tcp flags syn / syn,ack")
    cluster.run(command).stopped("peers.unreachable", "--exclude=n2", on="n2")


def test_the_node_that_loses_large_packets_is_named(cluster: Cluster, command: str) -> None:
    # Stands in for a path with too small an MTU: veth pairs pass offloaded packets of any size.
    drop_packets(cluster, "n3", "meta length > 1400")
    cluster.run(command).stopped("peers.large-messages", "--exclude=n3", on="n3")
