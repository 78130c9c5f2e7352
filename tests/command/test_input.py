"""Files that people name on the command line: compressed, in archives, or saved on Windows."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile
from collections.abc import Callable

import pytest
from harness import Site, finish

FAILURE = b"MPIR_pmi_init(167)...: PMI2_Job_GetId returned 14"
# Longer than one block, so that the message is not in the first.
OUTPUT = "".join(f"l\u00ednea {i}\n" for i in range(20000)).encode() + FAILURE


def zipped(*files: bytes) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for number, contents in enumerate(files):
            writer.writestr(f"logs/m\u00fcller-{number}.out", contents)
        writer.writestr("__MACOSX/logs/._0.out", b"\0\5\26\7\n\n")
    return archive.getvalue()


def tarred(contents: bytes) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        member = tarfile.TarInfo("slurm-7.out")
        member.size = len(contents)
        writer.addfile(member, io.BytesIO(contents))
    return archive.getvalue()


FORMS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.compress,
    "two gzip members": lambda text: gzip.compress(text[:99]) + gzip.compress(text[99:]),
    "bzip2 -1": lambda text: bz2.compress(text, 1),
    "xz": lzma.compress,
    "zstd": lambda text: subprocess.check_output(["zstd", "-c"], input=text),
    "zip": zipped,
    "tar.gz": tarred,
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_plain_file(site: Site, form: str) -> None:
    plain = site.run("diagnose", "--json", site.write("plain", OUTPUT))
    assert (plain.names, plain.json["lines"]) == (["pmi.mismatch"], 20001)
    assert site.run("diagnose", "--json", site.write("other", FORMS[form](OUTPUT))) == plain


def test_a_pipe_may_deliver_the_signature_in_pieces(site: Site) -> None:
    process = site.start("diagnose", "--json")
    assert process.stdin
    for byte in gzip.compress(FAILURE):
        process.stdin.write(bytes([byte]))
        process.stdin.flush()
    assert finish(process).names == ["pmi.mismatch"]


def test_the_files_of_an_archive_do_not_run_into_each_other(site: Site) -> None:
    answer = site.run("diagnose", "--json", site.write("two.zip", zipped(b"no line end", FAILURE)))
    assert (answer.names, answer.json["lines"]) == (["pmi.mismatch"], 2)


def test_an_empty_compressed_file_has_no_lines(site: Site) -> None:
    assert site.run("diagnose", "--json", site.write("z", gzip.compress(b""))).json["lines"] == 0


@pytest.mark.parametrize("form", ["gzip", "bzip2 -1", "xz", "zstd", "zip"])
def test_a_file_that_was_cut_short_is_refused(site: Site, form: str) -> None:
    whole = FORMS[form](OUTPUT)
    site.run("diagnose", site.write("cut", whole[: len(whole) // 2])).refused("cut: cannot unpack")


def test_a_limit_holds_for_the_unpacked_size(site: Site) -> None:
    bomb = site.write("bomb.gz", gzip.compress(b" " * (1 << 20)) * 1024)
    site.run("compare", bomb, bomb).refused("larger than the limit")
