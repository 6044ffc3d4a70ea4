"""Read JSON records without a database."""

import json
from io import BytesIO

from hippo.sources.records import InvalidRecord, RecordReader


def read(content, kind="claims", name="file.json"):
    """Each record, as a tuple of its fields or an InvalidRecord, and the notes. A list is written as a JSON array."""
    content = json.dumps(content) if isinstance(content, list) else content
    reader, records = RecordReader(kind, name), []
    for judged in reader.read(BytesIO(content.encode() if isinstance(content, str) else content)):
        invalid, first = isinstance(judged, InvalidRecord), len(records) + 1
        records += [judged] if invalid else zip(*judged.columns, strict=True)
        positions = [judged.position] if invalid else list(judged.positions)
        assert positions == list(range(first, len(records) + 1)), "positions count from 1, without gaps"
    return records, dict(reader.notes)
