"""PostgreSQL's programs, installed once for the checkout. Hippo itself would install them into each test's home."""

import os
from functools import cache
from pathlib import Path

from filelock import FileLock

from hippo.db import binaries

_TOOLS = Path(__file__).parents[2] / ".tools" / "postgres"


def programs_of(major=None):
    """The bin folder of that major version, or of any supported one. None where the server couldn't run them."""
    _TOOLS.mkdir(parents=True, exist_ok=True)
    with FileLock(_TOOLS / "install.lock"):
        # Asked for any version, the machine's own goes before those that other tests have left here.
        programs = binaries.find_or_install(_folder_for(major), major, {})
    # Root's server runs as another user, who can't reach into a private checkout.
    return programs if os.geteuid() or all(folder.stat().st_mode & 0o001 for folder in programs.parents) else None


@cache
def put_programs_on_path():
    if programs := programs_of():
        os.environ["PATH"] += f"{os.pathsep}{programs}"


def _folder_for(major):
    (folder := _TOOLS / str(major or "any")).mkdir(exist_ok=True)
    return folder
