"""InRank=yes in a real, rootless Apptainer. The image is an empty folder with the host's /usr."""

from pathlib import Path

import pytest

from cluster.harness import paths
from cluster.harness.lab import SPOOL, Cluster


@pytest.fixture
def container(cluster: Cluster, apptainer: Path) -> str:
    """The command that runs the MPICH ring in it."""
    image = cluster.site / "image"
    for folder in ("usr", "etc", "proc", "sys", "dev", "tmp", "var/tmp", "app"):
        (image / folder).mkdir(parents=True)
    for link in ("bin", "lib", "lib64"):
        (image / link).symlink_to(f"usr/{link}")
    cluster.policy("Mode=fix InRank=yes")
    hidden = "--no-mount tmp,cwd,home --pwd /"
    return f"{apptainer} -s exec {hidden} -B /usr,/etc,$BIN:/app {image} /app/mpich"


def test_without_the_binds_the_ranks_run_and_the_loader_prints_nothing(
    cluster: Cluster, container: str
) -> None:
    assert cluster.run(f"srun -N2 --mpi=pmi2 {container}").ran().stderr == ""


def test_with_the_manuals_binds_the_ranks_are_repaired(cluster: Cluster, container: str) -> None:
    binds = f"APPTAINER_BIND={paths.helper().parent},{SPOOL}"
    launch = cluster.run(f"{binds} srun -N2 -n4 --mpi=pmi2 {container}")
    launch.ran(4).reported_only("fixed[ucx.user-namespaces]")
    assert "ld.so" not in launch.stderr
