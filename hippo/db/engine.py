"""An embedded DuckDB, to sort and sum columns in little memory. What doesn't fit spills to a scratch folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from psycopg import sql

from hippo import interpreter
from hippo.db.statements import Row, Statements, listed
from hippo.errors import TransientError

Engine = duckdb.DuckDBPyConnection

_LEAST_BYTES, _MOST_FOR_TWO_THREADS = 128 * 10**6, 260 * 10**6
# What DuckDB cannot spill, as measured: each thread copies a block of rows, and a grouping holds a little of each row.
_BLOCK_ROWS, _COPIES, _ROW_OVERHEAD, _BYTES_TO_GROUP = 122_880, 2.7, 100, 10


class Rows(NamedTuple):
    """Rows of about equal width, and their size uncompressed."""

    number: int
    size: int


class EngineStatements:
    """Like `Statements`, for DuckDB. Every statement may use the `shared` placeholders."""

    def __init__(self, module_file: str | Path, **shared: sql.Composable) -> None:
        self._statements, self._shared = Statements(str(module_file)), shared

    def text(self, name: str, /, **values: Any) -> str:
        lists = {key: sql.SQL("[{}]").format(listed(value)) for key, value in values.items() if isinstance(value, list)}
        return self._statements.compose(name, **self._shared, **values | lists).as_string()

    def run(self, engine: Engine, name: str, /, **values: Any) -> Engine:
        return engine.execute(self.text(name, **values))

    def all(self, engine: Engine, name: str, /, **values: Any) -> list[Row]:
        return rows_of(self.run(engine, name, **values))


def rows_of(result: Engine) -> list[Row]:
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def open_parquet(engine: Engine, view: str, paths: list[str]) -> None:
    # DuckDB would take a folder named like `month=2024-03` for a column.
    query = sql.SQL("CREATE OR REPLACE VIEW {} AS FROM read_parquet([{}], hive_partitioning = false)")
    engine.execute(query.format(sql.Identifier(view), listed(paths)).as_string())


@contextmanager
def open_engine(folder: Path, work: Iterable[Rows] = (), more_bytes: int = 0, threads: int = 0) -> Iterator[Engine]:
    """With room to sort, group or write the rows of `work`, and `more_bytes` for tables."""
    fitting, memory = _room(sorted(work, key=lambda rows: -rows.size / max(rows.number, 1)))
    memory += more_bytes
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "arrow_lossless_conversion": True,  # keeps a UUID as its 16 bytes
        "memory_limit": f"{memory}B",
        "preserve_insertion_order": False,
        "temp_directory": str(folder / "spill"),
        "threads": threads or fitting,
    }
    interpreter.tune()
    try:
        with duckdb.connect(config=config) as engine, reader_errors():
            engine.execute("SET enable_progress_bar = false; SET GLOBAL TimeZone = 'UTC'")
            yield engine
    except duckdb.IOException:
        raise TransientError(f"Couldn't work in {folder}. Check the disk, then run the command again.") from None
    except duckdb.OutOfMemoryException:
        problem = f"DuckDB ran out of its {memory // 10**6:,} MB of memory, or couldn't get them, or filled {folder}."
        raise TransientError(
            f"{problem} Check the disk and any limit on memory, or load fewer files at once."
        ) from None


@contextmanager
def reader_errors() -> Iterator[None]:
    """Arrow's reader passes an error of DuckDB on as an OSError. Give it its own type again."""
    try:
        yield
    except OSError as error:
        kind = str(error).partition(":")[0]
        if not kind.endswith(" Error"):
            raise
        kinds = {"Out of Memory Error": duckdb.OutOfMemoryException, "IO Error": duckdb.IOException}
        raise kinds.get(kind, duckdb.Error)(str(error)) from None


def _room(widest_first: list[Rows]) -> tuple[int, int]:
    """Threads, and bytes of memory."""
    block, left = 0.0, _BLOCK_ROWS
    for rows in widest_first:
        taken = min(rows.number, left)
        block, left = block + taken * (rows.size / max(rows.number, 1) + _ROW_OVERHEAD), left - taken
    shared, each = _BYTES_TO_GROUP * sum(rows.number for rows in widest_first), int(_COPIES * block)
    threads = 2 if shared + 2 * each <= _MOST_FOR_TWO_THREADS else 1
    return threads, max(_LEAST_BYTES, shared + threads * each)
