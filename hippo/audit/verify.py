"""Recompute the ledger from the retained bytes, and compare it with the database and the exports.

The replay runs in temporary tables that stand in front of the real ones, so it changes nothing and blocks no run.
"""

from collections.abc import Iterator, Sequence

from psycopg import sql

from hippo.audit.rebuild import admitted_files, replay
from hippo.db.connection import transaction
from hippo.db.statements import Connection, Row, Statements, identifiers
from hippo.errors import IntegrityError, file_errors
from hippo.exports.revision import MANIFEST, damaged_files, own_manifest, write_files
from hippo.ledger import journal, parts, stage, summary
from hippo.ledger.entry import fingerprint
from hippo.ledger.tables import names_for
from hippo.settings import Settings
from hippo.sources import retained
from hippo.storage import Store

SQL = Statements(__file__)
_ROWS_NAMED = 20
# The tables that follow from the journal, and the columns that name a row of each.
_DERIVED = {
    "evidence.files": ("sha256",),
    "evidence.pharmacy_records": ("file_id", "position"),
    "evidence.claim_records": ("id", "file_id", "position"),
    "evidence.revert_records": ("id", "file_id", "position"),
    "evidence.invalid_records": ("file_id", "position"),
    "evidence.file_notes": ("file_id", "code"),
    "ledger.revisions": ("revision",),
    "ledger.admissions": ("file_id",),
    "ledger.withdrawals": ("sha256",),
    "ledger.resolutions": ("id",),
    "ledger.snapshots": ("revision", "file_id"),
    "ledger.pharmacies": ("npi",),
    "ledger.claims": ("id",),
    "ledger.reverts": ("id",),
    "ledger.disputes": ("id",),
    "ledger.variants": ("id",),
    "ledger.pharmacy_totals": ("npi",),
    "ledger.day_parts": ("claim_date", "npi"),
    "ledger.market_parts": ("month", "ndc", "npi"),
    "ledger.revert_totals": ("npi", "claim_status"),
    "ledger.changed_months": ("revision", "month"),
    "ledger.movements": ("revision", "cause", "month"),
}


def verify(settings: Settings, revision: int | None = None) -> Row:
    """Checks all history up to the revision. Of the exports: that revision's, or by default every one."""
    target = summary.existing_revision(settings, revision)
    with file_errors():
        problems = [*_journal_problems(settings), *_ledger_problems(settings, target)]
        for exported in [target] if revision else range(1, target + 1):
            problems += _export_problems(settings, exported)
    return {"ok": not problems, "revision": target, "problems": problems}


def _journal_problems(settings: Settings) -> Iterator[str]:
    store = settings.retained_store()
    try:
        with transaction(settings) as db:
            journal.catch_up(db, store)
        journal.read(store)
    except IntegrityError as error:
        yield str(error)


def _ledger_problems(settings: Settings, revision: int) -> Iterator[str]:
    with transaction(settings, snapshot=True) as db:
        stored = SQL.all(db, "entries", revision=revision)
        if changed := [row["revision"] for row in stored if fingerprint(row["entry"]) != row["fingerprint"]]:
            yield f"ledger.revisions: the entry of revision {changed[0]} doesn't match its fingerprint."
            return
        entries = {row["entry"]: journal.parse(row["entry"]) for row in stored}
        for table in (*_DERIVED, "ledger.paths"):
            SQL.run(db, "shadow", **_names(table))
        SQL.run(db, "copy_file_ids")
        yield from _restage(db, settings.retained_store(), admitted_files(db, list(entries.values())))
        try:
            for text, entry in entries.items():
                replay(db, entry, text)
                SQL.run(db, "analyse")
        except IntegrityError as error:
            yield f"The history can't be replayed. {error}"
        else:
            for table, key in _DERIVED.items():
                yield from _differences(db, revision, table, key)
        db.rollback()


def _restage(db: Connection, store: Store, files: list[stage.File]) -> Iterator[str]:
    intact = []
    for file in files:
        try:
            retained.check(store, file.sha256, file.path)
            intact.append(file)
        except IntegrityError as error:
            yield str(error)
            SQL.run(db, "borrow_evidence", file=file.id, **names_for(file.kind))
    for batch in stage.batches(intact):
        stage.stage_files(db, store, batch)
    SQL.run(db, "index_evidence")


def _differences(db: Connection, revision: int, table: str, key: tuple[str, ...]) -> Iterator[str]:
    columns = SQL.column(db, "columns", table=table)
    stored, replayed = (_rows_at(revision, columns, name) for name in _names(table).values())
    if layout := parts.TABLES.get(table.removeprefix("ledger.")):
        stored, replayed = _own_changes(stored, replayed, *layout), _own_changes(replayed, stored, *layout)
    elif table == "ledger.changed_months":  # an upgrade lists more months than changed, which does no harm
        stored = SQL.compose("in_both", one=stored, other=replayed)
    rows = SQL.all(db, "differences", stored=stored, replayed=replayed, key=identifiers(key), limit=_ROWS_NAMED)
    for row in rows:
        yield f"{table}: the row with {', '.join(f'{name} {row[name]}' for name in key)} {row['problem']}."
    if rows and rows[0]["total"] > len(rows):
        yield f"{table}: {rows[0]['total'] - len(rows):,} more rows differ."


def _own_changes(one: sql.Composed, other: sql.Composed, key: Sequence[str], measures: Sequence[str]) -> sql.Composed:
    lists = {"key": identifiers(key), "measures": identifiers(measures), "sums": SQL.each("signed_sum", measures)}
    return SQL.compose("own_changes", one=one, other=other, **lists)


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


def _export_problems(settings: Settings, revision: int) -> Iterator[str]:
    store = settings.output_store()
    try:
        manifest = own_manifest(settings, store, revision)
    except IntegrityError as error:
        yield str(error)
        return
    if manifest:
        changed = set(damaged_files(store, manifest))
    else:  # a revision that was never exported is in order
        changed = {f"{revision}/{MANIFEST}"} if any(store.list(str(revision))) else set()
    if manifest:  # whoever changed a file may have changed its checksum too
        with store.scratch() as folder:
            fresh = write_files(settings, revision, folder)
        changed |= {f"{revision}/{name}" for name, file in fresh.files.items() if file != manifest.files.get(name)}
        if fresh.model_dump(exclude={"versions", "files"}) != manifest.model_dump(exclude={"versions", "files"}):
            changed.add(f"{revision}/{MANIFEST}")
    for key in sorted(changed):
        yield f"The export {store.url(key)} is missing or differs. `hippo export --revision {revision}` rewrites it."
