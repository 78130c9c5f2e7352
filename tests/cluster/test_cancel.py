"""Cancelling a step at each stage of the check ends it, and starts no task."""

from collections.abc import Callable

import pytest

from .harness.commands import MPICH
from .harness.gate import Gate
from .harness.lab import Cluster

# Far past the harness's patience, so that the check's own deadline cannot be what ends the step.
POLICY = "Mode=fix Timeout=600"

STAGES: dict[str, Callable[[Gate], None]] = {
    "first-node-probes": lambda gate: gate.in_helper("n1"),
    "other-node-probes": lambda gate: gate.in_helper("n2"),
}


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(
    "cancel",
    [
        pytest.param("scancel --user=labuser", id="scancel"),
        # srun takes the first Ctrl-C as a question, and a second within a second as an order.
        pytest.param("while kill -INT $(cat {home}/srun.pid); do sleep 0.2; done", id="ctrl-c"),
    ],
)
def test_cancelling_ends_waiting_tasks(
    cluster: Cluster, gate: Gate, stage: str, cancel: str
) -> None:
    cluster.policy(POLICY)
    STAGES[stage](gate)
    srun = cluster.start(f"echo $$ >srun.pid; exec srun -N2 -n4 {MPICH}")
    gate.wait_until_reached()
    for node in ("n1", "n2"):
        gate.waiting_tasks(node)
    cluster.root(cancel.format(home=cluster.home))
    launch = cluster.finish(srun)
    assert launch.status != 0
    assert launch.tasks_started == 0
    # With the gate still shut, so the probe has to be killed too.
    cluster.wait_until_quiet()


@pytest.mark.parametrize("late", ["n1", "n2"])
def test_scancel_ends_a_step_with_a_node_that_has_not_begun(
    cluster: Cluster, gate: Gate, late: str
) -> None:
    cluster.policy(POLICY)
    gate.in_hook(late, "init_post_opt", after_ours=True)
    srun = cluster.start(f"srun -N3 {MPICH}")
    gate.wait_until_reached()
    gate.waiting_tasks("n3")
    cluster.root("scancel --user=labuser")
    gate.open()
    launch = cluster.finish(srun)
    assert launch.status != 0
    assert launch.worlds == []


def test_scancel_after_the_verdict_reaches_the_program(cluster: Cluster) -> None:
    cluster.policy(POLICY)
    srun = cluster.start("srun -N2 --fabric-check sh -c 'touch up-$SLURM_PROCID; exec sleep 600'")
    for rank in range(2):
        cluster.wait_for_file(cluster.home / f"up-{rank}")
    cluster.root("scancel --user=labuser")
    assert cluster.finish(srun).status != 0
