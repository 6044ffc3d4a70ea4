"""An embedded DuckDB, to sort and sum columns in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from hippo.errors import TransientError

_MEMORY = "128MB"  # beyond it, DuckDB spills to the scratch folder
_THREADS = 2  # each wants its share of that memory

Engine = duckdb.DuckDBPyConnection


@contextmanager
def open_engine(folder: Path) -> Iterator[Engine]:
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "arrow_lossless_conversion": True,  # keeps a UUID as its 16 bytes
        "memory_limit": _MEMORY,
        "preserve_insertion_order": False,
        "temp_directory": str(folder / "spill"),
        "threads": _THREADS,
    }
    try:
        with duckdb.connect(config=config) as engine:
            engine.execute("SET enable_progress_bar = false")
            yield engine
    except duckdb.IOException:
        raise TransientError(f"Couldn't work in {folder}. Check the disk, then run the command again.") from None
