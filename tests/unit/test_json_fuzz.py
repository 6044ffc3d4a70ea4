"""Seeded fuzzing of the JSON reader against the standard library's parser, with buffers of every size."""

import json
import random
import re
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO

import pytest

from hippo.errors import SourceError
from hippo.sources import json_stream
from hippo.sources.json_stream import JsonObject, JsonStream
from hippo.sources.records import InvalidRecord, RecordReader
from hippo.sources.values import JsonNumber
from tests.support.ledger import claim
from tests.support.reading import read

RECORD_LIMIT = 600
ODD_VALUES = [0, 0.5, -1, 1e-7, 0.1 + 0.2, 1e22, None, True, "", 'é😀\\"}]\n', [], [{"a": []}], "2024-02-29 00:00:00Z"]
SPLINTERS = [*'[]{},:"\\ \n\r\t\0.-+eE019é', "null", "NaN", '"price":1,', "\\u00", "\ufeff", "\x0c"]
DECODER = json.JSONDecoder(
    object_pairs_hook=JsonObject, parse_float=JsonNumber, parse_int=JsonNumber, parse_constant=int
)


def write_file(draw):
    layout = {"indent": draw.choice([None, None, 1]), "ensure_ascii": draw.random() < 0.5}
    extra = draw.choice([{}, {"payer": "x"}])
    records = [claim(number, price=draw.randrange(9999) / 100, **extra) for number in range(draw.randrange(1, 12))]
    for record in draw.sample(records, draw.randrange(len(records)) // 2):
        record[draw.choice([*record, "other"])] = draw.choice(ODD_VALUES)
    texts = [json.dumps(record, **layout) for record in records]
    text = f"[{', '.join(texts)}]" if draw.random() < 0.5 else draw.choice(["\n", "\r\n\r\n", ""]).join(texts)
    for _ in range(draw.choice([0, 1, 1, 2])):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice([*SPLINTERS, "", "", ""]) + text[at + draw.choice([0, 0, 1, 1, 9, len(text)]) :]
    return text


def parse_whole(text):
    """The records according to the standard library, or None for a malformed file."""
    text, records = text.lstrip(" \t\r\n"), []
    try:
        if text.startswith("["):
            return DECODER.decode(text)
        while text:
            record, end = DECODER.raw_decode(text)
            records.append(record)
            text = text[end:].lstrip(" \t\r\n")
    except ValueError:
        return None
    return records


def judge_each(values):
    """What the full rules give, with no short cut."""
    reader = RecordReader("claims", "")
    judged = [reader.judge(value, position) for position, value in enumerate(values, 1)]
    records = [one if isinstance(one, InvalidRecord) else next(zip(*one.columns, strict=True)) for one in judged]
    return records, dict(reader.notes)


def as_stored(records, notes):
    def typed(id_, npi, ndc, price, quantity, timestamp):
        moment = datetime.fromisoformat(timestamp)
        return id_.lower(), npi, ndc, Decimal(price), Decimal(quantity), moment.replace(tzinfo=moment.tzinfo or UTC)

    return [record if isinstance(record, InvalidRecord) else typed(*record) for record in records], notes


@pytest.mark.parametrize("files", [2_000, pytest.param(50_000, marks=pytest.mark.sweep)])
def test_a_file_is_read_whole_as_the_standard_library_would_or_refused(files, monkeypatch):
    monkeypatch.setattr(json_stream, "_RECORD_LIMIT", RECORD_LIMIT)
    refused = 0
    for seed in range(files):
        draw = random.Random(seed)
        monkeypatch.setattr(json_stream, "_READ_BYTES", draw.randrange(1, draw.choice([20, 4 * RECORD_LIMIT])))
        text = write_file(draw)
        # UTF-16's byte order mark and a NUL would be UTF-32's mark.
        content = text.encode("utf-16" if draw.random() < 0.5 and not text.startswith("\0") else "utf-8-sig")
        if (values := parse_whole(text)) is None:
            refused += 1
            with pytest.raises(SourceError, match=r"line \d+, column \d+"):
                read(content, name=f"{seed}.jsonl")
        else:
            assert list(JsonStream(BytesIO(content), "a.jsonl")) == values, seed
            assert as_stored(*read(content, name=f"{seed}.jsonl")) == as_stored(*judge_each(values)), seed
    assert files / 4 < refused < files * 3 / 4


@pytest.mark.parametrize("read_bytes", [1, 7, 64, 1000])
def test_an_array_cut_anywhere_is_refused_at_a_place_inside_it(read_bytes, monkeypatch):
    monkeypatch.setattr(json_stream, "_RECORD_LIMIT", 250)
    monkeypatch.setattr(json_stream, "_READ_BYTES", read_bytes)
    text = json.dumps([claim(number) for number in range(3)], indent=1)
    for end in range(1, len(text)):
        with pytest.raises(SourceError) as refusal:
            read(text[:end])
        assert int(re.search(r"line (\d+)", str(refusal.value))[1]) == text.count("\n", 0, end) + 1


def test_arbitrary_bytes_give_records_or_a_refusal():
    draw, refused = random.Random(0), 0
    for _ in range(3000):
        content = bytes(draw.choices(b'\0\xef\xbb\xbf\xff\xfe\xd8[]{}",:1 ', k=draw.randrange(9)))
        try:
            records, _ = read(content, name="a.jsonl")
        except SourceError:
            refused += 1
        else:
            assert all(isinstance(record, InvalidRecord) for record in records)
    assert refused > 2000
