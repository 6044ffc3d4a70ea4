"""A CSV that is sorted by date is written in pieces of whole months, so that an export costs by what has changed."""

import json
from datetime import date
from importlib.metadata import version
from typing import NamedTuple

from hippo.db.migrate import SCHEMA_VERSION
from hippo.db.statements import Connection, Statements

SQL = Statements(__file__)
FEWEST_CLAIMS = 5_000  # months with fewer share a piece, so that stray dates don't each cost a query


class Period(NamedTuple):
    first_month: date
    last_month: date


class Piece(NamedTuple):
    rows: int
    bytes: int
    sha256: str


class Unchanged(NamedTuple):
    """A piece of an earlier export. The checksum is the database's: whoever edits a file may edit its manifest too."""

    revision: int
    offset: int  # after the header
    piece: Piece


def periods(db: Connection) -> list[Period]:
    """Of the revision that the transaction views."""
    found: list[Period] = []
    claims = FEWEST_CLAIMS
    for row in SQL.all(db, "months"):
        if claims < FEWEST_CLAIMS and row["claims"] < FEWEST_CLAIMS:
            found[-1], claims = Period(found[-1].first_month, row["month"]), claims + row["claims"]
        else:
            found.append(Period(row["month"], row["month"]))
            claims = row["claims"]
    return found


def unchanged(db: Connection, view: str, revision: int) -> dict[Period, Unchanged]:
    return {
        Period(row["first_month"], row["last_month"]): Unchanged(
            row["revision"], row["offset"], Piece(row["rows"], row["bytes"], row["sha256"])
        )
        for row in SQL.all(db, "unchanged", view=view, revision=revision, software=_software())
    }


def remember(db: Connection, view: str, revision: int, pieces: dict[Period, Piece]) -> None:
    rows = json.dumps([period._asdict() | piece._asdict() for period, piece in pieces.items()], default=str)
    SQL.run(db, "remember", view=view, revision=revision, software=_software(), pieces=rows)


def _software() -> str:
    return f"{version('hippo-pipeline')}, schema {SCHEMA_VERSION}"
