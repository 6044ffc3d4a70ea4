"""Arrow columns into PostgreSQL, by binary COPY."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pgpq import ArrowToPostgresBinaryEncoder
from pgpq.encoders import StringEncoderBuilder
from pgpq.schema import Jsonb
from psycopg import sql

from hippo.db.statements import Connection, identifiers

BATCH_ROWS = 2**11  # about what a socket holds, so that the next is encoded while PostgreSQL reads this one
_JSON_COLUMNS = {"attributes", "fields", "problems"}


def copy_in(db: Connection, table: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> int:
    """Into the table's columns of the same names. Returns the number of rows."""
    encoders = {
        field.name: StringEncoderBuilder.new_with_output(field, Jsonb())
        if field.name in _JSON_COLUMNS
        else ArrowToPostgresBinaryEncoder.infer_encoder(field)
        for field in schema
    }
    encoder = ArrowToPostgresBinaryEncoder.new_with_encoders(schema, encoders)
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)")
    cursor = db.cursor()
    with cursor.copy(statement.format(sql.Identifier(table), identifiers(schema.names))) as copy:
        copy.write(encoder.write_header())
        for batch in batches:
            copy.write(encoder.write_batch(batch))
        copy.write(encoder.finish())
    return cursor.rowcount


def copy_parquet_in(db: Connection, table: str, path: Path, file_ids: set[int] | None = None) -> int:
    """All rows, or those of these files."""
    with pq.ParquetFile(path) as file:
        batches = file.iter_batches(BATCH_ROWS, use_threads=False)
        if file_ids is not None:
            wanted = pa.array(file_ids, pa.int32())
            batches = (batch.filter(pc.is_in(batch["file_id"], wanted)) for batch in batches)
        return copy_in(db, table, file.schema_arrow, batches)
