"""The work of `read_files`: read each file into cells, judge many files' cells together, and write the result."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hippo.errors import SourceError
from hippo.sources import nadac, refusals, retained
from hippo.sources.batch import File, FileResult
from hippo.sources.feed import Feed
from hippo.sources.readers.cells import Cells
from hippo.sources.readers.json_cells import read_json
from hippo.sources.readers.json_stream import JsonStream
from hippo.sources.readers.layout import Layout
from hippo.sources.readers.table import read_table, seekable
from hippo.sources.schemas import SCHEMAS
from hippo.sources.tally import Tally
from hippo.sources.validation.feeds import judge_feed
from hippo.sources.validation.records import Batch, Judged, judge
from hippo.storage import Store

_BATCH_RECORDS = 2**16
_BATCH_BYTES = 2**24
_COLUMN_OVERHEAD = 1024
_INVALID_AT_ONCE = 2**13


def read_into(store: Store, files: list[File], folder: Path) -> list[FileResult]:
    tallies = {file.id: Tally(file) for file in files}
    with closing(_Output(folder)) as output:
        judging = _Judging(tallies, output)
        for file in files:
            tally = tallies[file.id]
            try:
                with retained.open_content(store, file.kind, file.sha256, file.path, file.rules) as stream:
                    for cells in _cells(store, file, stream):
                        judging.add(tally, cells)
                        if file.kind == "pharmacies" and tally.first_invalid:
                            break
            except SourceError as error:
                tally.error = str(error)
        judging.flush()
    for tally in tallies.values():
        try:
            tally.error = tally.error or refusals.refusal(tally, _Again(store, tally.file))
        except SourceError as error:
            tally.error = str(error)
    return [tally.result() for tally in tallies.values()]


def layout_of(file: File) -> Layout:
    if feed := file.rules.feed:
        return Layout(
            {column: [heading] for column, heading in feed.headings.items()},
            remedy=f"Correct the file of the feed {feed.name}, or get the file again.",
            decimal_commas=feed.decimal_commas,
            **{key: getattr(feed, key) for key in ("format", "delimiter", "encoding", "sheet", "skip_rows", "trailer")},
        )
    source = file.rules.contract.sources[file.kind]
    columns = {field: [field, *(name for name, it in source.aliases.items() if it == field)] for field in source.fields}
    if file.kind == "pharmacies":
        return Layout(columns, hand_kept=True)
    return Layout(columns, remedy="Check its folder. A partner's own layout needs a feed file: see `hippo feed init`.")


def _is_json(file: File) -> bool:
    declared = file.rules.feed and file.rules.feed.format
    return declared == "json" if declared else retained.is_json(file.path)


def _cells(store: Store, file: File, stream: IO[bytes]) -> Iterator[Cells]:
    if file.kind == "nadac":
        yield from nadac.read_nadac(stream, file.path, file.rules.contract)
        return
    contract, layout = file.rules.contract, layout_of(file)
    with ExitStack() as stack:
        if file.kind == "pharmacies":
            stream = stack.enter_context(seekable(stream, file.path, contract.limits.pharmacy_file_bytes))
        if not _is_json(file):
            yield from read_table(stream, file.path, layout, contract)
            return
        spellings = {heading: column for column, headings in layout.headings.items() for heading in headings}
        records = JsonStream(stream, file.path, contract, layout.encoding)
        unseen = _never_left_out(file.rules.feed) if file.rules.feed else set()
        for cells in read_json(records, spellings, contract.limits):
            unseen = {column for column in unseen if not pc.greater(cells.columns[column], "\1").true_count}
            yield cells
    if records.position and unseen:
        raise SourceError(refusals.absent_column(file.path, layout, _Again(store, file)))


def _never_left_out(feed: Feed) -> set[str]:
    """JSON often leaves out what a record doesn't have. These are the columns that some record must have."""
    optional = ("keep.", "claim_id", "order")
    needed = (value for field, value in feed.values() if value.default is None and not field.startswith(optional))
    return {column.lower() for value in needed for column in value.columns}


class _Again:
    """A JSON file's records once more, to explain its refusal."""

    def __init__(self, store: Store, file: File) -> None:
        self.store, self.file = store, file

    def __call__(self) -> Iterator[object]:
        file, feed = self.file, self.file.rules.feed
        if _is_json(file):
            with retained.open_content(self.store, file.kind, file.sha256, file.path, file.rules) as stream:
                yield from JsonStream(stream, file.path, file.rules.contract, feed.encoding if feed else None)


