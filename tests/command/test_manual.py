"""`explain`, and that the manual keeps up with the product."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import COMMANDS, DEADLINE, REPOSITORY, Site

DOCS = REPOSITORY / "docs"
PAGES = ["man1/fabric-check.1", "man5/fabric-check.conf.5", "man8/fabric_check.8"]


def man_source(prefix: Path, page: str) -> str:
    return (prefix / "share/man" / page).read_text().replace("\\-", "-")


def test_every_finding_has_a_page(site: Site) -> None:
    entries = site.run("explain", "--json").json["findings"]
    assert len(site.run("explain").out.splitlines()) == len(entries) > 50
    for entry in entries:
        page = " ".join(site.run("explain", entry["name"]).out.split())
        assert entry["explanation"] in page
        assert entry["remedy"] in page


def test_a_group_lists_its_findings(site: Site) -> None:
    assert site.run("explain", "--json", "memlock").names == ["memlock.low", "memlock.registration"]


def test_a_label_can_be_pasted(site: Site) -> None:
    assert site.run("explain", "--json", "error[port.down]:").names == ["port.down"]


def test_the_findings_page_is_current(site: Site) -> None:
    is_current = site.run("explain", "--markdown").out == (DOCS / "findings.md").read_text()
    assert is_current, "run: fabric-check explain --markdown >docs/findings.md"


def test_the_guide_agrees_with_diagnose(site: Site) -> None:
    guide = (DOCS / "troubleshooting.md").read_text()
    rows = re.findall(r"^\| `([^`]+)` \| \[([a-z.-]+)\]\(findings.md#(\S+)\)", guide, re.MULTILINE)
    assert len(rows) > 20
    for text, name, anchor in rows:
        assert name in site.run("diagnose", "--json", stdin=text).names, text
        assert anchor == name.replace(".", "")


def test_every_key_is_documented(site: Site, prefix: Path) -> None:
    keys = site.run("config", "--json").json["settings"]
    assert "Mode" in keys
    for key in keys:
        assert f"`{key}`" in (DOCS / "policy.md").read_text()
        assert f" {key}=" in man_source(prefix, PAGES[1])


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(site: Site, prefix: Path, command: str) -> None:
    listing = site.run(command, "--help").out.partition("Options:")[2].partition("Examples:")[0]
    for word in (command, *re.findall(r"--[a-z]+", listing)):
        assert word in man_source(prefix, PAGES[0])
        assert word in (DOCS / "command.md").read_text()


@pytest.mark.parametrize("page", PAGES)
def test_a_man_page_renders_without_warnings(prefix: Path, page: str) -> None:
    command = ["man", "--warnings", "--local-file", str(prefix / "share/man" / page)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert (result.returncode, result.stderr) == (0, "")
    assert "SEE ALSO" in result.stdout
