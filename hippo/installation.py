"""Hippo's folders beside `hippo`. They have no `__init__.py`, so that a team's folders of those names still import."""

from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
_SHARED_NAMES = ("airflow_dags", "deployments", "flows", "qa")


def why_hidden(module: str) -> str | None:
    """What to do, if a module of Hippo's can't be imported because another has its name or its folder's."""
    folder, _, rest = module.partition(".")
    if folder not in _SHARED_NAMES or not (found := find_spec(folder)):
        return None
    if found.origin:
        remedy = "Delete that file (the folder imports without it), or rename the folder"
        remedy = remedy if found.submodule_search_locations else "Rename it"
        return f"{found.origin} hides Hippo's own `{folder}` from Python. {remedy}."
    name = f"{folder}.{rest.partition('.')[0]}"
    if rest and (found := find_spec(name)) and found.origin and ROOT / folder not in Path(found.origin).parents:
        return f"{found.origin} hides Hippo's own `{name}` from Python. Rename it."
    return None
