"""Move many rows between PostgreSQL and Arrow or DuckDB, by COPY."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
from pgpq import ArrowToPostgresBinaryEncoder
from pgpq.encoders import StringEncoderBuilder
from pgpq.schema import Jsonb
from psycopg import sql

from hippo.db.statements import Connection, copy_out, identifiers

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from hippo.db.engine import Engine

BATCH_ROWS = 2**11  # about what a socket holds, so that the next is encoded while PostgreSQL reads this one
_CSV_BLOCK_BYTES = 4 * 2**20
_PARSED = {"integer": pa.int32(), "bigint": pa.int64(), "timestamp with time zone": pa.timestamp("us", "UTC")}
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
    with _fetched(db, query, engine, table) as (rows, fetched):
        if fetched is not None:
            fetched.insert_into(table)
    return rows


def copy_to_parquet(db: Connection, query: sql.Composable, engine: "Engine", like: str, target: Path) -> int:
    """The same into a file, unless there is no row. Columns that are mostly empty take no room there."""
    with _fetched(db, query, engine, like) as (rows, fetched):
        if fetched is not None:
            fetched.write_parquet(str(target), compression="uncompressed")
    return rows


@contextmanager
def _fetched(
    db: Connection, query: sql.Composable, engine: "Engine", like: str
) -> Iterator[tuple[int, "DuckDBPyRelation | None"]]:
    ((spill,),) = engine.execute("SELECT current_setting('temp_directory')").fetchall()
    path = Path(spill).with_name(f"{like}.csv")
    if rows := copy_out(db, query, path):
        table = engine.table(like)
        casts = (f'"{name}"::{type_} AS "{name}"' for name, type_ in zip(table.columns, table.types, strict=True))
        with _read_csv(path, table) as reader:
            yield rows, engine.from_arrow(reader).project(", ".join(casts))
    else:
        yield 0, None
    path.unlink()


def _read_csv(path: Path, like: "DuckDBPyRelation") -> pa.RecordBatchReader:
    """Arrow parses decimals and times several times as fast as DuckDB, which converts the rest from text."""
    types = {
        name: pa.decimal128(**dict(it.children)) if it.id == "decimal" else _PARSED.get(it.id, pa.string())
        for name, it in zip(like.columns, like.types, strict=True)
    }
    return csv.open_csv(
        path,
        csv.ReadOptions(column_names=like.columns, block_size=_CSV_BLOCK_BYTES, use_threads=False),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=types, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        ),
    )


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
