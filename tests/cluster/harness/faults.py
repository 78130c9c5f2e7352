"""Ways to break a node for one test."""

import shutil
from pathlib import Path

from . import paths
from .lab import Cluster


def replace_helper(cluster: Cluster, nodes: str, script: str) -> None:
    """Puts a bash script in the probe helper's place. It may end with `real_helper`."""
    real = cluster.site / paths.helper().name
    if not real.exists():
        shutil.copy(paths.helper(), real)
    text = f'#!/bin/bash\narguments=("$@")\nreal_helper() {{ exec {real} "${{arguments[@]}}"; }}\n'
    stand_in = cluster.site_file(f"helper-{nodes.replace(' ', '-')}", f"{text}{script}\n")
    cluster.alter(nodes, f"mount --bind {stand_in} {paths.helper()}")


def hide(cluster: Cluster, nodes: str, folder: Path | str) -> None:
    cluster.alter(nodes, f"mount -t tmpfs none {folder}")


def remove_plugin(cluster: Cluster, nodes: str) -> None:
    nothing = cluster.site_file("no-plugins", "")
    cluster.alter(nodes, f"mount --bind {nothing} /etc/slurm/plugstack.conf")


def block_for_ever(cluster: Cluster, nodes: str, file: Path | str) -> None:
    """Covers a file with a FUSE mount whose server never answers, as a dead NFS server would."""
    options = "fd=9,rootmode=100000,user_id=0,group_id=0,allow_other"
    cluster.alter(
        nodes,
        f"exec 9<>/dev/fuse; mount -i -c -t fuse -o {options} dead $(readlink -f {file})\n"
        "sleep infinity &",
    )


def fill_disk(cluster: Cluster, nodes: str, folder: Path | str) -> None:
    """Makes a folder a small file system with no room left."""
    cluster.alter(
        nodes,
        f"mkdir -p {folder}; mount -t tmpfs -o size=4k,mode=700 full {folder}\n"
        f"head -c 4096 /dev/zero >{folder}/.ballast",
    )


def add_interfaces(cluster: Cluster, nodes: str, count: int) -> None:
    """More working networks between the nodes."""
    cluster.alter(
        nodes,
        f"""for i in $(seq {count}); do
          ip link add link eth0 name net$i type macvlan mode bridge
          ip addr add 10.98.$i.${{HOSTNAME#n}}/24 dev net$i
          ip link set net$i up
        done""",
    )


def drop_packets(cluster: Cluster, node: str, match: str) -> None:
    """Drops the packets from other compute nodes that nftables' `match` selects, except Slurm's."""
    cluster.alter(
        node,
        f"""nft -f - <<END
        table inet lab {{
          chain input {{
            type filter hook input priority 0
            iif lo accept
            ip saddr 10.99.0.254 accept
            tcp dport 6818 accept
            tcp sport 6818 accept
            {match} drop
          }}
        }}\nEND""",
    )
