"""Drain=yes and Requeue=yes, on fake adapters.

Every test of the suite fails if it drains a node without calling `expect_drain`.
"""

import pytest

from .harness.commands import OPEN_MPI, SCRIPT
from .harness.hardware import INFINIBAND, Adapters
from .harness.lab import Cluster
from .harness.process import wait_for

DRAIN = f"Mode=fix {INFINIBAND} Drain=yes"
REQUEUE = f"Mode=fix {INFINIBAND} Requeue=yes"


def drained_after(cluster: Cluster, command: str) -> dict[str, str]:
    cluster.run(command).stopped("port.down")
    cluster.wait_until_quiet()
    return cluster.drained()


@pytest.mark.parametrize("node", ["n1", "n3"])
def test_the_faulty_node_is_drained_with_the_finding_as_reason(
    cluster: Cluster, adapters: Adapters, node: str
) -> None:
    cluster.expect_drain()
    adapters.unplug(node)
    cluster.policy(DRAIN)
    reasons = drained_after(cluster, f"srun -N3 {OPEN_MPI}")
    assert list(reasons) == [node]
    assert "port.down" in reasons[node]


def test_a_fault_on_most_nodes_drains_none(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2 n3 n4")
    cluster.policy(DRAIN)
    assert drained_after(cluster, f"srun -N4 {OPEN_MPI}") == {}


def test_a_drained_node_keeps_its_reason(cluster: Cluster, adapters: Adapters) -> None:
    cluster.expect_drain()
    adapters.unplug("n2")
    cluster.policy(DRAIN)
    wait = "touch allocated; until [ -e go ]; do sleep 0.02; done"
    job = cluster.start(f'salloc -Q -N3 sh -c "{wait}; srun {OPEN_MPI}"')
    cluster.wait_for_file(cluster.home / "allocated")
    cluster.root(f"scontrol update node=n2 state=drain reason=fan; touch {cluster.home}/go")
    cluster.finish(job).stopped("port.down")
    cluster.wait_until_quiet()
    assert cluster.drained() == {"n2": "fan"}


def test_a_users_option_does_not_turn_draining_on(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2")
    cluster.policy(f"Mode=log {INFINIBAND} Drain=yes")
    assert drained_after(cluster, f"srun -N3 --fabric-check=enforce {OPEN_MPI}") == {}


def test_a_partition_that_slurmctld_does_not_confirm_drains_nothing(
    cluster: Cluster, adapters: Adapters
) -> None:
    adapters.unplug("n2")
    cluster.policy("Mode=fix Fabric=tcp", f"PartitionName=ib {DRAIN}")
    job = int(cluster.run("srun printenv SLURM_JOB_ID").stdout) + 1
    claim = f"SLURM_HET_SIZE=1,SLURM_JOB_ID_HET_GROUP_0={job},SLURM_JOB_PARTITION_HET_GROUP_0=ib"
    assert drained_after(cluster, f"srun -N3 --export=ALL,{claim} {OPEN_MPI}") == {}


def finished_batch_job(cluster: Cluster, options: str, step: str = OPEN_MPI) -> dict[str, str]:
    job = cluster.run(f'sbatch --parsable -N2 -o out {options} --wrap "srun {step}"').stdout.strip()

    def is_over() -> bool:
        state = cluster.root(f"squeue -h -j {job} -o '%T %r'")
        if "BeginTime" in state:
            # Slurm holds a requeued job for two minutes. A restart within the second is refused.
            cluster.root(f"sleep 1.1; scontrol update job {job} StartTime=now")
        return not state

    wait_for(is_over, "the job's end", cluster.patience)
    return cluster.last_job()


def test_a_stopped_batch_job_runs_again_away_from_the_node(
    cluster: Cluster, adapters: Adapters
) -> None:
    adapters.unplug("n2")
    cluster.policy(REQUEUE)
    job = finished_batch_job(cluster, "--exclude=n3")
    assert (job["JobState"], job["Restarts"], job["NodeList"]) == ("COMPLETED", "1", "n[1,4]")
    assert "world=2" in (cluster.home / "out").read_text()


def test_requeues_are_bounded(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2 n3 n4")
    cluster.policy(f"{REQUEUE} MaxRequeues=1")
    job = finished_batch_job(cluster, "--nodelist=n1")
    assert (job["JobState"], job["Restarts"]) == ("FAILED", "1")


@pytest.mark.parametrize("options", ["--no-requeue", "--nodelist=n1,n2"])
def test_a_job_that_cannot_move_is_not_requeued(
    cluster: Cluster, adapters: Adapters, options: str
) -> None:
    adapters.unplug("n2")
    cluster.policy(REQUEUE)
    job = finished_batch_job(cluster, options)
    assert (job["JobState"], job["Restarts"]) == ("FAILED", "0")


def test_a_fault_of_the_jobs_own_is_not_requeued(cluster: Cluster, adapters: Adapters) -> None:
    adapters.fit()
    cluster.policy(f"{REQUEUE} Drain=yes")
    job = finished_batch_job(cluster, "", "--mpi=none $BIN/mpich")
    assert (job["JobState"], job["Restarts"]) == ("FAILED", "0")


def test_a_step_that_is_only_warned_is_not_requeued(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2")
    cluster.policy(REQUEUE)
    job = finished_batch_job(cluster, "", SCRIPT)
    assert (job["JobState"], job["Restarts"]) == ("COMPLETED", "0")
    assert "warning[port.down]" in (cluster.home / "out").read_text()
