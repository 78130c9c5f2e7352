"""What a user saw of a launch, and the claims that tests make about it."""

import re
from dataclasses import dataclass

STOP_STATUS = 78
MAX_REPORT_LINES = 40


@dataclass(frozen=True)
class Launch:
    status: int
    stdout: str
    stderr: str

    @property
    def report(self) -> str:
        """The plugin's lines and their indented continuations, without srun's --label."""
        text = re.sub(r"(?m)^ *\d+: ", "", self.stderr)
        return "\n".join(re.findall(r"fabric-check:.*(?:\n[ \t]+.*)*", text))

    @property
    def findings(self) -> list[str]:
        """Each finding as it is labelled, such as "error[port.down]"."""
        return re.findall(r"fabric-check: (\w+\[[\w.-]+\])", self.report)

    @property
    def worlds(self) -> list[int]:
        """The size of each MPI job that the ring program completed."""
        return [int(size) for size in re.findall(r"world=(\d+)", self.stdout)]

    @property
    def tasks_started(self) -> int:
        return self.stdout.count("task started")

    def blamed(self, finding: str) -> set[str]:
        """The nodes that a finding's headline names."""
        (headline,) = (line for line in self.report.splitlines() if f"{finding}:" in line)
        nodes = set()
        for ranges in re.findall(r"\bn(\d+|\[[\d,-]+\])", headline):
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges):
                nodes |= {f"n{i}" for i in range(int(first), int(last or first) + 1)}
        return nodes

    def ran(self, world: int = 2) -> "Launch":
        """All ranks ran as one MPI job."""
        assert (self.status, self.worlds) == (0, [world])
        return self

    def ran_alone(self, tasks: int = 2) -> "Launch":
        """Each rank ran as a job of its own."""
        assert (self.status, self.worlds) == (0, [1] * tasks)
        return self

    def started(self, tasks: int = 2) -> "Launch":
        """Every task said that it started, and ended well."""
        assert (self.status, self.tasks_started) == (0, tasks)
        return self

    def silently(self) -> "Launch":
        assert "fabric-check" not in self.stdout
        assert self.report == ""
        return self

    def reported(self, finding: str, *texts: str, on: str = "") -> "Launch":
        """The report has the finding once, holds the texts, and blames exactly the nodes `on`."""
        assert self.findings.count(finding) == 1
        assert len(self.report.splitlines()) <= MAX_REPORT_LINES
        for text in texts:
            assert text in self.report
        if on:
            assert self.blamed(finding) == set(on.split())
        return self

    def reported_only(self, finding: str, *texts: str, on: str = "") -> "Launch":
        assert self.findings == [finding]
        return self.reported(finding, *texts, on=on)

    def stopped(self, name: str, *texts: str, on: str = "") -> "Launch":
        """The step was stopped whole, for the error `name`."""
        assert (self.status, self.tasks_started) == (STOP_STATUS, 0)
        assert self.report.count("stopped before launch") == 1
        return self.reported(f"error[{name}]", *texts, on=on)
