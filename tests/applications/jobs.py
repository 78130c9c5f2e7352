"""Submits a job script as a user would, and installs what Debian does not have."""

import subprocess
from pathlib import Path
from shlex import quote

from cluster.harness.lab import Cluster
from cluster.harness.launch import Launch
from cluster.harness.paths import STACKS
from cluster.harness.skips import require_root_and

# The nodes share one machine's cores, so no rank may spin or start threads.
SHARED_CORES = "export TMPDIR=$HOME OMP_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1"


def submit(cluster: Cluster, script: str, prepare: str = ":") -> Launch:
    """Runs `prepare` on the login node, and `script` as a batch job with a task on each node."""
    job = quote(f"set -e; unset TMPDIR\n{script}")
    steps = [SHARED_CORES, "set -e", prepare, "set +e", f"batch -N2 --ntasks-per-node=1 {job}"]
    return cluster.run("\n".join(steps))


def healthy(cluster: Cluster, script: str, prepare: str = ":") -> str:
    """The output of a job that must end well without a word from fabric-check."""
    launch = submit(cluster, script, prepare)
    output = launch.stdout + launch.stderr
    assert "fabric-check:" not in output
    assert launch.status == 0
    return output


def from_conda_forge(package: str, version: str) -> Path:
    """The prefix of the package, which is installed on first use."""
    prefix = STACKS / f"{package}-{version}"
    if not (prefix / ".installed").exists():
        require_root_and("micromamba")
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p", str(prefix)]
        subprocess.run([*create, f"{package}={version}"], check=True)
        subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
        (prefix / ".installed").touch()
    return prefix
