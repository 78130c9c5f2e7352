import os
import shutil
from pathlib import Path

import pytest
from harness import Site, tool

# MPI libraries, Slurm's PMI library and a program, as far as the checks can tell.
STAND_INS = r"""
#include <stdio.h>

#if defined(INTEL)
const char marks[] = "MPIR_CVAR_\0Intel(R) MPI Library 2021.17 for Linux* OS";
void MPI_Init(void) {}
#elif defined(MPICH)
const char marks[] = "MPIR_CVAR_\0MPICH Version:\t4.0.2\n\0ch4:ofi\0PMI_FD\0initack";
void MPI_Init(void) {}
#elif defined(PMI)
void PMI_Init(void) {}
#elif defined(PROGRAM)
extern char** environ;
void MPI_Init(void);

int main(void) {
  MPI_Init();
  for (char** entry = environ; *entry != NULL; ++entry) puts(*entry);
  return 0;
}
#endif
"""


@pytest.fixture(scope="session")
def prefix() -> Path:
    if not os.environ.get("FABRIC_CHECK_PREFIX"):
        pytest.exit("set FABRIC_CHECK_PREFIX to an installed tree, or use tests/run command", 2)
    return Path(os.environ["FABRIC_CHECK_PREFIX"]).resolve()


@pytest.fixture
def moved_prefix(prefix: Path, tmp_path: Path) -> Path:
    """A copy of the installed tree in another place, which a test may alter."""
    return Path(shutil.copytree(prefix, tmp_path / "moved", symlinks=True))


@pytest.fixture
def site(tmp_path: Path, prefix: Path) -> Site:
    return Site(tmp_path, prefix)


@pytest.fixture(scope="session")
def programs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Holds intel/app and mpich/app, which print their environment, and pmi/libpmi.so.0."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "stand_in.c").write_text(STAND_INS)
    compiler = ["cc", str(folder / "stand_in.c"), "-fPIC", "-Wl,--no-as-needed"]
    for name in ("intel", "mpich", "pmi"):
        (folder / name).mkdir()

    def library(path: str, macro: str, *links: str) -> None:
        soname = f"-Wl,-soname,{Path(path).name}"
        tool(*compiler, "-shared", soname, f"-D{macro}", "-o", folder / path, *links)

    def link(path: str) -> list[str]:
        return [str(folder / path), f"-Wl,-rpath,{(folder / path).parent}"]

    library("pmi/libslurm.so.99", "SLURM")
    library("pmi/libpmi.so.0", "PMI", *link("pmi/libslurm.so.99"))
    library("intel/libmpi.so.99", "INTEL")
    library("mpich/libmpi.so.99", "MPICH", "-lfabric")
    for name in ("intel", "mpich"):
        tool(*compiler, "-DPROGRAM", "-o", folder / name / "app", *link(f"{name}/libmpi.so.99"))
    return folder
