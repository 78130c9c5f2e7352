"""Rehearse=yes and Doctor=SECONDS."""

import json

import pytest

from .harness import paths
from .harness.commands import MPICH, OPEN_MPI, SINGLETONS
from .harness.lab import Cluster

# The rules cannot see this, and predict a failure.
MENDS_ITS_SETTING = """#include <stdlib.h>
__attribute__((constructor)) static void mend(void) { setenv("UCX_TLS", "tcp,self", 1); }
"""
NEXT_STEP = "srun -N1 printenv SLURM_STEP_ID"
SEARCHING = "looking for the cause by experiment"


def test_a_rehearsal_cancels_a_wrong_stop(cluster: Cluster) -> None:
    (cluster.home / "mend.c").write_text(MENDS_ITS_SETTING)
    cluster.outside(f"cd {cluster.home}; mpicc.mpich mend.c {paths.TOOLS}/ring.c -o app")
    launch = "UCX_TLS=self,sm srun -N2 --mpi=pmi2 ./app"
    cluster.policy("Mode=enforce UserOverride=no")
    cluster.run(launch).stopped("ucx.no-transport")
    cluster.policy("Mode=enforce UserOverride=no Rehearse=yes")
    cluster.run(launch).ran().reported_only("warning[ucx.no-transport]", "rehearsed and works")


def test_a_rehearsal_confirms_a_stop_with_an_uneven_layout(cluster: Cluster) -> None:
    cluster.policy("Mode=fix Rehearse=yes")
    cluster.run(f"srun -N2 -n3 {SINGLETONS}").stopped("pmi.no-server", "rehearsed, and failed")


def test_a_healthy_launch_is_not_rehearsed(cluster: Cluster) -> None:
    cluster.policy("Mode=fix Rehearse=yes")
    launch = cluster.run(f"salloc -Q -N2 bash -c \"srun {MPICH}; {NEXT_STEP}\"").ran().silently()
    assert launch.stdout.endswith("\n1\n")


@pytest.mark.parametrize(
    "launch",
    [f"srun {OPEN_MPI}", "mpirun.openmpi -n 2 -N 1 --bind-to none $BIN/openmpi"],
    ids=["srun", "mpirun"],
)
def test_the_search_runs_once_after_a_failure_that_no_rule_knows(
    cluster: Cluster, launch: str
) -> None:
    log = cluster.site / "log"
    cluster.policy(f"Mode=fix InRank=yes Doctor=150 LogFile={log}")
    script = f"{launch}; export OMPI_MCA_coll=tuned,self; {launch} || echo failed; {launch}"
    job = cluster.finish(cluster.start(f'batch -N2 "{script}"'), 4 * cluster.patience)
    assert (job.worlds, job.stderr.count(SEARCHING)) == ([2], 1)
    assert "failed" in job.stdout
    job.reported("error[doctor.setting]", "help: unset OMPI_MCA_coll")
    cluster.wait_until_quiet()
    logged = [found for line in log.open() for found in json.loads(line)["findings"]]
    (answer,) = (found["message"] for found in logged if found["name"] == "doctor.setting")
    assert answer.endswith("help: unset OMPI_MCA_coll")
    assert [file.suffix for file in cluster.home.glob(".cache/fabric-check/*")] == [".searched"]
