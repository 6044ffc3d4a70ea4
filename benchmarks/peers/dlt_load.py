"""dlt merges the claims and reverts into the same PostgreSQL. It only loads; it judges and totals nothing.

Arguments: the delivery's folder, a working folder and one of PATHS. The credentials are in the environment.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

# How records reach dlt, and how it loads them. The section `dlt_paths` shows that the first is the fastest.
PATHS: dict[str, tuple[str, Literal["parquet", "csv"]]] = {
    "Arrow batches, Parquet over ADBC": ("arrow", "parquet"),
    "Arrow batches, CSV": ("arrow", "csv"),
    "Python objects, CSV": ("objects", "csv"),
}
FASTEST = next(iter(PATHS))
_BATCH = 100_000
_COLUMNS = {
    "claims": {
        "id": "TEXT",
        "npi": "TEXT",
        "ndc": "TEXT",
        "price": "DOUBLE",
        "quantity": "DOUBLE",
        "timestamp": "TIMESTAMPTZ",
    },
    "reverts": {"id": "TEXT", "claim_id": "TEXT", "timestamp": "TIMESTAMPTZ"},
}


def _arrow(folder: Path) -> Iterator[Any]:
    """Only the fields that Hippo keeps, and amounts as floats, which load faster than decimals."""
    import duckdb

    with duckdb.connect() as db:
        db.execute("SELECT * FROM read_json(?, columns = ?)", [f"{folder}/*.json", _COLUMNS[folder.name]])
        yield from db.to_arrow_reader(_BATCH) or ()


def _objects(folder: Path) -> Iterator[Any]:
    from dlt.common import json

    for path in sorted(folder.iterdir()):
        yield json.loadb(path.read_bytes())


def _pharmacies(folder: Path) -> Iterator[Any]:
    import duckdb

    yield duckdb.read_csv(f"{folder}/*.csv", all_varchar=True).to_arrow_table()


def load(folder: Path, work: str, path: str, with_pharmacies: bool = False) -> None:
    os.environ.update(
        RUNTIME__DLTHUB_TELEMETRY="false",
        PROVIDERS__ENABLE_AIRFLOW_SECRETS="false",  # or it spends seconds on the Airflow that is installed beside it
        NORMALIZE__WORKERS="1" if PATHS[path] == ("arrow", "parquet") else str(os.cpu_count()),  # it only moves files
        LOAD__WORKERS=str(os.cpu_count()),
        DATA_WRITER__DISABLE_COMPRESSION="true",
        DATA_WRITER__FILE_MAX_ITEMS=str(_BATCH),  # dlt spreads work over cores file by file
    )
    import dlt

    records, file_format = PATHS[path]
    read = _arrow if records == "arrow" else _objects
    resources = [
        dlt.resource(read(folder / kind), name=kind, primary_key="id", write_disposition="merge") for kind in _COLUMNS
    ]
    if with_pharmacies:
        resources.append(dlt.resource(_pharmacies(folder / "pharmacies"), name="pharmacies"))
    pipeline = dlt.pipeline("peer", destination="postgres", dataset_name="peer", pipelines_dir=work)
    pipeline.run(resources, loader_file_format=file_format)


if __name__ == "__main__":
    load(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
