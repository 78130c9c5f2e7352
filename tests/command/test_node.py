"""`node`, on small sysfs trees."""

import os

import pytest
from harness import DOWN, Answer, Site


def node(site: Site, *more: str) -> Answer:
    return site.run("node", "--root", "n1", "--json", *more)


def test_a_healthy_node_shows_its_ports(site: Site) -> None:
    site.port("n1")
    answer = site.run("node", "--root", "n1")
    _, row, verdict = answer.out.splitlines()
    assert answer.status == 0
    assert row.split() == "mlx5_0:1 active LinkUp InfiniBand 100 0x5 16.35.2000".split()
    assert verdict == "fabric-check: ok: n1 has 1 of 1 port active"
    assert node(site).json["ports"][0]["rate"] == 100


def test_the_live_node_has_slurms_name(site: Site) -> None:
    site.policy("Fabric=tcp")
    assert site.run("node", "--json", SLURMD_NODENAME="cn7").json["node"] == "cn7"


@pytest.mark.parametrize(
    ("files", "policy", "finding"),
    [
        (DOWN, "", "port.down"),
        ({"state": "2: INIT"}, "", "port.no-subnet-manager"),
        ({"rate": "56 Gb/sec (4X FDR)"}, "MinRate=100", "port.slow"),
        ({"link_layer": "Ethernet"}, "Fabric=infiniband", "port.link-layer"),
        ({}, "NodeName=n[1-4] Devices=mlx5_[0-1]", "port.missing"),
    ],
)
def test_a_fault_is_an_error(site: Site, files: dict[str, str], policy: str, finding: str) -> None:
    site.port("n1", "mlx5_0", 1, **files)
    site.policy(policy)
    answer = node(site)
    assert (answer.status, answer.names, answer.json["ok"]) == (1, [finding], False)


def test_healthy_oddities_are_no_fault(site: Site) -> None:
    site.port("n1", counters__link_downed="255", counters__symbol_error="N/A (no PMA)")
    site.port("n1", "mlx5_0", 2, **DOWN)
    site.port("n1", "mlx5_bond_0", link_layer="Ethernet", lid="0x0", rate="")
    os.symlink("gone", site.folder / "n1/sys/class/infiniband/mlx5_9")
    for _ in range(2):
        answer = node(site)
        assert (answer.status, answer.names, len(answer.json["ports"])) == (0, [], 3)


def test_only_a_promise_makes_no_adapter_a_fault(site: Site) -> None:
    (site.folder / "n1/sys").mkdir(parents=True)
    site.policy("PartitionName=ib Fabric=infiniband")
    assert node(site).status == 0
    assert node(site, "--partition", "ib").names == ["port.missing"]


@pytest.mark.parametrize(
    ("policy", "names"), [("Fabric=tcp", []), ("Skip=port", []), ("Warn=port.down", ["port.down"])]
)
def test_the_policy_can_excuse_a_port(site: Site, policy: str, names: list[str]) -> None:
    site.port("n1", "mlx5_0", 1, **DOWN)
    answer = node(site, "--config", str(site.write("other.conf", policy)))
    assert (answer.status, answer.names) == (0, names)


def test_counters_are_judged_by_growth(site: Site) -> None:
    def look(errors: int, flaps: int) -> Answer:
        site.port("n1", counters__symbol_error=str(errors), counters__link_downed=str(flaps))
        return node(site)

    assert look(65000, 40).names == []
    grown = look(65007, 42)
    assert (grown.status, grown.names) == (0, ["port.errors", "port.flapping"])
    assert "symbol_error rose by 7" in grown.out
    assert "lost its link 2 times" in grown.out
    assert look(65007, 42).names == []
    assert look(3, 0).names == [], "a reset is not growth"
    assert look(4, 0).names == ["port.errors"]


def test_trees_that_share_a_state_file_keep_their_own_counts(site: Site) -> None:
    for root, count in (("n1", "1"), ("n2", "9")):
        site.port(root, counters__symbol_error=count)
        assert site.run("node", "--json", "--root", root, "--state", "counts").names == []


def test_another_file_is_never_replaced_by_counters(site: Site) -> None:
    site.port("n1", counters__symbol_error="1")
    precious = site.write("notes", "keep me\n")
    answer = node(site, "--state", "notes")
    assert (answer.status, answer.names) == (0, ["check.not-checked"])
    assert precious.read_text() == "keep me\n"


def test_sysfs_cannot_hang_the_command_or_reach_the_terminal(site: Site) -> None:
    site.port("n1", phys_state="5: \x1b[2JLinkUp")
    state = site.folder / "n1/sys/class/infiniband/mlx5_0/ports/1/state"
    state.unlink()
    os.mkfifo(state)
    answer = site.run("node", "--root", "n1")
    assert answer.status == 0
    assert "warning[port.unreadable]" in answer.out
    assert "\x1b" not in answer.out


def test_a_wrong_root_is_refused(site: Site) -> None:
    site.port("n1")
    site.run("node", "--root", "n2").refused("n2: No such file")
    site.run("node", "--root", "n1/sys").refused("no folder named sys")


def test_a_bad_policy_is_refused(site: Site) -> None:
    site.policy("\nMdoe=fix")
    site.run("node").refused("policy.conf:2", "did you mean Mode")