class _Judging:
    """Gathers cells until they are worth judging: each rule costs a little for each batch, whatever its size."""

    def __init__(self, tallies: dict[int, Tally], output: "_Output") -> None:
        self.tallies, self.output = tallies, output
        self.waiting: list[tuple[File, Cells]] = []
        self.records = self.size = 0

    def add(self, tally: Tally, cells: Cells) -> None:
        file = tally.file
        if self.waiting and (last := self.waiting[-1][0]) is not file and _manner(last) != _manner(file):
            self.flush()
        if not file.rules.feed:  # of a partner's other columns, not even the names go further
            tally.others += cells.others
            self.size += sum(100 * len(others.names) for others in cells.others)
        self.waiting.append((file, cells))
        self.records += len(cells.positions)
        self.size += sum(_COLUMN_OVERHEAD + column.nbytes for column in cells.columns.values())
        if self.records >= _BATCH_RECORDS or self.size >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self.waiting:
            return
        waiting, self.waiting, self.records, self.size = self.waiting, [], 0, 0
        file, batch = waiting[0][0], _joined(waiting)
        if file.rules.feed:
            kinds, ignored = judge_feed(batch, file.rules.feed, file.rules.contract.reading)
            for file_id, records in _per_file(ignored):
                self.tallies[file_id].ignored += records
        elif file.kind == "nadac":
            kinds = [nadac.judge_nadac(batch, file.rules.contract)]
        else:
            kinds = [judge(batch, file.kind, file.rules)]
        for judged in kinds:
            self._take(judged, file)
        for file_id in {file.id for file, _ in waiting}:
            self.tallies[file_id].settle_notes()

    def _take(self, judged: Judged, like: File) -> None:
        schema = SCHEMAS[judged.kind]
        columns = dict(zip(judged.places.schema.names, judged.places.columns, strict=True)) | judged.columns
        columns["feed"] = pa.repeat(like.rules.feed_name, len(judged.places))
        rows = pa.record_batch({name: column for name, column in columns.items() if name in schema.names})
        if (wrong := judged.wrong()) is not None:
            rows = rows.filter(pc.invert(wrong))
            self._take_invalid(judged, wrong, like)
        self.output.write(judged.kind, rows)
        for file_id, records in _per_file(rows["file_id"]):
            self.tallies[file_id].valid[judged.kind] += records
        for name, field in judged.fields.items():
            if (noise := field.checked.noise) is not None and noise.true_count:
                places, first = judged.places.filter(noise if wrong is None else pc.and_not(noise, wrong)), 0
                for file_id, records in _per_file(places["file_id"]):
                    self.tallies[file_id].noise.append((places["position"][first].as_py(), name, records))
                    first += records

    def _take_invalid(self, judged: Judged, wrong: pa.Array, like: File) -> None:
        records, every_problem = judged.invalid(wrong), like.rules.contract.version > 1
        while some := list(islice(records, _INVALID_AT_ONCE)):
            for record in some:
                self.tallies[record["file_id"]].add_invalid(record)
            columns = {name: [record.get(name) for record in some] for name in SCHEMAS["invalid"].names}
            columns["fields"] = list(map(json.dumps, columns["fields"]))
            columns["problems"] = [json.dumps(it) if every_problem else None for it in columns["problems"]]
            if judged.kind != "pharmacies":
                self.output.write("invalid", pa.record_batch(columns, SCHEMAS["invalid"]))


def _manner(file: File) -> tuple[object, ...]:
    return file.kind, file.rules, _is_json(file)


def _joined(waiting: list[tuple[File, Cells]]) -> Batch:
    first, count = waiting[0][0], sum(len(cells.positions) for _, cells in waiting)
    ids = [pa.repeat(pa.scalar(file.id, pa.int32()), len(cells.positions)) for file, cells in waiting]
    lines = pa.concat_arrays([cells.lines for _, cells in waiting])
    places = {
        "file_id": pa.concat_arrays(ids),
        "position": pa.concat_arrays([cells.positions for _, cells in waiting]),
        "line": lines if first.rules.contract.version > 1 else pa.nulls(count, pa.int32()),
    }
    names = waiting[0][1].columns
    columns = {name: pa.concat_arrays([cells.columns[name] for _, cells in waiting]) for name in names}
    return Batch(pa.record_batch(places), columns, _is_json(first))


def _per_file(file_ids: pa.Array) -> Iterator[tuple[int, int]]:
    """In the order of the rows."""
    ids, counts = pc.value_counts(file_ids).flatten()
    return zip(ids.to_pylist(), counts.to_pylist(), strict=True)


class _Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self.writers = folder, dict[str, pq.ParquetWriter]()

    def write(self, name: str, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        schema = SCHEMAS[name]
        if name not in self.writers:
            # Read once and soon, so nothing is spent on making it small or searchable.
            options = {"compression": "none", "use_dictionary": ["file_id", "feed"], "write_statistics": ["file_id"]}
            self.writers[name] = pq.ParquetWriter(self.folder / f"{name}.parquet", schema, **options)
        given = rows.schema.names
        columns = [rows[it.name].cast(it.type) if it.name in given else pa.nulls(len(rows), it.type) for it in schema]
        self.writers[name].write_batch(pa.record_batch(columns, schema))

    def close(self) -> None:
        for writer in self.writers.values():
            writer.close()
