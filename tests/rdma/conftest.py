"""One guest for the whole run. It shares the cluster's folder, so the harness works as usual."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster.harness import paths
from cluster.harness.lab import Cluster
from cluster.harness.skips import pytest_runtest_makereport as pytest_runtest_makereport
from cluster.harness.skips import require_root_and

SHARE = paths.LAB.with_name(f"{paths.LAB.name}-guest")
QUEUE = SHARE / "queue"


@pytest.fixture(scope="session")
def guest_lab() -> Iterator[Cluster]:
    require_root_and("slurmd", "slurmctld", "srun", "munged", "qemu-system-x86_64", "busybox")
    paths.plugin()
    os.umask(0o022)
    subprocess.run([paths.TOOLS / "stacks"], check=True)
    shutil.rmtree(SHARE, ignore_errors=True)
    QUEUE.mkdir(parents=True)
    guest = subprocess.Popen(
        [paths.TOOLS / "rdma-vm", Path(__file__).with_name("serve"), QUEUE],
        env=os.environ | {"RDMA_VM_SHARE": str(SHARE), "RDMA_VM_TIMEOUT": "1800"},
    )

    def spawn_in_guest(script: Path) -> None:
        assert guest.poll() is None, "the guest has ended"
        request = script.with_name(f"{script.parent.name}.request")
        request.write_text(f"{script}\n")
        request.rename(QUEUE / request.name)

    try:
        yield Cluster(SHARE / "lab", size=2, spawn=spawn_in_guest, patience=240)
        (QUEUE / "stop").touch()
        guest.wait(60)
    finally:
        guest.terminate()
        guest.wait()


@pytest.fixture
def cluster(guest_lab: Cluster) -> Iterator[Cluster]:
    """Two nodes that share the device rxe0, with no limit on locked memory."""
    guest_lab.begin()
    yield guest_lab
    guest_lab.end()
