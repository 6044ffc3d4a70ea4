"""Short ways to write records, deliver them and look at the result."""

import json
from itertools import count
from pathlib import Path
from uuid import UUID

from psycopg.rows import tuple_row

from hippo.db.connection import transaction
from hippo.pipeline import run_direct
from hippo.request import RunRequest

NPI, OTHER_NPI, UNKNOWN_NPI = "0123456789", "1111111111", "9999999999"
NDC = "00002323401"
PHARMACIES = f"npi,chain\n{NPI},saint\n{OTHER_NPI},health\n"
_OPTION = {"pharmacies": "pharmacy_dirs", "claims": "claim_dirs", "reverts": "revert_dirs", "nadac": "nadac_dirs"}


def uuid(number):
    return str(UUID(int=number))


def claim(number, **fields):
    usual = {"npi": NPI, "ndc": NDC, "price": 10, "quantity": 2, "timestamp": "2024-03-01T12:00:00"}
    return {"id": uuid(number), **usual, **fields}


def revert(number, claim_number, **fields):
    return {"id": uuid(number), "claim_id": uuid(claim_number), "timestamp": "2024-03-05T12:00:00", **fields}


def write(path, content):
    """Records become a JSON array; text and bytes are written as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


class Ledger:
    def __init__(self, settings, folder):
        self.settings, self.folder = settings, folder
        self._deliveries = count(1)

    def request(self, pharmacies=None, claims=None, reverts=None, into=None, nadac=None, **options):
        """Writes a delivery, by default to a new folder. Each kind is one file's content, or {name: content}."""
        folder = self.folder / (into or f"delivery-{next(self._deliveries)}")
        for kind, content in {"pharmacies": pharmacies, "claims": claims, "reverts": reverts, "nadac": nadac}.items():
            if content is not None:
                usual_name = f"{kind}.csv" if kind in ("pharmacies", "nadac") else f"{kind}.json"
                for name, file in (content if isinstance(content, dict) else {usual_name: content}).items():
                    write(folder / kind / name, file)
                options[_OPTION[kind]] = [str(folder / kind)]
        return RunRequest(**options)

    def deliver(self, *kinds, export=False, **options):
        """Returns what `hippo run --json` prints."""
        return run_direct(self.settings, self.request(*kinds, export=export, **options)).flat()

    def rows(self, query, revision=None, role="writer"):
        with transaction(self.settings, role, revision) as db:
            cursor = db.cursor(row_factory=tuple_row).execute(query)
            return cursor.fetchall() if cursor.description else None

    def exported(self, revision):
        return {path.name: path.read_bytes() for path in Path(self.settings.home, "output", str(revision)).iterdir()}
