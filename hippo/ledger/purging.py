"""A purge as a revision. Each file's mapped fields are stored first, and `retention` then destroys the file."""

import json
from pathlib import Path

from hippo.db.statements import Connection, Row, Statements
from hippo.errors import IntegrityError
from hippo.ledger import readings, redaction
from hippo.ledger.entry import Change, WithdrawnFile
from hippo.ledger.readings import Reading
from hippo.sources import remains
from hippo.sources.batch import read_files
from hippo.storage import Store

SQL = Statements(__file__)


def purged_hashes(db: Connection) -> set[str]:
    return set(SQL.column(db, "purged"))


def unpurged(db: Connection, feed: str | None = None, older_than: str | None = None) -> list[Row]:
    """Each file's hash and path, whether it was ever published, and when it was first retained."""
    return SQL.all(db, "unpurged", feed=feed, age=older_than)


def prepare(db: Connection, store: Store, files: list[Row]) -> Change:
    """A file that was never published leaves nothing. It is withdrawn, so that later runs skip it."""
    published = [file["sha256"] for file in files if file["published"]]
    redaction.redact(db, store, published)
    for sha256 in published:
        if links := SQL.all(db, "links", sha256=sha256):
            store.write(remains.links_key(sha256), json.dumps(links).encode())
        for row in SQL.all(db, "readings", sha256=sha256):
            _keep_remains(db, store, row.pop("records"), Reading(**row))
    named = [(WithdrawnFile(sha256=file["sha256"], path=file["path"]), file) for file in files]
    withdrawn = [name for name, file in named if not (file["published"] or file["withdrawn"])]
    return Change(cause="purge", purged=[name for name, _ in named], withdrawn=withdrawn)


def _keep_remains(db: Connection, store: Store, records: int, reading: Reading) -> None:
    (file,) = readings.with_rules(store, [reading])
    with store.scratch() as folder:
        (result,) = read_files(store, [file], folder)
        read = sum(count.records for count in result.counts if count.invalid or count.code == "valid_records")
        if result.error or read != records:
            raise IntegrityError(
                f"{file.path} no longer reads as it was published, so nothing was purged. Run `hippo verify`."
            )
        for path in list(folder.glob("*.parquet")):
            _compress_and_redact(db, file.id, path)
        remains.keep(store, file, folder, result.counts)


def _compress_and_redact(db: Connection, file_id: int, path: Path) -> None:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    stored = SQL.all(db, "invalid_fields", file=file_id) if path.stem == "invalid" else []
    redacted = {row["position"]: row["fields"] for row in stored}
    original = path.rename(path.with_suffix(".original"))
    with pq.ParquetFile(original) as source, pq.ParquetWriter(path, source.schema_arrow, compression="zstd") as target:
        for batch in source.iter_batches():
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            if path.stem == "invalid":
                columns["fields"] = pa.array([redacted[position] for position in columns["position"].to_pylist()])
                columns["partner_id"] = pa.nulls(len(batch), pa.string())
            target.write_batch(pa.record_batch(columns, batch.schema))
