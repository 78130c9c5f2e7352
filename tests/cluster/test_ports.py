"""Ports against the policy's promises. All adapters here are fake sysfs files."""

import pytest

from .harness.commands import MPICH, OPEN_MPI, PLAIN, SCRIPT
from .harness.hardware import DOWN, INFINIBAND, Adapters
from .harness.lab import Cluster

BAD_PORTS = {
    "port.down": (DOWN, "Polling"),
    "port.no-subnet-manager": ({"state": "2: INIT", "lid": "0xffff", "sm_lid": "0x0"}, "mlx5_0"),
    "port.slow": ({"rate": "56 Gb/sec (4X FDR)"}, "56"),
    "port.link-layer": ({"link": "Ethernet"}, "Ethernet"),
}


@pytest.fixture(autouse=True)
def infiniband_partition(cluster: Cluster, adapters: Adapters) -> None:
    adapters.fit()
    cluster.policy(f"Mode=fix {INFINIBAND} MinRate=100")


@pytest.mark.parametrize("finding", BAD_PORTS)
def test_a_bad_port_is_stopped_and_its_node_named(
    cluster: Cluster, adapters: Adapters, finding: str
) -> None:
    settings, cause = BAD_PORTS[finding]
    adapters.fit("n2", **settings)
    launch = cluster.run(f"srun -N3 {OPEN_MPI}").stopped(finding, cause, "--exclude=n2", on="n2")
    assert len(launch.findings) == 1


def test_a_missing_adapter_is_stopped(cluster: Cluster, adapters: Adapters) -> None:
    adapters.remove("n1")
    cluster.run(f"srun -N3 {OPEN_MPI}").stopped("port.missing", on="n1")


def test_a_spare_port_may_be_down_unless_the_nodes_line_names_it(
    cluster: Cluster, adapters: Adapters
) -> None:
    adapters.fit(name="mlx5_1", **DOWN)
    cluster.run(f"srun -N2 {OPEN_MPI}").ran().silently()
    cluster.policy(f"Mode=fix {INFINIBAND}", "NodeName=n[2-4] Devices=mlx5_[0-1]")
    cluster.run(f"srun -N2 {OPEN_MPI}").stopped("port.down", "mlx5_1", on="n2")


def test_a_step_on_one_node_needs_no_port(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n1")
    cluster.run(f"srun -w n1 -n2 {MPICH}").ran().silently()


def test_a_plain_program_needs_no_port_unless_it_asks(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2")
    cluster.run(f"srun -N2 {PLAIN}").started().silently()
    cluster.run(f"srun -N2 --fabric-check {PLAIN}").stopped("port.down", on="n2")


def test_a_script_is_stopped_only_if_the_site_says_so(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2")
    cluster.run(f"srun -N2 {SCRIPT}").started().reported_only("warning[port.down]", on="n2")
    cluster.policy(f"Mode=fix {INFINIBAND} Scripts=enforce")
    cluster.run(f"srun -N2 {SCRIPT}").stopped("port.down", on="n2")


def test_an_adapter_that_verbs_cannot_see_breaks_the_promise(cluster: Cluster) -> None:
    cluster.policy("Mode=fix Fabric=infiniband")
    cluster.run(f"srun -N2 {MPICH}").stopped("verbs.no-device", "mlx5_0")


def test_silent_tcp_is_an_error_only_where_rdma_is_promised(cluster: Cluster) -> None:
    cluster.policy("Mode=fix Skip=verbs.no-device", "PartitionName=ib Fabric=infiniband")
    cluster.run(f"srun -N2 {MPICH}").ran().reported_only("warning[net.silent-tcp]", "mlx5_0")
    cluster.run(f"srun -N2 -p ib {MPICH}").stopped("net.silent-tcp", "mlx5_0")


def test_a_narrow_pcie_link_is_a_warning(cluster: Cluster, adapters: Adapters) -> None:
    (adapters.folder("n2") / "mlx5_0/device/current_link_width").write_text("4\n")
    cluster.run(f"srun -N2 {OPEN_MPI}").ran().reported_only("warning[topology.pcie]", on="n2")
