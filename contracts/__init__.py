"""Machine-readable contracts, read at run time."""

from importlib.resources import files
from typing import Any

import yaml


def load(name: str) -> dict[str, Any]:
    return yaml.load(files(__name__).joinpath(name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
