"""The machine-readable contracts in `contracts/`, read at run time."""

from typing import Any

import yaml

from hippo.installation import ROOT

FOLDER = ROOT / "contracts"


def load(name: str) -> dict[str, Any]:
    return yaml.load((FOLDER / name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
