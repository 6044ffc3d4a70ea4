"""Move many rows between PostgreSQL and Arrow or DuckDB, by COPY."""

import os
import socket
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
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

from hippo.db.statements import Connection, identifiers

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from hippo.db.engine import Engine

Batches = Iterator[pa.RecordBatch]

BATCH_ROWS = 2**11  # few enough to stay in the processor's cache
_SOCKET_BYTES = 2**22
_PART_BYTES, _CSV_BLOCK_BYTES = 12 * 2**20, 4 * 2**20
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
    _widen_socket(db)
    with cursor.copy(statement.format(sql.Identifier(table), identifiers(schema.names))) as copy:
        copy.write(encoder.write_header())
        for batch in batches:
            copy.write(encoder.write_batch(batch))
        copy.write(encoder.finish())
    return cursor.rowcount


def _widen_socket(db: Connection) -> None:
    """So that PostgreSQL has rows to read while this thread waits for its turn. A TCP socket grows by itself."""
    with suppress(OSError), socket.socket(fileno=os.dup(db.fileno())) as own:
        if own.family == socket.AF_UNIX:
            own.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)


def batches_of(engine: "Engine", query: str) -> Batches:
    """Returns once the first is there, so after any sorting. Run nothing else on the engine until the last."""
    reader = engine.sql(query).to_arrow_reader(BATCH_ROWS)
    return map(_with_plain_booleans, chain(list(islice(reader, 1)), reader))


def copy_batches_in(db: Connection, table: str, batches: Batches) -> int:
    first = next(batches, None)
    return 0 if first is None else copy_in(db, table, first.schema, chain([first], batches))


def copy_from_engine(db: Connection, table: str, engine: "Engine", query: str) -> int:
    """The rows of a DuckDB query, into the table's columns of the same names."""
    return copy_batches_in(db, table, batches_of(engine, query))


def copy_to_engine(db: Connection, query: sql.Composable, engine: "Engine", table: str) -> int:
    """The rows of a PostgreSQL query, into a DuckDB table with the same columns."""
    return _fetch(db, query, engine, table, lambda part: part.insert_into(table))


def copy_to_parquet(db: Connection, query: sql.Composable, engine: "Engine", like: str, folder: Path) -> list[str]:
    """The same into files, in which columns that are mostly empty take no room. Returns their paths."""
    paths: list[str] = []

    def write(part: "DuckDBPyRelation") -> None:
        paths.append(str(folder / f"{like}-{len(paths)}.parquet"))
        part.write_parquet(paths[-1], compression="uncompressed")

    _fetch(db, query, engine, like, write)
    return paths


def _fetch(
    db: Connection, query: sql.Composable, engine: "Engine", like: str, keep: Callable[["DuckDBPyRelation"], None]
) -> int:
    """Each part is parsed and kept while PostgreSQL sends the next."""
    cursor, text, kept = db.cursor(), bytearray(), None
    with ThreadPoolExecutor(1) as thread:
        with cursor.copy(sql.SQL("COPY ({}) TO STDOUT (FORMAT csv)").format(query)) as copy:
            for row in copy:
                text += row
                if len(text) > _PART_BYTES:
                    if kept:
                        kept.result()
                    kept, text = thread.submit(lambda part: keep(_parsed(part, engine, like)), text), bytearray()
        if kept:
            kept.result()
    if text:
        keep(_parsed(text, engine, like))
    return cursor.rowcount


def _parsed(text: bytearray, engine: "Engine", like: str) -> "DuckDBPyRelation":
    """Arrow parses decimals and times several times as fast as DuckDB, which converts the rest from text."""
    table = engine.table(like)
    types = dict(zip(table.columns, table.types, strict=True))
    parsed_as = {
        name: pa.decimal128(**dict(it.children)) if it.id == "decimal" else _PARSED.get(it.id, pa.string())
        for name, it in types.items()
    }
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    rows = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=table.columns, block_size=_CSV_BLOCK_BYTES, use_threads=False),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=parsed_as, **nulls),
    )
    return engine.from_arrow(rows).project(", ".join(f'"{name}"::{it} AS "{name}"' for name, it in types.items()))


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
