"""Holds a step at a chosen point, so that tests order events without sleeping."""

from .faults import replace_helper
from .lab import Cluster
from .process import wait_for
from .standins import shared_object


class Gate:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._reached = cluster.home / "gate-reached"
        self._open = cluster.home / "gate-open"

    def in_hook(self, node: str, hook: str, after_ours: bool = False) -> None:
        """Holds `node` in another plugin's init_post_opt or task_init."""
        lines = [
            f"required {shared_object('gate')} {node} {hook} {self._reached} {self._open}",
            self._cluster.plugin_line(),
        ]
        self._cluster.plugstack(*(reversed(lines) if after_ours else lines))

    def in_helper(self, node: str) -> None:
        """Holds `node` as its probe starts."""
        # Like the real helper, it ends with its parent.
        wait = f"until [[ -e {self._open} ]]; do kill -0 $PPID || exit; sleep 0.02; done"
        script = f": >{self._reached}; {wait}"
        replace_helper(self._cluster, node, f"{script}\nreal_helper")

    def wait_until_reached(self) -> None:
        self._cluster.wait_for_file(self._reached)

    def waiting_tasks(self, node: str) -> list[int]:
        """The process ids of a node's tasks that wait for the verdict, once there is one."""
        steps = f"pgrep -x slurmstepd --ns $(cat /run/node-{node}.pid) --nslist uts"
        script = f"""for step in $({steps})
        do pgrep -x fabric-check -P $step || true; done"""
        wait_for(lambda: self._cluster.root(script), f"a task on {node}", self._cluster.patience)
        return [int(pid) for pid in self._cluster.root(script).split()]

    def open(self) -> None:
        self._open.touch()
