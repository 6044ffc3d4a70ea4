"""The work of `read_files`: read each file into cells, validate many files' cells together, and write the result."""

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
from hippo.sources.validation.feeds import validate_feed
from hippo.sources.validation.records import Batch, Validated, validate
from hippo.storage import Store

_BATCH_RECORDS = 2**16
_BATCH_BYTES = 2**24
_COLUMN_OVERHEAD = 1024
_INVALID_AT_ONCE = 2**13


def read_into(store: Store, files: list[File], folder: Path) -> list[FileResult]:
    tallies, of_purged = {file.id: Tally(file) for file in files}, []
    with closing(Output(folder)) as output:
        validator = _Validator(store, tallies, output)
        for tally in list(tallies.values()):
            file = tally.file
            try:
                with retained.open_content(store, file.sha256, file.path) as stream:
                    for cells in cells_of(store, file, stream):
                        validator.add(tally, cells)
                        if file.kind == "pharmacies" and tally.first_invalid:
                            break
            except SourceError as error:
                tally.error = str(error)
            except retained.Missing:
                if not remains.exist(store, file.sha256):
                    raise
                del tallies[file.id]
                of_purged.append(_copy_remains(store, file, output))
        validator.flush()
    for tally in tallies.values():
        try:
            tally.error = tally.error or refusals.refusal(tally, partial(records_of, store, tally.file))
        except SourceError as error:
            tally.error = str(error)
    return [tally.result() for tally in tallies.values()] + of_purged


def _copy_remains(store: Store, file: File, output: Output) -> FileResult:
    """A purged file's stored fields, under its present ID: a rebuilt ledger gives it another."""
    for name, path in remains.tables(store, file, output.folder):
        with pq.ParquetFile(path) as table:
            for batch in table.iter_batches():
                output.write(name, batch.set_column(0, "file_id", pa.repeat(file.id, len(batch))))
    return remains.result_of(store, file)


class _Validator:
    """Validates cells in large batches, across files, because each rule has a fixed cost for each batch."""

    def __init__(self, store: Store, tallies: dict[int, Tally], output: Output) -> None:
        self.store, self.tallies, self.output = store, tallies, output
        self.waiting: list[tuple[File, Cells]] = []
        self.records = self.size = 0

    def add(self, tally: Tally, cells: Cells) -> None:
        file = tally.file
        if self.waiting and _batch_key(*self.waiting[-1]) != _batch_key(file, cells):
            self.flush()
        if not file.rules.feed:  # the names of a partner's unmapped columns are never stored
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
            kinds = validate_feed(batch, file.rules, self._id_key)
        elif file.kind == "nadac":
            kinds = [nadac.validate_nadac(batch, file.rules.contract)]
        else:
            kinds = [validate(batch, file.kind, file.rules)]
        for validated in kinds:
            self._take(validated, file)
        for file_id in {file.id for file, _ in waiting}:
            self.tallies[file_id].count_notes()

    @cached_property
    def _id_key(self) -> IdKey:
        return IdKey.of(self.store)

    def _take(self, validated: Validated, like: File) -> None:
        schema = SCHEMAS[validated.kind]
        columns = dict(zip(validated.places.schema.names, validated.places.columns, strict=True)) | validated.columns
        columns["feed"] = pa.repeat(like.rules.feed_name, len(validated.places))
        columns["kind"] = pa.repeat(validated.kind, len(validated.places))
        rows = pa.record_batch({name: column for name, column in columns.items() if name in schema.names})
        if (wrong := validated.wrong()) is not None:
            rows = rows.filter(pc.invert(wrong))
            self._take_invalid(validated, wrong, like)
        self.output.write(validated.kind, rows)
        for file_id, records in _per_file(rows["file_id"]):
            if validated.kind == "ignored":
                self.tallies[file_id].ignored += records
            else:
                self.tallies[file_id].valid[validated.kind] += records
        for name, field in validated.fields.items():
            if (noise := field.checked.noise) is not None and noise.true_count:
                places, first = validated.places.filter(noise if wrong is None else pc.and_not(noise, wrong)), 0
                for file_id, records in _per_file(places["file_id"]):
                    self.tallies[file_id].noise.append((places["position"][first].as_py(), name, records))
                    first += records

    def _take_invalid(self, validated: Validated, wrong: pa.Array, like: File) -> None:
        records, every_problem = validated.invalid(wrong), like.rules.contract.version > 1
        while some := list(islice(records, _INVALID_AT_ONCE)):
            for record in some:
                self.tallies[record["file_id"]].add_invalid(record)
            columns = {name: [record.get(name) for record in some] for name in SCHEMAS["invalid"].names}
            columns["fields"] = list(map(json.dumps, columns["fields"]))
            columns["problems"] = [json.dumps(it) if every_problem else None for it in columns["problems"]]
            if validated.kind != "pharmacies":
                self.output.write("invalid", pa.record_batch(columns, SCHEMAS["invalid"]))


def _batch_key(file: File, cells: Cells) -> tuple[object, ...]:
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
