"""Shell scripts that run in the background, with a deadline on every wait."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from shlex import quote

import pytest

# Starts a bash script, here or on another machine that sees the same files.
Spawn = Callable[[Path], object]


def spawn_here(script: Path) -> None:
    subprocess.run(["setsid", "--fork", "bash", script], stdin=subprocess.DEVNULL, check=True)


def wait_for(condition: Callable[[], object], what: Callable[[], str] | str, limit: float) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail(f"waited {limit} s for {what if isinstance(what, str) else what()}")
        time.sleep(0.01)


class Process:
    """Its output goes to files, so that a process that it leaves behind cannot block a reader."""

    def __init__(self, command: str, folder: Path, spawn: Spawn) -> None:
        self._folder = folder
        folder.mkdir(parents=True)
        here = quote(str(folder))
        (folder / "script").write_text(
            f"exec </dev/null >{here}/stdout 2>{here}/stderr\n"
            f"{command}\n"
            f"echo $? >{here}/status\n"
        )
        spawn(folder / "script")

    def read(self, name: str) -> str:
        """Returns "stdout", "stderr" or "status", as far as it is written."""
        path = self._folder / name
        return path.read_bytes().decode(errors="replace") if path.exists() else ""

    def output(self) -> str:
        return self.read("stdout") + self.read("stderr")

    def wait(self, limit: float) -> int:
        wait_for(lambda: self.read("status"), lambda: f"the end of:\n{self.output()[:4000]}", limit)
        return int(self.read("status"))
