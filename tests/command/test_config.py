"""`config`: the policy, and whether Slurm will load the plugin."""

import os
from pathlib import Path

import pytest
from harness import REPOSITORY, Answer, Site, tool

POLICY = """# three levels
PartitionName=DEFAULT Mode=log
PartitionName=ib,gpu Mode=fix Fabric=infiniband \\
    MinRate=100
NodeName=gpu[01-16] MinRate=400
"""


def install_slurm(site: Site, year: int, month: int) -> None:
    source = site.write("auth.c", f"const unsigned plugin_version = {year << 16 | month << 8 | 8};")
    (site.folder / "plugins").mkdir(exist_ok=True)
    tool("cc", "-shared", "-fPIC", source, "-o", site.folder / "plugins/auth_munge.so")


@pytest.fixture(autouse=True)
def slurm(site: Site) -> None:
    install_slurm(site, 22, 5)
    site.write("plugins/fabric_check.so", "\0fabric-check built for Slurm 22.05\0")
    site.write(
        "slurm.conf",
        f"SlurmUser={os.getuid()}\nPluginDir={site.folder}/plugins\n"
        "PartitionName=ib\nPartitionName=gpu\n",
    )


def config(site: Site, *more: str | Path) -> Answer:
    return site.run("config", "--json", *more)


def test_a_node_overrides_its_partition_and_that_the_default(site: Site) -> None:
    def settings(*more: str) -> tuple[str, str]:
        found = config(site, *more).json["settings"]
        return found["Mode"], found["MinRate"]

    site.policy(POLICY)
    assert settings() == ("log", "none")
    assert settings("-p", "gpu") == ("fix", "100")
    assert settings("-p", "gpu", "--node", "gpu07") == ("fix", "400")


def test_the_text_shows_partitions_and_the_plugin(site: Site) -> None:
    site.policy(POLICY)
    answer = site.run("config")
    assert answer.status == 0
    assert "  PartitionName=ib Mode=fix Fabric=infiniband MinRate=100\n" in answer.out
    assert "built for Slurm 22.05, which is installed" in answer.out
    assert "note:" not in answer.out


def test_what_is_printed_is_a_policy_that_means_the_same(site: Site) -> None:
    site.policy("Devices=mlx5_[0-3] MinMemlock=2G Skip=pmi,port.slow LogFile=/log Timeout=2.5")
    settings = config(site).json["settings"]
    site.policy("\n".join(f"{key}={value}" for key, value in settings.items()))
    assert config(site).json["settings"] == settings


def test_the_example_is_valid(site: Site) -> None:
    example = site.write("example.conf", (REPOSITORY / "etc/fabric-check.conf").read_text())
    assert config(site, "--config", example).status == 0


def test_the_plugins_arguments_come_before_the_file(site: Site) -> None:
    site.policy("PartitionName=ib MinRate=200")
    site.write("plugstack.conf", "include plugstack.d/*.conf\n")
    site.write(
        "plugstack.d/a.conf",
        f"optional fabric_check.so config={site.folder}/policy.conf PartitionName=ib Mode=fix "
        "MinRate=100\n",
    )
    settings = config(site, "-p", "ib").json["settings"]
    assert (settings["Mode"], settings["MinRate"]) == ("fix", "200")


SAVED_FORMS = {
    "crlf": POLICY.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + POLICY,
    "tabs": POLICY.replace(" ", "\t"),
    "upper case keys": POLICY.replace("Mode=fix", "MODE=FIX").replace("MinRate", "minrate"),
    "spaces around signs": POLICY.replace("=", " = "),
    "no final newline": POLICY.rstrip(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_policy_means_the_same_however_it_was_saved(site: Site, form: str) -> None:
    site.policy(POLICY)
    clean = config(site, "--node", "gpu01")
    site.policy(SAVED_FORMS[form])
    assert config(site, "--node", "gpu01") == clean


def test_every_error_has_its_line_and_the_nearest_spelling(site: Site) -> None:
    site.policy("Mdoe=fix\n\nMode=enforc\nSkip=port.dwon\n")
    answer = config(site)
    assert (answer.status, answer.json["settings"]) == (1, {})
    wanted = [(1, "Mode"), (3, "enforce"), (4, "port.down")]
    for error, (line, word) in zip(answer.json["errors"], wanted, strict=True):
        assert f"policy.conf:{line}: " in error
        assert f"did you mean {word}?" in error


def test_an_unreadable_draft_is_refused(site: Site) -> None:
    config(site, "--config", "absent.conf").refused("absent.conf: No such file")
    config(site, "--config", ".").refused("Is a directory")
    config(site, "--config", "/dev/zero").refused("limit of 4 MiB")
    config(site, "--config", site.write("wide.conf", POLICY.encode("utf-16"))).refused("UTF-16")


def test_a_policy_that_the_plugin_cannot_use_is_an_error(site: Site) -> None:
    (site.folder / "policy.conf").chmod(0o666)
    assert "writable by others" in config(site).json["errors"][0]
    (site.folder / "policy.conf").unlink()
    assert "does not exist" in config(site).json["errors"][0]


def test_a_plugin_for_another_release_is_an_error(site: Site) -> None:
    install_slurm(site, 24, 11)
    answer = site.run("config")
    assert answer.status == 1
    assert "built for Slurm 22.05, and Slurm 24.11 will not load it" in answer.out


def test_a_plugin_that_slurm_will_not_find_is_an_error(site: Site) -> None:
    (site.folder / "plugins/fabric_check.so").unlink()
    answer = site.run("config")
    assert answer.status == 1
    assert "Slurm will not find fabric_check.so" in answer.out


@pytest.mark.parametrize(
    ("plugstack", "notice"),
    [
        ("", "not enabled"),
        ("required fabric_check.so", "write optional"),
        ("required spank_pyxis.so\noptional fabric_check.so", "before spank_pyxis.so"),
    ],
)
def test_a_doubtful_plugstack_earns_a_note(site: Site, plugstack: str, notice: str) -> None:
    site.write("plugstack.conf", plugstack)
    assert notice in " ".join(config(site, "--config", "policy.conf").json["notices"])


def test_a_partition_that_slurm_lacks_earns_a_note(site: Site) -> None:
    site.policy("PartitionName=ib,gpus Mode=fix")
    assert config(site).json["notices"] == ["slurm.conf has no partition named gpus"]


def test_the_installed_plugin_is_found_and_names_its_release(site: Site, prefix: Path) -> None:
    site.write("plugstack.conf", "")
    report = config(site, "--config", "policy.conf").json
    assert Path(report["plugin"]).is_relative_to(prefix)
    assert float(report["plugin_release"]) > 20
