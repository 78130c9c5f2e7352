#!/usr/bin/env python3
"""Compares the CPU time that two builds of `fabric-check diagnose` take on large logs."""

import argparse
import random
import resource
import subprocess
import tempfile
from pathlib import Path

OUTPUTS = Path(__file__).resolve().parents[1] / "command/outputs"


def samples() -> dict[str, str]:
    """A log repeats one of these. They differ in how many lines hold a known text."""
    draw = random.Random(1)
    numbers = (" ".join(f"{100 * draw.random():12.6f}" for _ in range(6)) for _ in range(20000))
    steps = (
        f"{draw.randrange(512)}: step {step} time={draw.random():.6f} residual {draw.random():.3e}"
        f" converged after {draw.randrange(40)} iterations"
        for step in range(20000)
    )
    return {
        "columns of numbers": "\n".join(numbers) + "\n",
        "a time step on each line": "\n".join(steps) + "\n",
        "nothing but real errors": "".join(
            output.read_text() for output in sorted(OUTPUTS.glob("*/*.log"))
        ),
    }


def cpu_seconds(command: Path, log: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run([command, "diagnose", log], stdout=subprocess.DEVNULL)
    assert result.returncode in (0, 1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="an installed fabric-check")
    parser.add_argument("candidate", type=Path, help="another one")
    parser.add_argument("--megabytes", type=int, default=1000)
    args = parser.parse_args()
    for name, text in samples().items():
        with tempfile.NamedTemporaryFile("w") as log:
            for _ in range(args.megabytes * 10**6 // len(text)):
                log.write(text)
            log.flush()
            old, new = (cpu_seconds(each, log.name) for each in (args.baseline, args.candidate))
        print(f"{name}: {old:.1f} s and {new:.1f} s, a ratio of {new / old:.2f}", flush=True)


if __name__ == "__main__":
    main()
