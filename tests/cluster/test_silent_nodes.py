"""Nodes that do not take part in time: slow, dead, or without the plugin."""

import pytest

from .harness.commands import MPICH, PLAIN
from .harness.faults import remove_plugin
from .harness.gate import Gate
from .harness.hardware import INFINIBAND, Adapters
from .harness.lab import Cluster
from .harness.process import wait_for

NOT_COMPARED = "warning[peers.not-compared]"
POLICY = "Mode=fix Timeout=3"


@pytest.mark.parametrize("node", ["n1", "n3"])
def test_a_node_without_the_plugin_is_reported_once(cluster: Cluster, node: str) -> None:
    # Waiting for that node would outlast the test's patience.
    cluster.policy("Mode=fix Timeout=600")
    remove_plugin(cluster, node)
    cluster.run(f"srun -N3 {MPICH}").ran(3).reported_only(NOT_COMPARED, on=node)


@pytest.mark.parametrize("node", ["n1", "n3"])
def test_nobody_waits_for_a_slow_node(cluster: Cluster, gate: Gate, node: str) -> None:
    cluster.policy(POLICY)
    gate.in_hook(node, "init_post_opt")
    srun = cluster.start(f"srun -N3 --unbuffered {MPICH}")
    wait_for(lambda: srun.output().count("task started") == 2, "two tasks", cluster.patience)
    gate.open()
    cluster.finish(srun).ran(3).reported_only(NOT_COMPARED, on=node)


def test_a_silent_node_rules_out_a_repair_that_all_must_share(cluster: Cluster) -> None:
    cluster.policy(POLICY)
    remove_plugin(cluster, "n3")
    launch = cluster.run("intel 17; srun -N3 $BIN/intel").reported(NOT_COMPARED, on="n3")
    launch.reported("error[pmi.no-server]", "no repair was made")
    assert launch.status != 0


def test_a_stop_kills_the_rank_that_could_not_be_told(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2")
    cluster.policy(f"{POLICY} {INFINIBAND}")
    remove_plugin(cluster, "n3")
    launch = cluster.run(f"srun -N3 {MPICH}").reported("error[port.down]", on="n2")
    assert "is killed" in launch.report
    assert launch.status != 0
    assert launch.tasks_started <= 1


@pytest.mark.parametrize("node", ["n1", "n2"])
def test_a_slurmd_that_dies_in_mid_exchange_hangs_nobody(
    cluster: Cluster, gate: Gate, node: str
) -> None:
    cluster.policy("Mode=fix Timeout=4")
    gate.in_hook("n3", "task_init")
    srun = cluster.start(f"srun -N3 --fabric-check {PLAIN}")
    gate.wait_until_reached()
    gate.waiting_tasks(node)
    # The sleeper keeps the node's namespaces within reach.
    pid_file = f"/run/node-{node}.pid"
    cluster.alter(node, f"old=$(cat {pid_file}); sleep 600 & echo $! >{pid_file}; kill -9 $old")
    gate.open()
    wait_for(lambda: srun.output().count("task started") == 3, "all tasks", cluster.patience)
    cluster.alter(node, "slurmd")
    cluster.finish(srun).started(3).reported_only(NOT_COMPARED)
