"""Read JSON records without a database."""

import json
from io import BytesIO

from hippo.sources.records import InvalidRecord, RecordReader


def read(content, kind="claims", name="file.json"):
    """Each record, as a tuple of its fields or an InvalidRecord, and the notes. A list is written as a JSON array."""
    content = json.dumps(content) if isinstance(content, list) else content
    reader, records = RecordReader(kind, name), []
    for judged in reader.read(BytesIO(content.encode() if isinstance(content, str) else content)):
        assert judged[0] == len(records) + 1, "positions count from 1, without gaps"
        records += [judged] if isinstance(judged, InvalidRecord) else judged.rows
    return records, dict(reader.notes)
