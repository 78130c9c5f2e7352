"""scripts/install-dependencies, with a stand-in for dpkg's database. Nothing is installed."""

from harness import REPOSITORY, Site, tool


def missing(site: Site, installed: str) -> set[str]:
    site.write("bin/dpkg-query", f"#!/bin/sh\necho installed {installed}\n").chmod(0o755)
    script = REPOSITORY / "scripts/install-dependencies"
    return set(tool(script, "--list", "demo", PATH=f"{site.folder}/bin:/usr/bin:/bin").split())


def test_schedmds_slurm_is_not_replaced_by_debians(site: Site) -> None:
    assert {name for name in missing(site, "slurm-smd") if "slurm" in name} == {"slurm-smd-dev"}
    assert "slurmd" in missing(site, "bash")
