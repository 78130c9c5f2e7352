"""The sweep and the doctor with MPICH over UCX over Soft-RoCE."""

from cluster.harness.commands import MPICH
from cluster.harness.experiments import ask, only_finding
from cluster.harness.lab import Cluster

# Without the variable, UCX 1.13 drops every datagram that arrives on Soft-RoCE.
ROCE = "export UCX_UD_VERBS_ETH_DGID_CHECK=n"
# Everything is slow under emulation.
PATIENT = "--hang 120"
SENT = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"


def test_the_sweep_measures_over_verbs(cluster: Cluster) -> None:
    before = int(cluster.outside(f"cat {SENT}"))
    answer = ask(cluster, 2, f"sweep {PATIENT} --slow 5 -- srun {MPICH}", ROCE)
    assert (answer["outcome"], answer["transport"], len(answer["paths"])) == ("ok", "RDMA", 2)
    # Each direction has nine samples of 1 MiB or more, and no packet holds more than 4 KiB.
    assert int(cluster.outside(f"cat {SENT}")) - before >= 2 * 9 * 256


def test_the_doctors_cure_keeps_the_job_on_verbs(cluster: Cluster) -> None:
    answer = ask(cluster, 2, f"doctor {PATIENT} -- srun {MPICH}", f"{ROCE} UCX_TLS=self,sm")
    assert only_finding(answer, "doctor.setting")["help"] == "unset UCX_TLS"
    assert answer["transport"] == "RDMA"
