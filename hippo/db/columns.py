"""Move many rows between PostgreSQL and Arrow or DuckDB, by COPY."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pgpq import ArrowToPostgresBinaryEncoder
from pgpq.encoders import StringEncoderBuilder
from pgpq.schema import Jsonb
from psycopg import sql

from hippo.db.statements import Connection, copy_out, identifiers

if TYPE_CHECKING:
    from hippo.db.engine import Engine

BATCH_ROWS = 2**11  # about what a socket holds, so that the next is encoded while PostgreSQL reads this one
_LOAD_CSV = """COPY {} FROM {} (
    FORMAT csv, HEADER false, AUTO_DETECT false, DELIMITER ',', QUOTE '"', ESCAPE '"', ALLOW_QUOTED_NULLS false,
    BUFFER_SIZE 4000000, MAX_LINE_SIZE 1000000
)"""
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


def copy_from_engine(db: Connection, table: str, engine: "Engine", query: str) -> int:
    """The rows of a DuckDB query, into the table's columns of the same names."""
    with engine.sql(query).to_arrow_reader(BATCH_ROWS) as reader:
        batches = (_with_plain_booleans(batch) for batch in reader)
        if (first := next(batches, None)) is None:
            return 0
        return copy_in(db, table, first.schema, chain([first], batches))


def copy_to_engine(db: Connection, query: sql.Composable, engine: "Engine", table: str) -> int:
    """The rows of a PostgreSQL query, into a DuckDB table with the same columns."""
    ((spill,),) = engine.execute("SELECT current_setting('temp_directory')").fetchall()
    path = Path(spill).with_name(f"{table}.csv")
    if rows := copy_out(db, query, path):
        engine.execute(sql.SQL(_LOAD_CSV).format(sql.Identifier(table), str(path)).as_string())
    path.unlink()
    return rows


def _with_plain_booleans(batch: pa.RecordBatch) -> pa.RecordBatch:
    """DuckDB hands them over as bytes, which the encoder would take for numbers."""
    columns = [column.storage.cast(pa.bool_()) if column.type == pa.bool8() else column for column in batch.columns]
    return pa.record_batch(columns, batch.schema.names)


def copy_parquet_in(db: Connection, table: str, path: Path, file_ids: set[int] | None = None) -> int:
    """All rows, or those of these files."""
    with pq.ParquetFile(path) as file:
        batches = file.iter_batches(BATCH_ROWS, use_threads=False)
        if file_ids is not None:
            wanted = pa.array(file_ids, pa.int32())
            batches = (batch.filter(pc.is_in(batch["file_id"], wanted)) for batch in batches)
        return copy_in(db, table, file.schema_arrow, batches)
