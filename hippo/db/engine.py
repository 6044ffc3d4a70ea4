"""An embedded DuckDB, to sort and sum columns in little memory. What doesn't fit spills to a scratch folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb

from hippo.errors import HippoError, TransientError

Engine = duckdb.DuckDBPyConnection

_LEAST_BYTES, _MOST_FOR_TWO_THREADS = 128 * 10**6, 176 * 10**6
# What DuckDB cannot spill, as measured: each thread copies a block of rows, and a grouping holds a little of each row.
_BLOCK_ROWS, _COPIES, _ROW_OVERHEAD, _BYTES_TO_GROUP = 122_880, 2.7, 100, 10


class Rows(NamedTuple):
    """Rows of about equal width, and their size uncompressed."""

    number: int
    size: int


@contextmanager
def open_engine(folder: Path, work: Iterable[Rows] = ()) -> Iterator[Engine]:
    """With room to sort, group or write the rows of `work`."""
    threads, memory = _room(sorted(work, key=lambda rows: -rows.size / max(rows.number, 1)))
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "arrow_lossless_conversion": True,  # keeps a UUID as its 16 bytes
        "memory_limit": f"{memory}B",
        "preserve_insertion_order": False,
        "temp_directory": str(folder / "spill"),
        "threads": threads,
    }
    try:
        with duckdb.connect(config=config) as engine:
            engine.execute("SET enable_progress_bar = false")
            yield engine
    except duckdb.IOException:
        raise TransientError(f"Couldn't work in {folder}. Check the disk, then run the command again.") from None
    except (duckdb.OutOfMemoryException, OSError) as error:  # Arrow's reader passes any error on as an OSError
        if not str(error).startswith("Out of Memory"):
            raise
        problem = f"DuckDB needed more than its {memory // 10**6:,} MB of memory, or more room in {folder}."
        raise HippoError(f"{problem} Check the disk, or offer fewer files in one run.") from None


def _room(widest_first: list[Rows]) -> tuple[int, int]:
    """Threads, and bytes of memory."""
    block, left = 0.0, _BLOCK_ROWS
    for rows in widest_first:
        taken = min(rows.number, left)
        block, left = block + taken * (rows.size / max(rows.number, 1) + _ROW_OVERHEAD), left - taken
    shared, each = _BYTES_TO_GROUP * sum(rows.number for rows in widest_first), int(_COPIES * block)
    threads = 2 if shared + 2 * each <= _MOST_FOR_TWO_THREADS else 1
    return threads, max(_LEAST_BYTES, shared + threads * each)
