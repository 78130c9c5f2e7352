"""Two nodes under Mode=fix. Slurm has no default MPI type, as at many sites."""

import os
import subprocess
from collections.abc import Iterator

import pytest

from cluster.harness import paths
from cluster.harness.lab import Cluster
from cluster.harness.skips import pytest_runtest_makereport as pytest_runtest_makereport
from cluster.harness.skips import require_root_and


@pytest.fixture(scope="session")
def application_lab() -> Iterator[Cluster]:
    require_root_and("slurmd", "slurmctld", "srun", "munged", "ip")
    paths.plugin()
    os.umask(0o022)
    subprocess.run([paths.TOOLS / "stacks"], check=True)
    cluster = Cluster(paths.LAB, size=2, patience=180)
    yield cluster
    cluster.down()


@pytest.fixture
def cluster(application_lab: Cluster) -> Iterator[Cluster]:
    application_lab.begin()
    application_lab.policy(f"Mode=fix {os.environ.get('POLICY', '')}")
    yield application_lab
    application_lab.end()
