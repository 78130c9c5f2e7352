"""`check` and `exec`, on stand-ins for MPI programs and the system's own libfabric."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import DEADLINE, Answer, Site, finish

HELPER = "libexec/fabric-check/fabric-check-probe"


@pytest.fixture
def intel(site: Site, programs: Path) -> Path:
    """No libfabric goes with it, and the host's adapters are left out."""
    site.policy(f"Depth=static Skip=ofi,port,topology PmiLibraryPath={programs}/pmi")
    return programs / "intel/app"


@pytest.fixture
def mpich(site: Site, programs: Path) -> Path:
    site.policy("Fabric=tcp")
    site.environment["FI_PROVIDER"] = "tcp"
    return programs / "mpich/app"


def step(tasks: int, nodes: int = 1) -> dict[str, str]:
    """srun's variables. The job's number keeps concurrent test runs apart."""
    return {
        "SLURM_JOB_ID": str(os.getpid()),
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NUM_NODES": str(nodes),
        "SLURM_STEP_NUM_TASKS": str(tasks * nodes),
        "SLURM_STEP_TASKS_PER_NODE": f"{tasks}(x{nodes})",
    }


def ranks(site: Site, count: int, program: Path, **variables: str) -> list[Answer]:
    started = [site.start("exec", "--", program, **step(count), **variables) for _ in range(count)]
    return [finish(process) for process in started]


def replace_helper(site: Site, moved_prefix: Path, script: str) -> None:
    helper = moved_prefix / HELPER
    helper.rename(f"{helper}.real")
    helper.write_text(f"#!/bin/sh\n{script}\n")
    helper.chmod(0o755)
    site.command = moved_prefix / "bin/fabric-check"


def test_check_passes_a_healthy_launch_and_does_not_run_it(site: Site, mpich: Path) -> None:
    answer = site.run("check", "--mpi", "pmi2", "-N1", "-n4", "--", mpich)
    assert (answer.status, answer.err, len(answer.out.splitlines())) == (0, "", 1)
    assert answer.out.startswith("fabric-check: ok: MPICH 4.0.2, --mpi=pmi2")


def test_check_gives_the_repair_that_it_tried(site: Site, intel: Path, programs: Path) -> None:
    answer = site.run("check", "--json", "-N4", "-n128", "--", intel)
    (finding,) = answer.json["findings"]
    assert (answer.status, answer.json["outcome"]) == (1, "stopped")
    assert "128 separate one-rank jobs" in finding["message"]
    assert finding["repair"] == f"export I_MPI_PMI_LIBRARY={programs}/pmi/libpmi.so.0"


def test_one_task_needs_no_server(site: Site, intel: Path) -> None:
    assert site.run("check", "-n1", "--", intel).status == 0


def test_check_asks_the_programs_own_libfabric(site: Site, mpich: Path) -> None:
    answer = site.run("check", "--json", "--mpi=pmi2", "--", mpich, FI_PROVIDER="absent")
    assert answer.json["findings"][0]["basis"] == "probed"
    assert (answer.status, answer.names) == (1, ["ofi.no-provider"])


def test_check_takes_its_defaults_from_slurm_conf(site: Site, mpich: Path) -> None:
    def check() -> int:
        return site.run("check", "-N1", "-n2", "--", mpich).status

    assert check() == 1
    site.write("slurm.conf", "MpiDefault=pmi2\n")
    assert check() == 0
    site.write("slurm.conf", "PartitionName=farm Default=YES\n")
    site.policy("PartitionName=farm Skip=pmi")
    assert check() == 0


def test_check_sees_through_env(site: Site, intel: Path) -> None:
    words = ["check", "--json", "--mpi=pmi2", "env", "I_MPI_FABRICS=shm", str(intel)]
    assert site.run(*words).names == ["mpi.shm-only"]


def test_check_takes_the_options_words(site: Site, intel: Path) -> None:
    assert site.run("check", "--", intel, SLURM_FABRIC_CHECK="skip:pmi").status == 0
    site.run("check", "--", intel, SLURM_FABRIC_CHECK="fixx").refused("SLURM_FABRIC_CHECK", "fixx")


@pytest.mark.parametrize("mark", [["--"], []])
def test_exec_hands_everything_on(site: Site, mark: list[str]) -> None:
    words = ["--help", "[a,b]", "", "--", "++", "node", "{}"]
    script = 'cat; printf "<%s>" "$@"; exit 7'
    answer = site.run("exec", *mark, "sh", "-c", script, "sh", *words, stdin="in")
    assert answer == Answer(7, "in" + "".join(f"<{word}>" for word in words), "")


def test_exec_leaves_descriptors_and_signals_alone(site: Site) -> None:
    script = ["sh", "-c", "ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status"]
    direct = subprocess.run(script, capture_output=True, text=True, timeout=DEADLINE).stdout
    assert site.run("exec", "--", *script).out == direct


def test_a_healthy_rank_is_silent_and_unchanged(site: Site, mpich: Path) -> None:
    variables = step(1, nodes=1) | {"PMI_FD": "0"}
    answer = site.run("exec", "--", mpich, **variables)
    expected = {f"{name}={value}" for name, value in (site.environment | variables).items()}
    assert (answer.status, answer.err, set(answer.out.splitlines())) == (0, "", expected)


