"""`node --prometheus` and the alert rules, through promtool. The cluster's tests have the rest."""

import subprocess

from harness import DEADLINE, DOWN, REPOSITORY, Site, tool


def samples(text: str) -> dict[str, str]:
    subprocess.run(
        ["promtool", "check", "metrics"], input=text.encode(), check=True, timeout=DEADLINE
    )
    lines = (line.removeprefix("fabric_check_") for line in text.splitlines() if line[0] != "#")
    return dict(line.rsplit(" ", 1) for line in lines)


def test_ports_counters_and_findings_become_metrics(site: Site) -> None:
    site.port("n1", "mlx5_0", 1, counters__symbol_error="3")
    site.port("n1", "mlx5_1", 1, **DOWN)
    site.policy("Devices=mlx5_[0-1]")
    answer = site.run("node", "--root", "n1", "--prometheus")
    assert answer.status == 0
    assert (
        samples(answer.out).items()
        >= {
            'port_state{port="mlx5_0:1",state="active"}': "1",
            'port_state{port="mlx5_1:1",state="active"}': "0",
            'port_state{port="mlx5_1:1",state="down"}': "1",
            'port_rate_bytes_per_second{port="mlx5_0:1"}': "12500000000",
            'port_errors_total{port="mlx5_0:1",counter="symbol_error"}': "3",
            'node_findings{finding="port.down",level="error"}': "1",
        }.items()
    )


def test_an_odd_name_stays_one_label(site: Site) -> None:
    site.port("n1", 'a"b\\\nc')
    found = samples(site.run("node", "--root", "n1", "--prometheus").out)
    assert found['port_state{port="a\\"b\\\\?c:1",state="active"}'] == "1"


def test_metrics_leave_a_flap_for_the_health_check_to_see(site: Site) -> None:
    site.port("n1", counters__link_downed="0")
    site.run("node", "--root", "n1")
    site.port("n1", counters__link_downed="1")
    assert site.run("node", "--root", "n1", "--prometheus", "--output", "ports.prom").out == ""
    assert 'counter="link_downed"} 1' in (site.folder / "ports.prom").read_text()
    assert site.run("node", "--json", "--root", "n1").names == ["port.flapping"]


def test_the_alert_rules_pass_their_tests() -> None:
    assert "SUCCESS" in tool(
        "promtool", "test", "rules", REPOSITORY / "etc/monitoring/alerts_test.yml"
    )
