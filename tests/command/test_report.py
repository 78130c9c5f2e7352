"""`report`, on logs as the plugin writes them."""

import gzip
import json
from typing import Any

import pytest
from harness import Site


def entry(outcome: str, finding: str = "", blamed: str = "", **members: Any) -> str:
    found = {"name": finding, "level": "error", "nodes": blamed, "message": f"about {finding}"}
    step = {
        "format": 1,
        "time": "2026-03-02T10:00:00Z",
        "job": 4711,
        "step": "0",
        "user": "user1",
        "uid": 1001,
        "partition": "ib",
        "nodes": "cn[1-4]",
        "node_count": 4,
        "mode": "log",
        "outcome": outcome,
        "program": "/opt/app",
        "findings": [found | {"repairable": False}] if finding else [],
        "repairs": [],
        "seconds": 0.05,
    }
    return json.dumps(step | members) + "\n"


def test_logs_of_several_nodes_are_summed_by_finding_node_and_user(site: Site) -> None:
    site.write("a", entry("ok") + entry("would-stop", "port.down", "cn[2-3]"))
    site.write("b", entry("would-stop", "port.down", "cn3", user="user2"))
    site.write("c", entry("would-fix", "pmi.no-server", "cn[1-4]", time="2026-03-01T09:00:00Z"))
    summary = site.run("report", "--json", "a", "b", "c").json
    assert summary["outcomes"] == {"ok": 1, "would-stop": 2, "would-fix": 1}
    assert summary["by_finding"]["port.down"] == {"would-stop": 2}
    assert summary["by_node"] == {"cn2": {"would-stop": 1}, "cn3": {"would-stop": 2}}
    assert summary["by_user"]["user1"] == {"would-stop": 1, "would-fix": 1}

    answer = site.run("report", "a", "b", "c")
    assert answer.status == 0
    assert "4 steps from 2026-03-01T09:00:00Z to 2026-03-02T10:00:00Z" in answer.out
    assert "Mode=fix would have stopped 2 and repaired 1" in answer.out
    assert answer.out.index("cn3") < answer.out.index("cn2")


def test_one_job_is_told_step_by_step(site: Site) -> None:
    log = entry("stopped", "port.down", "cn2", job=7)
    log += "".join(
        entry("fixed", "pmi.no-server", step=str(i), repairs=["export A=b"]) for i in range(1000)
    )
    text = site.run("report", "--job", "4711", "-", stdin=log).out
    assert text.count("step 4711.0 fixed: /opt/app on cn[1-4], user user1") == 1
    assert "error[pmi.no-server]: about pmi.no-server\n  repair: export A=b\n" in text
    assert "999 more steps" in text
    assert "port.down" not in text
    assert "no checked step of job 8" in site.run("report", "--job", "8", "-", stdin=log).out


def test_the_json_of_a_step_has_all_that_was_logged(site: Site) -> None:
    line = entry("stopped", "port.down", "cn2")
    (step,) = site.run("report", "--json", "--job", "4711", "-", stdin=line).json["job_steps"]
    logged = json.loads(line)
    logged["findings"][0] |= {"notes": [], "help": "", "repair": ""}
    assert step == logged


def test_syslog_is_read_among_other_programs_lines(site: Site) -> None:
    log = (
        "Mar  2 10:00:00 cn1 slurmd[7]: launch task {0}\n"
        f"Mar  2 10:00:00 cn1 fabric-check[9]: {entry('ok')}"
        f"2026-03-02T10:00:01.5+00:00 cn1 fabric-check[9]: {entry('warned')}"
    )
    summary = site.run("report", "--json", "-", stdin=log).json
    assert (summary["outcomes"], summary["damaged_lines"]) == ({"ok": 1, "warned": 1}, 0)


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_any_line_end_will_do(site: Site, end: str) -> None:
    site.write("log", "\ufeff" + (entry("ok") * 2000 + "torn\n").replace("\n", end))
    summary = site.run("report", "--json", "log").json
    assert (summary["outcomes"], summary["first_damage"]) == ({"ok": 2000}, "log:2001")


def test_bad_lines_are_counted_and_passed_over(site: Site) -> None:
    bad = [entry("ok")[:60], entry("ok", job="x").strip(), "{" * (3 << 20), entry("ok", format=2)]
    site.write("log", entry("ok") + "\n".join(bad) + entry("ok"))
    summary = site.run("report", "--json", "log").json
    assert summary["outcomes"] == {"ok": 2}
    assert (summary["damaged_lines"], summary["newer_lines"]) == (3, 1)
    assert "3 damaged lines, the first at log:2" in site.run("report", "log").out


def test_a_users_text_cannot_forge_a_line_or_carry_escapes(site: Site) -> None:
    hostile = "x\nforged\x1b[2J"
    log = entry("stopped", hostile, user=hostile, program=hostile)
    for option in ("--verbose", "--job=4711"):
        text = site.run("report", option, "-", stdin=log).out
        assert "x?forged?[2J" in text
        assert "\x1b" not in text


def test_a_host_range_that_was_cut_short_blames_only_whole_names(site: Site) -> None:
    log = entry("stopped", "port.down", "gpu1,cn[10,12,1...") + entry("ok", "check.no-policy")
    blamed = site.run("report", "--json", "-", stdin=log).json["by_node"]
    assert set(blamed) == {"gpu1", "cn10", "cn12"}


def test_long_tables_are_cut_unless_verbose(site: Site) -> None:
    site.write("log", entry("stopped", "port.down", "cn[001-100]"))
    assert "and 85 more" in site.run("report", "log").out
    assert "cn100" in site.run("report", "--verbose", "log").out


def test_what_is_no_log_is_refused(site: Site) -> None:
    site.run("report", "absent").refused("absent: No such file")
    site.run("report", site.write("out", "some job's\noutput\n")).refused("not a log")
    site.run("report", site.write("z", gzip.compress(entry("ok").encode()))).refused("compressed")


def test_an_empty_log_says_so(site: Site) -> None:
    answer = site.run("report", site.write("log", ""))
    assert (answer.status, answer.out) == (0, "These logs hold no checked step.\n")
