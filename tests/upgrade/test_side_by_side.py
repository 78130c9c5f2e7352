"""A step whose nodes run this build and the first release, as during a rolling upgrade."""

import os
from pathlib import Path

import pytest

from cluster.harness.commands import MPICH
from cluster.harness.lab import POLICY_PATH, Cluster


@pytest.mark.parametrize("old", ["n1", "n4", "n1 n2", "n1 n3", "n2 n3 n4", "n1 n2 n4"])
def test_a_mixed_step_runs_without_waiting_out_its_timeout(cluster: Cluster, old: str) -> None:
    plugin = next(Path(os.environ["FABRIC_CHECK_RELEASED"]).rglob("fabric_check.so"))
    plugstack = cluster.site_file("released", f"required {plugin} config={POLICY_PATH}\n")
    cluster.alter(old, f"mount --bind {plugstack} /etc/slurm/plugstack.conf")
    # Any wait for a share of this would outlast the test's patience.
    cluster.policy("Mode=fix Timeout=600")
    launch = cluster.run(f"srun -N4 {MPICH}").ran(4)
    launch.reported_only("warning[peers.not-compared]")
