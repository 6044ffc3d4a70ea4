"""Give a file the reader and the layout that its kind, its name and its feed call for."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO

import pyarrow.compute as pc

from hippo.errors import SourceError
from hippo.sources import nadac, refusals, retained
from hippo.sources.batch import File
from hippo.sources.feed import Feed
from hippo.sources.readers.cells import Cells
from hippo.sources.readers.json_cells import read_json
from hippo.sources.readers.json_stream import JsonStream
from hippo.sources.readers.layout import Layout
from hippo.sources.readers.table import read_table, seekable
from hippo.storage import Store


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


def is_json(file: File) -> bool:
    declared = file.rules.feed and file.rules.feed.format
    return declared == "json" if declared else retained.is_json(file.path)


def cells_of(store: Store, file: File, stream: IO[bytes]) -> Iterator[Cells]:
    if file.kind == "nadac":
        yield from nadac.read_nadac(stream, file.path, file.rules.contract)
        return
    contract, layout = file.rules.contract, layout_of(file)
    with ExitStack() as stack:
        if file.kind == "pharmacies":
            stream = stack.enter_context(seekable(stream, file.path, contract.limits.pharmacy_file_bytes))
        if not is_json(file):
            yield from read_table(stream, file.path, layout, contract)
            return
        spellings = {heading: column for column, headings in layout.headings.items() for heading in headings}
        records = JsonStream(stream, file.path, contract, layout.encoding)
        unseen = _never_left_out(file.rules.feed) if file.rules.feed else set()
        for cells in read_json(records, spellings, contract.limits):
            unseen = {column for column in unseen if not pc.greater(cells.columns[column], "\1").true_count}
            yield cells
    if records.position and unseen:
        raise SourceError(refusals.absent_column(file.path, layout, partial(records_of, store, file)))


def _never_left_out(feed: Feed) -> set[str]:
    """JSON often leaves out what a record doesn't have. These are the columns that some record must have."""
    optional = ("keep.", "claim_id", "order")
    needed = (value for field, value in feed.values() if value.default is None and not field.startswith(optional))
    return {column.lower() for value in needed for column in value.columns}


def records_of(store: Store, file: File) -> Iterator[object]:
    """A JSON file's records once more, to explain its refusal. A table has none."""
    if is_json(file):
        encoding = file.rules.feed.encoding if file.rules.feed else None
        with retained.open_content(store, file.kind, file.sha256, file.path, file.rules) as stream:
            yield from JsonStream(stream, file.path, file.rules.contract, encoding)
