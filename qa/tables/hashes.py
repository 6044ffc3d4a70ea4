"""Prove on DuckDB that a key is distinct. NumPy sorts its hashes several times as fast as DuckDB does."""

from threading import Event

import duckdb
import numpy as np

from qa.config import QaSettings
from qa.sql import render

_HASH_BYTES, _BATCH_ROWS = 8, 1 << 17


def hashes_differ(db: duckdb.DuckDBPyConnection, table: str, key: str, given_up: Event) -> bool:
    """In as many parts as fit half the memory limit."""
    ((rows,),) = db.execute(f"SELECT count(*) FROM {table}").fetchall()
    parts = 1 + rows * _HASH_BYTES // (QaSettings.load().qa_memory_mb * 2**20 // 2)
    room = np.empty(rows // parts + _BATCH_ROWS, np.uint64)
    queries = (render("hashes", key=key, table=table, parts=parts, part=part) for part in range(parts))
    return all(_differ(db.sql(query), room, given_up) for query in queries)


def _differ(query: duckdb.DuckDBPyRelation, room: np.ndarray, given_up: Event) -> bool:
    filled = 0
    with query.to_arrow_reader(_BATCH_ROWS) as batches:
        for batch in batches:
            # Only equal keys make a part this much larger than the others.
            if filled + len(batch) > len(room) or given_up.is_set():
                return False
            room[filled : filled + len(batch)] = batch["hashed"]
            filled += len(batch)
    hashes = room[:filled]
    hashes.sort()
    return not np.any(hashes[1:] == hashes[:-1])
