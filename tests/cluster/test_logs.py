"""What the administrator is told: a JSON line and a syslog line for each checked step."""

import json
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pytest

from .harness.commands import MPICH, OPEN_MPI, PLAIN, SCRIPT, SINGLETONS
from .harness.faults import fill_disk
from .harness.hardware import INFINIBAND, Adapters
from .harness.lab import USER_ID, Cluster

# A line break, a forged line, a terminal's "clear screen", and a byte that is not UTF-8.
HOSTILE = r"$'x\nfabric-check: error[forged.line]: \e[2J\r\xff'"


def log_with(cluster: Cluster, keys: str) -> None:
    cluster.policy(f"{keys} LogFile={cluster.site}/%n.jsonl")


def entries(cluster: Cluster) -> list[dict[str, Any]]:
    """The step's first node logs, and no other."""
    cluster.wait_until_quiet()
    assert {path.name for path in cluster.site.glob("*.jsonl")} <= {"n1.jsonl"}
    logs = cluster.site.glob("*.jsonl")
    return [json.loads(line) for path in logs for line in path.read_bytes().splitlines()]


@pytest.fixture
def syslog(cluster: Cluster) -> Iterator[socket.socket]:
    """The /dev/log of n1 and n2, each of which gets a copy of /dev for it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(cluster.site / "syslog"))
        listener.setblocking(False)
        cluster.alter(
            "n1 n2",
            f"""mkdir -p /tmp/dev/{{pts,shm}}
            cp -a /dev/{{null,zero,random,urandom,fd}} /tmp/dev
            for folder in pts shm; do mount --bind /dev/$folder /tmp/dev/$folder; done
            ln -s {cluster.site}/syslog /tmp/dev/log
            mount --rbind /tmp/dev /dev""",
        )
        yield listener


def syslog_lines(cluster: Cluster, listener: socket.socket) -> list[bytes]:
    cluster.wait_until_quiet()
    lines = []
    with suppress(BlockingIOError):
        while True:
            lines.append(listener.recv(1 << 16))
    return [line for line in lines if b"fabric-check" in line]


def test_an_entry_says_who_ran_what_where_and_why_it_stopped(
    cluster: Cluster, adapters: Adapters
) -> None:
    adapters.unplug("n2")
    log_with(cluster, f"Mode=fix {INFINIBAND}")
    cluster.run(f"srun -N3 -p ib {OPEN_MPI}").stopped("port.down")
    (entry,) = entries(cluster)
    (finding,) = entry["findings"]
    assert (str(entry["job"]), str(entry["step"])) == (cluster.last_job()["JobId"], "0")
    assert (entry["user"], entry["uid"], entry["partition"]) == ("labuser", USER_ID, "ib")
    assert (entry["nodes"], entry["node_count"]) == ("n[1-3]", 3)
    assert (entry["mode"], entry["outcome"], entry["repairs"]) == ("fix", "stopped", [])
    assert entry["program"].endswith("openmpi")
    assert entry["seconds"] > 0
    assert {"format", "time"} <= entry.keys()
    assert (finding["name"], finding["level"], finding["nodes"]) == ("port.down", "error", "n2")
    assert "mlx5_0" in finding["message"]
    assert finding["repairable"] is False


def test_log_mode_records_what_fix_would_have_done(cluster: Cluster) -> None:
    log_with(cluster, "Mode=log")
    cluster.run(f"srun -N2 {MPICH}").silently()
    cluster.run(f"srun -N2 {SINGLETONS}").silently()
    cluster.run("intel 17; srun -N2 $BIN/intel").silently()
    assert [entry["outcome"] for entry in entries(cluster)] == ["ok", "would-stop", "would-fix"]


def test_a_repair_is_logged(cluster: Cluster) -> None:
    log_with(cluster, "Mode=fix")
    cluster.run("intel 17; srun -N2 $BIN/intel").ran()
    (entry,) = entries(cluster)
    assert entry["outcome"] == "fixed"
    assert "I_MPI_PMI_LIBRARY" in str(entry["repairs"])


def test_steps_that_are_not_checked_are_not_logged(cluster: Cluster) -> None:
    log_with(cluster, "Mode=log")
    cluster.run(f"srun -N2 {PLAIN}").started()
    log_with(cluster, "Mode=off")
    cluster.run(f"srun -N2 {SINGLETONS}").ran_alone()
    assert entries(cluster) == []


def test_syslog_gets_one_line_a_step(cluster: Cluster, syslog: socket.socket) -> None:
    cluster.policy("Mode=fix")
    cluster.run(f"srun -N2 {SINGLETONS}").stopped("pmi.no-server")
    (line,) = syslog_lines(cluster, syslog)
    for word in (b"labuser", b"n[1-2]", b"stopped", b"pmi.no-server"):
        assert word in line
    cluster.policy("Mode=fix Syslog=no")
    cluster.run(f"srun -N2 {SINGLETONS}").stopped("pmi.no-server")
    assert syslog_lines(cluster, syslog) == []


def test_a_users_text_cannot_forge_a_line_or_carry_escapes(
    cluster: Cluster, syslog: socket.socket
) -> None:
    log_with(cluster, "Mode=enforce")
    launch = cluster.run(
        f"name={HOSTILE}; cp $BIN/mpich \"$name\"\n"
        'UCX_NET_DEVICES=$name srun -N2 --mpi=pmi2 "./$name"'
    ).stopped("ucx.no-transport")
    (entry,) = entries(cluster)
    (line,) = syslog_lines(cluster, syslog)
    assert "forged.line" in entry["program"]
    assert "\nfabric-check: error[forged" not in launch.stderr
    for text in (entry["program"], line.decode(), *launch.report.split("\n")):
        assert text.rstrip("\n").isprintable()


def test_a_job_hears_each_warning_once(cluster: Cluster, adapters: Adapters) -> None:
    adapters.unplug("n2")
    log_with(cluster, f"Mode=fix {INFINIBAND}")
    for _ in range(2):
        launch = cluster.run(f'salloc -Q -N2 bash -c "for i in 1 2 3; do srun {SCRIPT}; done"')
        launch.started(6).reported_only("warning[port.down]")
    assert [entry["outcome"] for entry in entries(cluster)] == ["warned"] * 6


def test_a_job_hears_of_every_stop(cluster: Cluster) -> None:
    cluster.policy("Mode=fix")
    launch = cluster.run(f'salloc -Q -N2 bash -c "srun {SINGLETONS}; srun {SINGLETONS}"')
    assert launch.findings == ["error[pmi.no-server]"] * 2


@pytest.mark.parametrize("folder", ["/tmp/full", "/proc/absent"])
def test_a_log_that_cannot_be_written_fails_nothing(cluster: Cluster, folder: str) -> None:
    fill_disk(cluster, "n1", "/tmp/full")
    cluster.policy(f"Mode=fix LogFile={folder}/log")
    healthy = cluster.run(f"srun -N2 {MPICH}").ran().silently()
    assert healthy.stderr == ""
    cluster.run(f"srun -N2 {SINGLETONS}").stopped("pmi.no-server")
    cluster.wait_until_quiet()
    told = f"fabric-check: failure[log]: cannot write LogFile {folder}/log"
    assert (cluster.folder / "log/n1.log").read_text().count(told) == 2


def test_a_stuck_syslog_does_not_hold_a_step(cluster: Cluster, syslog: socket.socket) -> None:
    log_with(cluster, "Mode=fix")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as filler, suppress(BlockingIOError):
        while True:
            filler.sendto(b"unread", socket.MSG_DONTWAIT, syslog.getsockname())
    cluster.run(f"srun -N2 {SCRIPT}").started().silently()
    # The file is written after syslog, and only if that has given way.
    assert len(entries(cluster)) == 1
    assert "failure[log]: syslog" in (cluster.folder / "log/n1.log").read_text()
