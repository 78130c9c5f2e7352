"""Builds the C programs and plugins of tests/cluster/standins."""

import subprocess
from functools import cache
from pathlib import Path

from .paths import LAB

SOURCES = Path(__file__).resolve().parents[1] / "standins"


@cache
def build(name: str, compiler: str = "cc", *flags: str) -> Path:
    output = LAB / "standins" / name
    output.parent.mkdir(parents=True, exist_ok=True)
    source = SOURCES / f"{Path(name).stem}.c"
    subprocess.run([compiler, "-Wall", "-Wextra", source, "-o", output, *flags], check=True)
    return output


def shared_object(name: str) -> Path:
    return build(f"{name}.so", "cc", "-shared", "-fPIC")
