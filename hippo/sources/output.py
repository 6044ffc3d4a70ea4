"""Write the Parquet files of `schemas.py`, a batch at a time."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hippo.sources.schemas import SCHEMAS


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self.writers = folder, dict[str, pq.ParquetWriter]()

    def write(self, name: str, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        schema = SCHEMAS[name]
        if name not in self.writers:
            # Read once and soon, so nothing is spent on making it small or searchable.
            options = {
                "compression": "none",
                "use_dictionary": ["file_id", "feed", "kind", "action", "netting"],
                "write_statistics": ["file_id"],
            }
            self.writers[name] = pq.ParquetWriter(self.folder / f"{name}.parquet", schema, **options)
        given = rows.schema.names
        columns = [rows[it.name].cast(it.type) if it.name in given else pa.nulls(len(rows), it.type) for it in schema]
        self.writers[name].write_batch(pa.record_batch(columns, schema))

    def close(self) -> None:
        for writer in self.writers.values():
            writer.close()
