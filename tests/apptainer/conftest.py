"""The cluster of tests/cluster, and Apptainer from conda-forge."""

from pathlib import Path

import pytest

from applications.jobs import from_conda_forge
from cluster.conftest import adapters as adapters
from cluster.conftest import cluster as cluster
from cluster.conftest import lab as lab


@pytest.fixture(scope="session")
def apptainer() -> Path:
    return from_conda_forge("apptainer", "1.4") / "bin/apptainer"
