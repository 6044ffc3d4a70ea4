"""The work of `read_files`: read each file into cells, judge many files' cells together, and write the result."""

import json
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hippo.errors import SourceError
from hippo.sources import nadac, refusals, remains, retained
from hippo.sources.file import File, FileResult
from hippo.sources.id_key import IdKey
from hippo.sources.opening import cells_of, records_of
from hippo.sources.output import Output
from hippo.sources.readers.cells import Cells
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
    tallies, of_purged = {file.id: Tally(file) for file in files}, []
    with closing(Output(folder)) as output:
        judging = _Judging(store, tallies, output)
        for tally in list(tallies.values()):
            file = tally.file
            try:
                with retained.open_content(store, file.sha256, file.path) as stream:
                    for cells in cells_of(store, file, stream):
                        judging.add(tally, cells)
                        if file.kind == "pharmacies" and tally.first_invalid:
                            break
            except SourceError as error:
                tally.error = str(error)
            except retained.Missing:
                if not remains.exist(store, file.sha256):
                    raise
                del tallies[file.id]
                of_purged.append(_copy_remains(store, file, output))
        judging.flush()
    for tally in tallies.values():
        try:
            tally.error = tally.error or refusals.refusal(tally, partial(records_of, store, tally.file))
        except SourceError as error:
            tally.error = str(error)
    return [tally.result() for tally in tallies.values()] + of_purged


def _copy_remains(store: Store, file: File, output: Output) -> FileResult:
    """A rebuilt ledger gives the file another ID."""
    for name, path in remains.tables(store, file, output.folder):
        with pq.ParquetFile(path) as table:
            for batch in table.iter_batches():
                output.write(name, batch.set_column(0, "file_id", pa.repeat(file.id, len(batch))))
    return remains.result_of(store, file)


class _Judging:
    """Gathers cells until they are worth judging: each rule costs a little for each batch, whatever its size."""

    def __init__(self, store: Store, tallies: dict[int, Tally], output: Output) -> None:
        self.store, self.tallies, self.output = store, tallies, output
        self.waiting: list[tuple[File, Cells]] = []
        self.records = self.size = 0

    def add(self, tally: Tally, cells: Cells) -> None:
        file = tally.file
        if self.waiting and _manner(*self.waiting[-1]) != _manner(file, cells):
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
            kinds = judge_feed(batch, file.rules, self._id_key)
        elif file.kind == "nadac":
            kinds = [nadac.judge_nadac(batch, file.rules.contract)]
        else:
            kinds = [judge(batch, file.kind, file.rules)]
        for judged in kinds:
            self._take(judged, file)
        for file_id in {file.id for file, _ in waiting}:
            self.tallies[file_id].settle_notes()

    @cached_property
    def _id_key(self) -> IdKey:
        return IdKey.of(self.store)

    def _take(self, judged: Judged, like: File) -> None:
        schema = SCHEMAS[judged.kind]
        columns = dict(zip(judged.places.schema.names, judged.places.columns, strict=True)) | judged.columns
        columns["feed"] = pa.repeat(like.rules.feed_name, len(judged.places))
        columns["kind"] = pa.repeat(judged.kind, len(judged.places))
        rows = pa.record_batch({name: column for name, column in columns.items() if name in schema.names})
        if (wrong := judged.wrong()) is not None:
            rows = rows.filter(pc.invert(wrong))
            self._take_invalid(judged, wrong, like)
        self.output.write(judged.kind, rows)
        for file_id, records in _per_file(rows["file_id"]):
            if judged.kind == "ignored":
                self.tallies[file_id].ignored += records
            else:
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


def _manner(file: File, cells: Cells) -> tuple[object, ...]:
    return file.kind, file.rules.without_control, cells.is_json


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
    return Batch(pa.record_batch(places), columns, waiting[0][1].is_json)


def _per_file(file_ids: pa.Array) -> Iterator[tuple[int, int]]:
    """In the order of the rows."""
    ids, counts = pc.value_counts(file_ids).flatten()
    return zip(ids.to_pylist(), counts.to_pylist(), strict=True)
