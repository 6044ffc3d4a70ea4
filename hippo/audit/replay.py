"""Recompute the ledger from the retained files, and compare it with the database.

The replay runs in temporary tables that shadow the real ones, so it changes nothing and blocks no run.
"""

from collections.abc import Iterator
from pathlib import Path

from psycopg import sql

from hippo.db.connection import transaction
from hippo.db.statements import Connection, Statements, identifiers
from hippo.db.tables import DERIVED, Derived
from hippo.errors import IntegrityError
from hippo.ledger import journal, purging, readings, replay, stage
from hippo.ledger.entry import Entry, fingerprint
from hippo.ledger.readings import Reading
from hippo.model import CONTENT, names
from hippo.settings import Settings
from hippo.sources import id_key, remains, retained

SQL = Statements(__file__)
_ROWS_NAMED = 20
# The views that a publication reads, each after those that it selects from.
_VIEWS = ("repeated_rows", "occurrences")


def ledger_problems(settings: Settings, revision: int) -> Iterator[str]:
    with transaction(settings, revision=revision, snapshot=True) as db:
        stored = SQL.all(db, "entries", revision=revision)
        if changed := [row["revision"] for row in stored if fingerprint(row["entry"]) != row["fingerprint"]]:
            yield f"ledger.revisions: the entry of revision {changed[0]} doesn't match its fingerprint."
            return
        purged = purging.purged_hashes(db) & remains.hashes(settings.retained_store())
        _shadow_tables(db)
        try:
            for row in stored:
                yield from _replay(db, settings, journal.parse(row["entry"]), row["entry"], purged)
        except IntegrityError as error:
            yield f"The history can't be replayed. {error}"
        else:
            for table in DERIVED:
                yield from _differences(db, revision, table)
        db.rollback()


def _shadow_tables(db: Connection) -> None:
    queries = {view: SQL.one(db, "view_query", view=view)["query"] for view in _VIEWS}
    for name in (*(table.name for table in DERIVED), "ledger.paths"):
        SQL.run(db, "shadow", **_names(name))
    for statement in SQL.column(db, "column_options"):
        db.execute(statement.encode())
    for view, query in queries.items():
        SQL.run(db, "shadow_view", view=sql.Identifier(view), query=sql.SQL(query))
    SQL.run(db, "copy_file_ids")


def _replay(db: Connection, settings: Settings, entry: Entry, text: str, purged: set[str]) -> Iterator[str]:
    store = settings.retained_store()
    intact: list[Reading] = []
    id_key.require(store, entry.id_key)
    with store.scratch() as staged:
        for file in readings.never_admitted(db, readings.of_journal(db, entry.change.admitted)):
            try:
                if file.sha256 not in purged:
                    retained.check(store, file.sha256, file.path)
                intact.append(file)
            except IntegrityError as error:
                yield str(error)
                _use_stored_records(db, file, staged / f"borrowed-{file.id}")
        stage.read_afresh(db, settings, intact, staged)
        replay.apply_entry(db, store, entry, text, staged)
    for table in SQL.column(db, "grown_tables"):
        SQL.run(db, "analyse", table=sql.Identifier("pg_temp", table))


def _use_stored_records(db: Connection, file: Reading, folder: Path) -> None:
    """In place of a damaged retained file, use its records from the database, so that the other checks still run."""
    from hippo.ledger.stored import as_staged  # Arrow is slow to import

    folder.mkdir()
    SQL.run(db, "borrow_evidence", file=file.id)
    content = identifiers(["partner_id", *names(CONTENT)])
    as_staged(db, "claims", SQL.compose("stored_records", file=file.id, content=content), folder)
    as_staged(db, "nadac", SQL.compose("stored_nadac", file=file.id), folder)


def _differences(db: Connection, revision: int, table: Derived) -> Iterator[str]:
    columns = SQL.column(db, "columns", table=table.name)
    stored, replayed = (_rows_at(revision, columns, name) for name in _names(table.name).values())
    named = {"key": identifiers(table.key), "columns": identifiers(columns), "limit": _ROWS_NAMED}
    rows = SQL.all(db, "differences", stored=stored, replayed=replayed, **named)
    for row in rows:
        yield f"{table.name}: the row with {', '.join(f'{name} {row[name]}' for name in table.key)} {row['problem']}."
    if rows and rows[0]["total"] > len(rows):
        yield f"{table.name}: {rows[0]['total'] - len(rows):,} more rows differ."


def _rows_at(revision: int, columns: list[str], table: sql.Identifier) -> sql.Composed:
    scope = next(name for name in ("from_revision", "revision", "file_id", "id") if name in columns)
    as_then = (
        SQL.compose("range_end_then", revision=revision) if name == "to_revision" else sql.Identifier(name)
        for name in columns
    )
    return SQL.compose(
        "up_to_revision" if "revision" in scope else "of_replayed_files",
        table=table,
        columns=sql.SQL(", ").join(as_then),
        scope=sql.Identifier(scope),
        revision=revision,
    )


def _names(table: str) -> dict[str, sql.Identifier]:
    schema, name = table.split(".")
    return {"stored": sql.Identifier(schema, name), "replayed": sql.Identifier("pg_temp", name)}
