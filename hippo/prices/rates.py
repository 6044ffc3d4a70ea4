"""Bring the rates and the drugs in line with the NADAC files that a revision admits or withdraws."""

from collections.abc import Iterator
from pathlib import Path

from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError

SQL = Statements(__file__)
_ROWS_NAMED = 5


def apply(db: Connection, revision: int, staged: Path) -> None:
    """Merge new files into the current rates. When a file is withdrawn or restored, recompute the rates from all."""
    files = SQL.one(db, "files", revision=revision)
    if files["new"]:
        from hippo.prices import records  # DuckDB and Arrow are slow to import

        records.store(db, revision, files["new"], staged)
        if SQL.one(db, "stored_rows", revision=revision)["rows"] != files["new_rows"]:
            raise IntegrityError("Nothing was published: the NADAC rows stored differ from those read. Run again.")
    if files["new"] or files["recompute"]:
        values = {"revision": revision, "recompute": files["recompute"]}
        current_records = SQL.compose("current_records", withdrawn=files["withdrawn"])
        for step in ("find_rates", "store_rates", "store_drugs"):
            SQL.run(db, step, current_records=current_records, **values)


def is_loaded(db: Connection) -> bool:
    """At the revision that the transaction views."""
    return SQL.first(db, "any_drug") is not None


def notes(db: Connection, revision: int) -> Iterator[str]:
    """Notes on the NADAC files that the revision loaded. Their rows are in none of the claims' figures."""
    if not (loaded := SQL.first(db, "loaded", revision=revision)):
        return
    yield f"NADAC rows loaded: {loaded['valid']:,}."
    if loaded["invalid"]:
        rows = SQL.all(db, "rejected_rows", revision=revision, most=_ROWS_NAMED)
        named = "; ".join("{path}, line {line}, {field} ({reason})".format(**row) for row in rows)
        yield f"NADAC rows rejected: {loaded['invalid']:,}. `hippo rejects --file PATH` lists them. See {named}."