def test_every_rank_is_repaired_and_one_says_so(site: Site, intel: Path, programs: Path) -> None:
    before = set(Path("/dev/shm").glob("fabric-check-ranks.*"))
    answers = ranks(site, 16, intel)
    for answer in answers:
        assert answer.status == 0
        assert f"I_MPI_PMI_LIBRARY={programs}/pmi/libpmi.so.0\n" in answer.out
    (message,) = [answer.err for answer in answers if answer.err]
    assert message.startswith("fabric-check: fixed[pmi.no-server]")
    assert set(Path("/dev/shm").glob("fabric-check-ranks.*")) <= before


def test_no_rank_runs_when_an_error_remains(site: Site, mpich: Path) -> None:
    answers = ranks(site, 4, mpich)
    assert [(answer.status, answer.out) for answer in answers] == [(1, "")] * 4
    (message,) = [answer.err for answer in answers if answer.err]
    assert "--mpi=pmi2" in message


def test_ranks_share_one_probe(site: Site, mpich: Path, moved_prefix: Path) -> None:
    replace_helper(site, moved_prefix, f'echo run >>{site.folder}/probes; exec "$0.real" "$@"')
    answers = ranks(site, 16, mpich, PMI_FD="0")
    assert [(answer.status, answer.err) for answer in answers] == [(0, "")] * 16
    assert (site.folder / "probes").read_text() == "run\n"


def test_a_rank_with_other_variables_gets_its_own_verdict(site: Site, intel: Path) -> None:
    variables = step(2, nodes=2) | {"PMI_FD": "0"}
    assert site.run("exec", "--", intel, **variables).err == ""
    assert "mpi.shm-only" in site.run("exec", "--", intel, **variables, I_MPI_FABRICS="shm").err


def test_under_mpirun_pmi_is_left_alone(site: Site, intel: Path) -> None:
    hydra = {"PMI_SIZE": "4", "MPI_LOCALNRANKS": "1", "I_MPI_FABRICS": "shm"}
    answer = site.run("exec", "--", intel, **hydra)
    assert "I_MPI_FABRICS=shm:ofi\n" in answer.out
    assert "I_MPI_PMI_LIBRARY" not in answer.out


@pytest.mark.parametrize("script", ["kill -SEGV $$", "exec sleep 50"])
def test_a_broken_probe_stops_nothing(
    site: Site, mpich: Path, moved_prefix: Path, script: str
) -> None:
    replace_helper(site, moved_prefix, script)
    site.policy("Timeout=1")
    answers = ranks(site, 4, mpich, PMI_FD="0")
    assert [answer.status for answer in answers] == [0] * 4
    assert "".join(answer.err for answer in answers).count("warning[check.not-checked]") == 1


def test_a_bad_policy_stops_nothing(site: Site, mpich: Path) -> None:
    site.policy("Mdoe=fix")
    answers = ranks(site, 4, mpich)
    assert [answer.status for answer in answers] == [0] * 4
    assert "".join(answer.err for answer in answers).count("policy.conf:1") == 1


@pytest.mark.parametrize(
    ("policy", "words", "status", "speaks"),
    [
        ("", "off", 0, False),
        ("", "warn", 0, True),
        ("", "skip:pmi", 0, False),
        ("Disable=yes", "fix", 0, False),
        ("Mode=enforce UserOverride=no", "off,skip:pmi", 1, True),
    ],
)
def test_exec_heeds_the_option_and_the_policy(
    site: Site, mpich: Path, policy: str, words: str, status: int, speaks: bool
) -> None:
    site.policy(f"Fabric=tcp Depth=static {policy}")
    answer = site.run("exec", "--", mpich, **step(1, nodes=2), SLURM_FABRIC_CHECK=words)
    assert (answer.status, bool(answer.err)) == (status, speaks)


def test_exec_inherits_the_option_of_sbatch(site: Site, mpich: Path) -> None:
    inherited = {"SLURM_SPANK__SLURM_SPANK_OPTION_fabric_check_fabric_check": "skip:pmi"}
    assert [answer.status for answer in ranks(site, 2, mpich, **inherited)] == [0, 0]


def test_a_program_that_cannot_run_has_the_shells_status(site: Site) -> None:
    assert site.run("exec", "--", "./absent").status == 127
    assert site.run("exec", "--", site.write("text", "")).status == 126


def test_check_knows_how_far_the_plugin_may_raise_memlock(site: Site, intel: Path) -> None:
    policy = "Depth=static Skip=ofi,port,topology Fabric=rdma MinMemlock=1T"
    limited = ["prlimit", "--memlock=65536:65536", str(site.command), "check", "--mpi=pmi2"]
    for more, is_repairable in (("", False), ("MaxMemlock=unlimited", True)):
        site.policy(f"{policy} {more}")
        command = [*limited, "--", str(intel)]
        answer = subprocess.run(command, env=site.environment, capture_output=True, text=True)
        assert "error[memlock.low]" in answer.stdout
        assert ("tested" in answer.stdout) == is_repairable
