"""The memlock limit that tasks really get, on fake adapters.

Raising a hard limit needs a capability that containers often lack, so tests/rdma covers that.
"""

import pytest

from .harness.commands import OPEN_MPI
from .harness.hardware import INFINIBAND, Adapters
from .harness.lab import Cluster

POLICY = f"{INFINIBAND} MinMemlock=1M Scripts=enforce"
PRINT_LIMIT = "bash -c 'ulimit -l'"


@pytest.fixture(autouse=True)
def slurmd_allows_four_mib(cluster: Cluster, adapters: Adapters) -> None:
    adapters.fit()
    limit_slurmd(cluster, "n1 n2", 4096)


def limit_slurmd(cluster: Cluster, nodes: str, kib: int) -> None:
    cluster.alter(nodes, f"prlimit --pid $(cat /run/node-$HOSTNAME.pid) --memlock={kib * 1024}")


def test_enforce_blames_the_submitting_shell(cluster: Cluster) -> None:
    cluster.policy(f"Mode=enforce {POLICY}")
    launch = cluster.run(f"ulimit -Sl 64; srun -N2 {OPEN_MPI}")
    launch.stopped("memlock.low", "64 KiB", "PropagateResourceLimits")


def test_warn_leaves_the_limit_alone(cluster: Cluster) -> None:
    cluster.policy(f"Mode=warn {POLICY}")
    launch = cluster.run(f"ulimit -Sl 64; srun -N2 {PRINT_LIMIT}")
    assert launch.reported_only("warning[memlock.low]").stdout.split() == ["64"] * 2


@pytest.mark.parametrize("option", ["", "--propagate=MEMLOCK"])
def test_fix_raises_every_tasks_soft_limit(cluster: Cluster, option: str) -> None:
    cluster.policy(f"Mode=fix {POLICY}")
    launch = cluster.run(f"ulimit -Sl 64; srun -N2 -n4 {option} {PRINT_LIMIT}")
    assert launch.reported_only("fixed[memlock.low]").stdout.split() == ["4096"] * 4


def test_fix_raises_a_batch_scripts_limit_for_mpiruns_local_ranks(cluster: Cluster) -> None:
    cluster.policy(f"Mode=fix {POLICY}")
    assert cluster.run("ulimit -Sl 64; batch -N2 'ulimit -l'").stdout.split() == ["4096"]


def test_a_plain_program_keeps_its_limit(cluster: Cluster) -> None:
    cluster.policy(f"Mode=fix {POLICY}")
    launch = cluster.run("ulimit -Sl 64; srun -N2 prlimit --memlock --noheadings -o SOFT")
    assert launch.silently().stdout.split() == ["65536"] * 2


def test_slurmds_own_low_limit_is_stopped_and_named(cluster: Cluster) -> None:
    limit_slurmd(cluster, "n2", 64)
    cluster.policy(f"Mode=fix {POLICY}")
    cluster.run(f"srun -N2 {OPEN_MPI}").stopped("memlock.low", "slurmd", on="n2")
