"""Runs the installed command in a folder of its own, and writes the files that it reads."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
DEADLINE = 60
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling"}


def tool(*words: str | Path, **variables: str) -> str:
    """The output of a program that must succeed."""
    result = subprocess.run(
        words, env=os.environ | variables, capture_output=True, text=True, timeout=DEADLINE
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)

    @property
    def names(self) -> list[str]:
        return [finding["name"] for finding in self.json["findings"]]

    def refused(self, *causes: str) -> None:
        assert (self.status, self.out) == (2, "")
        assert self.err.startswith("fabric-check: ")
        for cause in causes:
            assert cause in self.err


class Site:
    """A home, a slurm.conf and a policy, so that nothing of the host's is read or written."""

    def __init__(self, folder: Path, prefix: Path) -> None:
        self.folder = folder
        self.command = prefix / "bin/fabric-check"
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "SLURM_CONF": str(self.write("slurm.conf", "")),
            "XDG_STATE_HOME": str(folder / "state"),
        }
        self.policy("")

    def write(self, name: str, contents: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        path.chmod(0o644)
        return path

    def policy(self, text: str) -> None:
        policy = self.write("policy.conf", text)
        self.write("plugstack.conf", f"optional fabric_check.so config={policy}\n")

    def port(self, root: str, adapter: str = "mlx5_0", number: int = 1, **files: str) -> None:
        """Writes an active InfiniBand port. `a__b` names the file a/b."""
        healthy = {
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "link_layer": "InfiniBand",
            "rate": "100 Gb/sec (4X EDR)",
            "lid": "0x5",
            "gids__0": "fe80:0000:0000:0000:506b:4b03:00f0:0001",
            "pkeys__0": "0xffff",
        }
        folder = f"{root}/sys/class/infiniband/{adapter}"
        self.write(f"{folder}/hca_type", "MT4119\n")
        self.write(f"{folder}/fw_ver", "16.35.2000\n")
        for name, value in (healthy | files).items():
            self.write(f"{folder}/ports/{number}/{name.replace('__', '/')}", value + "\n")

    def commands(self) -> list[str]:
        listing = self.run("--help").out.partition("Commands:")[2].partition("Examples:")[0]
        names = re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE)
        assert {"check", "report"} <= set(names)
        return names

    def start(self, *words: str | Path, **variables: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self.command, *words],
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *words: str | Path, stdin: str = "", **variables: str) -> Answer:
        return finish(self.start(*words, **variables), stdin)


def finish(process: subprocess.Popen[bytes], stdin: str = "") -> Answer:
    try:
        out, err = process.communicate(stdin.encode(), timeout=DEADLINE)
    finally:
        process.kill()
    return Answer(process.returncode, out.decode(), err.decode())
