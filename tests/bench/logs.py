"""CPU time and peak memory of `report` on a large log, for two builds side by side.

logs.py OLD_COMMAND NEW_COMMAND [LINES]
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROUNDS = 3
FAULTS = [("would-stop", "pmi.mismatch"), ("fixed", "pmi.no-server"), ("stopped", "port.down")]


def step(number: int, chance: random.Random) -> dict[str, Any]:
    """On 2,000 nodes with 500 users. One step in five has a finding."""
    first = chance.randrange(1, 1997)
    nodes = f"cn[{first:04}-{first + 3:04}]"
    outcome, name = chance.choice(FAULTS) if chance.random() < 0.2 else ("ok", "")
    blamed = f"cn{first:04}" if name == "port.down" else nodes
    finding = {"name": name, "level": "error", "nodes": blamed, "message": "m" * 60}
    return {
        "format": 1,
        "time": f"2026-03-{1 + number // 86400 % 28:02}T10:{number // 60 % 60:02}:{number % 60:02}Z",
        "job": 100_000 + number // 2,
        "step": str(number % 2),
        "user": f"user{chance.randrange(500)}",
        "uid": 1001,
        "partition": "ib",
        "nodes": nodes,
        "node_count": 4,
        "mode": "fix",
        "outcome": outcome,
        "program": f"/opt/apps/bin/program{chance.randrange(200)}",
        "findings": [finding | {"repairable": False}] if name else [],
        "repairs": [],
        "seconds": 0.0512,
        "exit_status": chance.randrange(2),
        "run_seconds": 12.5,
        "program_checked": True,
        "mpi": "Open MPI 4.1.4",
        "transport": "ucx over RDMA",
        "job_node_hours": chance.randrange(1, 999),
    }


def measure(command: str, log: Path) -> tuple[float, int]:
    """GNU time, since a child of Python starts with Python's own peak."""
    words = ["/usr/bin/time", "-f", "%U %S %M", command, "report", str(log)]
    user, system, peak = subprocess.run(words, capture_output=True, check=True).stderr.split()
    return float(user) + float(system), int(peak)


def main(old: str, new: str, lines: str = "1000000") -> None:
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("w") as out:
            for number in range(int(lines)):
                print(json.dumps(step(number, chance), separators=(",", ":")), file=out)
        rounds = [(measure(old, log), measure(new, log)) for _ in range(ROUNDS)]
    for index, name in enumerate(("CPU seconds", "peak KiB")):
        before, after = (statistics.mean(one[side][index] for one in rounds) for side in (0, 1))
        print(f"{name}: {before:.1f} -> {after:.1f}, ratio {after / before:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
