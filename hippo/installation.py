"""Hippo's folders beside `hippo`. A team may have folders of the same names, whose modules must still import."""

import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
_SHARED_NAMES = ("airflow_dags", "deployments", "flows", "qa")


class SharedPath:
    """A package's `__path__`: every folder of its name on `sys.path`, whenever that was added.

    A namespace package has the same, but gives way to any `qa.py` further along the path, such as a DAG file.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __iter__(self) -> Iterator[str]:
        folders = (Path(entry, self._name).absolute() for entry in (*sys.path, str(ROOT)))
        return iter(dict.fromkeys(str(folder) for folder in folders if os.path.isdir(folder)))  # noqa: PTH112


def why_hidden(module: str) -> str | None:
    """What to do, if a module of Hippo's can't be imported because another has its name or its folder's."""
    folder, _, rest = module.partition(".")
    if folder not in _SHARED_NAMES or not (found := find_spec(folder)):
        return None
    if found.origin and Path(found.origin).parent != ROOT / folder:
        remedy = "Delete that file (the folder imports without it), or rename the folder"
        remedy = remedy if found.submodule_search_locations else "Rename it"
        return f"{found.origin} hides Hippo's own `{folder}` from Python. {remedy}."
    name = f"{folder}.{rest.partition('.')[0]}"
    if rest and (found := find_spec(name)) and found.origin and ROOT / folder not in Path(found.origin).parents:
        return f"{found.origin} hides Hippo's own `{name}` from Python. Rename it."
    return None
