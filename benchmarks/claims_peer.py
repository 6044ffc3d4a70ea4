"""The peer: dlt merges the same files into the same PostgreSQL. It only loads; it judges and totals nothing.

claims_bench.py runs this as a process of its own, with the credentials in its environment.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_CORES = str(os.cpu_count())
os.environ.update(
    RUNTIME__DLTHUB_TELEMETRY="false",
    NORMALIZE__WORKERS=_CORES,
    LOAD__WORKERS=_CORES,
    DATA_WRITER__FILE_MAX_ITEMS="100000",  # dlt spreads work over cores file by file
)


def load(folder: Path, work: str) -> None:
    import dlt
    from dlt.common import json

    def records(kind: str) -> Iterator[Any]:
        for path in sorted((folder / kind).iterdir()):
            yield json.loadb(path.read_bytes())

    resources = [
        dlt.resource(records(kind), name=kind, primary_key="id", write_disposition="merge")
        for kind in ("claims", "reverts")
    ]
    pipeline = dlt.pipeline("peer", destination="postgres", dataset_name="peer", pipelines_dir=work)
    pipeline.run(resources, loader_file_format="csv")


if __name__ == "__main__":
    load(Path(sys.argv[1]), sys.argv[2])
