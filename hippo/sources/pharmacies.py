"""Read a pharmacy list. Any bad row fails the file: a dropped pharmacy would silently take its claims out of scope."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import IO

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT
from hippo.sources.json_stream import JsonObject
from hippo.sources.records import InvalidRecord, RecordReader, ValidRecords
from hippo.sources.retained import is_json
from hippo.sources.sheets import read_sheet

_AS_TEXT = "Format the column as text, enter the NPIs again and save the file."


def read_pharmacies(reader: RecordReader, stream: IO[bytes]) -> Iterator[ValidRecords]:
    limit = CONTRACT.limits.pharmacy_file_bytes
    content = stream.read(limit + 1)
    if len(content) > limit:
        raise SourceError(f"{reader.name} is over {limit // 2**20} MiB. Keep only its npi and chain columns.")
    for judged in _judged_rows(reader, BytesIO(content)):
        if isinstance(judged, InvalidRecord):
            reader.refuse_misfit()
            raise SourceError(f"{reader.name}, row {judged.position}: {_explain(judged)}")
        yield judged


def _judged_rows(reader: RecordReader, stream: IO[bytes]) -> Iterator[ValidRecords | InvalidRecord]:
    if is_json(reader.name):
        yield from reader.read(stream)
        return
    spellings = CONTRACT.sources["pharmacies"].spellings
    for row_number, cells in read_sheet(stream, reader.name.removesuffix(".gz"), spellings):
        yield reader.judge(JsonObject((field, cell or None) for field, cell in cells.items()), row_number)


def _explain(row: InvalidRecord) -> str:
    npi = row.fields.get("npi", "").strip('"')
    if row.reason == "missing_field":
        return f"there is no {row.field}. Fill it in, or delete the row."
    if row.reason == "not_a_string":
        return f"the {row.field} is not a JSON string. Put it in quotes, with any leading zeros."
    if row.reason != "invalid_npi":
        return f"the {row.field or 'row'} is invalid ({row.reason}). Correct the row."
    if re.fullmatch(r"\d([.,]\d+)?E\+?\d+", npi, re.IGNORECASE):
        return f"a spreadsheet turned the NPI into scientific notation and dropped digits. {_AS_TEXT}"
    if re.fullmatch(r"\d{1,9}", npi):
        return f"the NPI has {len(npi)} digits, not 10; a spreadsheet may have stripped a leading zero. {_AS_TEXT}"
    return f"the NPI is not 10 digits. {_AS_TEXT}"
