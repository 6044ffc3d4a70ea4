"""Store the rows of new NADAC files. A rate that several weeks repeat is stored once, with each file and week."""

import math
from pathlib import Path

import pyarrow.parquet as pq

from hippo.db.columns import BATCH_ROWS, copy_in
from hippo.db.engine import open_engine
from hippo.db.statements import Connection, Statements, listed

SQL = Statements(__file__)
_ROWS_AT_ONCE = 800_000  # DuckDB can't spill the lists that it builds


def store(db: Connection, revision: int, file_ids: list[int], staged: Path) -> None:
    paths = sorted(map(str, staged.rglob("*nadac.parquet")))
    parts = math.ceil(sum(pq.read_metadata(path).num_rows for path in paths) / _ROWS_AT_ONCE)
    with open_engine(staged) as engine:
        engine.execute("SET arrow_lossless_conversion = false")  # a boolean would come as a number
        for part in range(parts):
            query = SQL.compose(
                "grouped", paths=listed(paths), ids=listed(file_ids), revision=revision, parts=parts, part=part
            )
            batches = engine.sql(query.as_string()).to_arrow_reader(BATCH_ROWS)
            copy_in(db, "nadac_records", batches.schema, batches)
