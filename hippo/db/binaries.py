"""PostgreSQL's programs: the machine's own where they fit, else a copy installed once from conda-forge."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hippo.errors import ConfigError, TransientError

OLDEST_MAJOR = 15
INSTALLED_MAJOR = 17
_LONGEST_PREFIX = 255  # conda writes the prefix into a fixed space in each binary
_PROGRAMS = ("postgres", "initdb", "pg_ctl", "psql")
_PACKAGE_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql@*/bin")


def find_or_install(folder: Path, major: int | None, as_server: dict[str, Any]) -> Path:
    """The bin folder of that major version, or of any supported one, that the server's account can run."""
    for candidate in (*folder.glob("programs-*/bin"), *_machine_folders()):
        found = _major_version(candidate, as_server)
        if found >= OLDEST_MAJOR and major in (None, found):
            return candidate
    return _install(folder, major or INSTALLED_MAJOR)


def _machine_folders() -> Iterator[Path]:
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    for pattern in _PACKAGE_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_version(candidate: Path, as_server: dict[str, Any]) -> int:
    """Zero for programs that are incomplete or don't run."""
    if not all(os.access(candidate / name, os.X_OK) for name in _PROGRAMS):
        return 0
    try:
        version = subprocess.run([candidate / "postgres", "--version"], capture_output=True, text=True, **as_server)
    except OSError:
        return 0
    match = re.search(r"\(PostgreSQL\) (\d+)", version.stdout)
    return int(match[1]) if match else 0


def _install(folder: Path, major: int) -> Path:
    prefix = folder / f"programs-{major}"
    if len(bytes(prefix)) > _LONGEST_PREFIX:
        raise ConfigError(f"HIPPO_HOME is too long to install PostgreSQL in. Shorten it, or install version {major}.")
    print(f"Installing PostgreSQL {major} from conda-forge into {prefix} (once).", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder) as scratch:
        # A process of its own has no running event loop, and a umask that lets the server's account read the files.
        installer = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(major), scratch, prefix],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            umask=0o022,
        )
        if installer.returncode:
            raise TransientError(
                f"Couldn't install PostgreSQL {major} from conda-forge ({installer.stderr.strip()[-300:]}). Check the "
                f"network and try again, install PostgreSQL {major} yourself, or set HIPPO_DATABASE_URL."
            )
        shutil.rmtree(prefix, ignore_errors=True)
        Path(scratch, "programs").rename(prefix)
    return prefix / "bin"


async def _download(major: str, scratch: Path, prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    packages = await solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        gateway=Gateway(cache_dir=scratch / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(
        packages,
        scratch / "programs",
        alternative_target_prefix=prefix,
        cache_dir=scratch / "packages",
        show_progress=False,
    )


if __name__ == "__main__":
    try:
        asyncio.run(_download(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:  # rattler's errors share no base class
        sys.exit(str(error).partition("\n")[0])
    os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
