"""Bring the rates and the drugs in line with the NADAC files that a revision admits or withdraws."""

from collections.abc import Iterator
from pathlib import Path

from hippo.db.statements import Connection, Statements
from hippo.errors import IntegrityError

SQL = Statements(__file__)
_ROWS_NAMED = 5


def apply(db: Connection, revision: int, staged: Path) -> None:
    """New files compete with the standing rates. When one leaves or returns, all files compete afresh."""
    files = SQL.one(db, "files", revision=revision)
    if files["new"]:
        from hippo.prices import records  # DuckDB and Arrow are slow to import

        records.store(db, revision, files["new"], staged)
        if SQL.one(db, "stored_rows", revision=revision)["rows"] != files["new_rows"]:
            raise IntegrityError("Nothing was published: the NADAC rows stored are not those staged. Run again.")
    if files["new"] or files["afresh"]:
        values = {"revision": revision, "afresh": files["afresh"]}
        vouched = SQL.compose("vouched", withdrawn=files["withdrawn"])
        for step in ("find_rates", "store_rates", "store_drugs"):
            SQL.run(db, step, vouched=vouched, **values)


def is_loaded(db: Connection) -> bool:
    """At the revision that the transaction views."""
    return SQL.first(db, "any_drug") is not None


def notes(db: Connection, revision: int) -> Iterator[str]:
    """What the revision took in. NADAC's rows are in none of the claims' figures."""
    if not (loaded := SQL.first(db, "loaded", revision=revision)):
        return
    yield f"NADAC rows loaded: {loaded['valid']:,}."
    if loaded["invalid"]:
        rows = SQL.all(db, "damaged_rows", revision=revision, most=_ROWS_NAMED)
        named = "; ".join("{path}, line {line}, {field} ({reason})".format(**row) for row in rows)
        yield f"NADAC rows left out as damaged: {loaded['invalid']:,}, all in quality.record_issues. See {named}."
