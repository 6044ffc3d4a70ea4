"""Read retained files into Parquet files of validated columns. `schemas.py` describes those."""

import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from hippo.errors import SourceError
from hippo.request import Kind
from hippo.sources import retained
from hippo.sources.pharmacies import read_pharmacies
from hippo.sources.records import InvalidRecord, RecordReader
from hippo.sources.rules import Rules
from hippo.storage import Store


class File(NamedTuple):
    id: int
    kind: Kind  # a feed's files are "claims"
    sha256: str
    size: int
    path: str
    rules: Rules


class Count(NamedTuple):
    kind: str
    code: str
    field: str
    invalid: bool
    records: int


class FileResult(NamedTuple):
    file_id: int
    error: str | None
    counts: list[Count]


def read_files(store: Store, files: list[File], folder: Path) -> list[FileResult]:
    """A file that fails may leave some of its rows in `folder`, and doesn't stop the others."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from hippo.sources.schemas import SCHEMAS

    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in SCHEMAS}
    results = []
    for file in files:
        try:
            results.append(FileResult(file.id, None, _read(store, file, rows)))
        except SourceError as error:
            results.append(FileResult(file.id, str(error), []))
    for name, found in rows.items():
        if found:
            pq.write_table(pa.Table.from_pylist(found, SCHEMAS[name]), folder / f"{name}.parquet")
    return results


def _read(store: Store, file: File, rows: dict[str, list[dict[str, Any]]]) -> list[Count]:
    reader = RecordReader(file.kind, file.path)
    types = file.rules.contract.sources[file.kind].fields
    counts: Counter[tuple[str, str, bool]] = Counter()
    with retained.open_content(store, file.kind, file.sha256, file.path) as stream:
        for judged in read_pharmacies(reader, stream) if file.kind == "pharmacies" else reader.read(stream):
            if isinstance(judged, InvalidRecord):
                counts[judged.reason, judged.field or "", True] += 1
                problems = json.dumps({judged.field: judged.reason} if judged.field else {})
                rows["invalid"].append(
                    judged._asdict()
                    | {"file_id": file.id, "kind": file.kind, "id": judged.id and UUID(judged.id).bytes}
                    | {"fields": json.dumps(judged.fields)}
                    | {"problems": problems if file.rules.contract.version > 1 else None}
                )
                continue
            counts["valid_records", "", False] += len(judged.positions)
            for position, *values in zip(judged.positions, *judged.columns, strict=True):
                row = {field: _typed(types[field], value) for field, value in zip(types, values, strict=True)}
                rows[file.kind].append(row | {"file_id": file.id, "position": position, "feed": file.rules.feed_name})
    counts.update({(code, field, False): records for (code, field), records in reader.notes.items()})
    return [Count(file.kind, *key, records) for key, records in counts.items()]


def _typed(type_name: str, text: str) -> object:
    if type_name == "timestamp":
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if type_name == "uuid":
        return UUID(text).bytes
    return Decimal(text) if type_name.endswith("decimal") else text
