"""Read files into records without a database."""

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from hippo.errors import SourceError
from hippo.feeds.parse import parse_feed
from hippo.sources import retained
from hippo.sources.batch import File, read_files
from hippo.sources.rules import Rules, current_rules
from tests.support.oracle import SECRET


class Read(NamedTuple):
    error: str | None
    rows: list[dict]  # in the file's order. Each has its `table`
    counts: dict[tuple[str, str], int]  # by code and field

    @property
    def notes(self):
        return {key: count for key, count in self.counts.items() if key[0] in ("float_noise", "unknown_field")}

    def values(self, *names):
        """Each record's values as text, or its reason and field."""
        return [
            (row["reason"], row["field"]) if row["table"] == "invalid" else tuple(str(row[name]) for name in names)
            for row in self.rows
        ]


class _Memory(dict):
    def open(self, key):
        return io.BytesIO(self[key])

    def read(self, key):
        return SECRET


def read_many(contents, kind="claims", name="file.json", rules=None):
    """A list is written as a JSON array."""
    store, files = _Memory(), []
    for number, content in enumerate(contents):
        content = json.dumps(content) if isinstance(content, list) else content
        content = content.encode() if isinstance(content, str) else content
        sha256 = hashlib.sha256(content).hexdigest()
        store[retained.key(sha256)] = content
        files.append(File(number, kind, sha256, len(content), name, rules or current_rules()))
    rows = defaultdict(list)
    with TemporaryDirectory() as folder:
        results = read_files(store, files, Path(folder))
        for path in Path(folder).iterdir():
            for row in pq.ParquetFile(path).read().to_pylist():
                rows[row.pop("file_id")].append(row | {"table": path.stem})
    found = []
    for result in results:
        own = [] if result.error else sorted(rows[result.file_id], key=lambda row: row["position"])
        assert len(own) == sum(
            it.records for it in result.counts if it.invalid or it.code in ("valid_records", "ignored_rows")
        )
        found.append(Read(result.error, own, {(it.code, it.field): it.records for it in result.counts}))
    return found


def read(content, kind="claims", name="file.json", rules=None):
    (found,) = read_many([content], kind, name, rules)
    if found.error:
        raise SourceError(found.error)
    return found


def feed_rules(text):
    return current_rules(parse_feed(text.encode(), "feed.yaml"))


def workbook(edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def with_xml(content, old, new):
    edited = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as target:
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return edited.getvalue()


def parquet(columns, **options):
    saved = io.BytesIO()
    pq.write_table(pa.table(columns), saved, **options)
    return saved.getvalue()


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return saved.getvalue()


def contract_2(rules):
    """The same mapping under the contract of release 0.3.0."""
    data = json.loads(rules.text)
    later = list(data["contract"]["reading"]).index("all_workbook_dialects") + 1
    data["contract"] |= {"version": 2, "reading": dict(list(data["contract"]["reading"].items())[:later])}
    return Rules.parse(json.dumps(data))
