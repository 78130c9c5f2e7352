"""The cluster of tests/cluster, and Apptainer from conda-forge."""

import subprocess
from pathlib import Path

import pytest

from cluster.conftest import adapters as adapters
from cluster.conftest import cluster as cluster
from cluster.conftest import lab as lab
from cluster.harness import paths
from cluster.harness.skips import require_root_and


@pytest.fixture(scope="session")
def apptainer() -> Path:
    require_root_and("micromamba")
    folder = paths.STACKS / "apptainer"
    if not (folder / "bin/apptainer").exists():
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p"]
        subprocess.run([*create, folder, "apptainer"], check=True, umask=0o022)
    return folder / "bin/apptainer"
