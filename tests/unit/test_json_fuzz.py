"""Seeded fuzzing of the JSON reader: against Hippo 0.2.0, against the standard library, and against itself."""

import hashlib
import json
import random
import re
from io import BytesIO

import pytest

from hippo.errors import SourceError
from hippo.sources.contract import CONTRACT
from hippo.sources.readers import json_cells, json_stream
from hippo.sources.readers.json_stream import DECODER, JsonStream
from hippo.sources.rules import contract_1
from tests.support.ledger import claim
from tests.support.odd_records import FIELDS, OddRecords
from tests.support.reading import read, read_many


def test_contract_1_reads_as_hippo_0_2_0_did():
    """Old ledgers verify and rebuild through it. The digest is of what that release made of the same files."""

    def shown(row):
        names = ("id", "reason", "field", "fields") if row["table"] == "invalid" else FIELDS
        return [row["position"], *(str(row[name]) for name in names)]

    found = read_many([OddRecords(seed).file() for seed in range(1500)], name="a.jsonl", rules=contract_1())
    results = [None if file.error else [list(map(shown, file.rows)), sorted(file.notes.items())] for file in found]
    digest = hashlib.sha256(json.dumps(results).encode()).hexdigest()
    assert digest == "e697454424e81631b357f7953c3e7cb69da9332a50191ea947ceb201cbb9a6b8"
    assert {(row["line"], row.get("problems")) for file in found for row in file.rows} == {(None, None)}


def parse_whole(text):
    """Each record's line and value according to the standard library, or None for a malformed file."""
    between = " \t\r\n" if text.lstrip(" \t\r\n").startswith("[") else " \t\r\n\ufeff"
    rest, records = text.lstrip(between), []
    try:
        if is_array := text.lstrip(" \t\r\n").startswith("["):
            DECODER.decode(text)
            rest = rest[1:].strip(between)[:-1].lstrip(between)
            text = text.rstrip(between)[:-1]
        while rest:
            record, end = DECODER.raw_decode(rest)
            records.append((text.count("\n", 0, len(text) - len(rest)) + 1, record))
            rest = rest[end:].lstrip(between + "," * is_array)
    except Exception:
        return None
    return records


@pytest.mark.parametrize("files", [600, pytest.param(30_000, marks=pytest.mark.sweep)])
@pytest.mark.parametrize(("read_bytes", "window"), [(7, 500), (2**18, 2**18)])
def test_a_file_is_read_whole_as_the_standard_library_would_or_refused(files, read_bytes, window, monkeypatch):
    texts = [OddRecords(seed).file(broken=0.6).lstrip("\0\ufeff") for seed in range(files)]
    contents = [text.encode("utf-16" if number % 2 else "utf-8-sig") for number, text in enumerate(texts)]
    with monkeypatch.context() as one_by_one:
        one_by_one.setattr(json_cells, "_at_once", lambda *_: None)
        expected = read_many(contents, name="a.jsonl")
    monkeypatch.setattr(json_stream, "_READ_BYTES", read_bytes)
    monkeypatch.setattr(json_cells, "_WINDOW", window)
    found = read_many(contents, name="a.jsonl")

    assert found == expected
    for text, content, file in zip(texts, contents, found, strict=True):
        if (records := parse_whole(text)) is None:
            assert re.search(r"line \d+, column \d+", file.error)
            continue
        assert list(JsonStream(BytesIO(content), "a.jsonl", CONTRACT)) == [record for _, record in records]
        if not file.error:
            places = [(row["position"], row["line"]) for row in file.rows]
            assert places == list(enumerate((line for line, _ in records), start=1))
    assert files / 5 < sum(bool(file.error) for file in found) < files * 3 / 4


@pytest.mark.parametrize("read_bytes", [1, 7, 64, 1000])
def test_an_array_cut_anywhere_is_refused_at_a_place_inside_it(read_bytes, monkeypatch):
    monkeypatch.setattr(json_stream, "_READ_BYTES", read_bytes)
    text = json.dumps([claim(number) for number in range(3)], indent=1)
    for end, file in enumerate(read_many([text[:end] for end in range(1, len(text))]), start=1):
        assert int(re.search(r"line (\d+)", file.error)[1]) == text.count("\n", 0, end) + 1


def test_arbitrary_bytes_give_no_record():
    draw = random.Random(0)
    contents = [bytes(draw.choices(b'\0\xef\xbb\xbf\xff\xfe\xd8[]{}",:1 ', k=draw.randrange(9))) for _ in range(2000)]
    assert not any(file.rows for file in read_many(contents, name="a.jsonl"))


NOT_JSON = [
    *("01", "-01", "1.", ".5", "-", "+1", "1e", "1e+", "0x1", "1 2", "NaN", "-Infinity", "tru", "True", "nul", "'a'"),
    *(r'"\x41"', r'"\u12"', r'"\u12g4"', '"a\tb"', '"a\nb"', '"a\0"', '"a', "\x0c1", "\xa01", "\ufeff1", "/**/1"),
    *("[1,]", "[,1]", "[1 2]", "[1}", '{"a":1,}', '{"a"}', "{1:1}", '{"a"::1}', '{"a":1]', "", "1,", "1}"),
]
JSON = ["-0", "0e0", "1E+2", "1e999", "9" * 40, r'"\ud800"', r'"\u0000\/"', '"\x7f\uffff"', "[ ]", '{"":{"":0,"":1}}']


def test_json_is_strict_even_in_a_field_that_is_not_read():
    record = json.dumps(claim(1))[:-1] + ', "x": %s}'
    assert all("malformed JSON" in file.error for file in read_many([f"[{record % it}]" for it in NOT_JSON]))
    assert all(read(f"[{record % it}]").values("npi") == [("0123456789",)] for it in JSON)
    with pytest.raises(SourceError, match="line 1: the text is in an unknown encoding"):
        read((record % '"?"').encode().replace(b"?", b"\xed\xa0\x80"))
