"""A file's cells: unpack it, give each member its reader, and check what only a whole file can show."""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

import pyarrow.compute as pc

from hippo.errors import SourceError
from hippo.sources import nadac, refusals, retained
from hippo.sources.control_totals import Totals
from hippo.sources.decimal_marks import DecimalMarks
from hippo.sources.file import File
from hippo.sources.formats import FORMATS, PACKED_SUFFIXES, format_of, suffix
from hippo.sources.layouts import amount_columns, layout_of, required_in_json
from hippo.sources.readers.cells import Cells, TrailerRow
from hippo.sources.readers.json_stream import JsonStream
from hippo.sources.readers.layout import Layout
from hippo.sources.readers.table import read_table
from hippo.sources.selection import MOST_CONTROL_BYTES, Selection
from hippo.sources.unpacking import Member, members, seekable
from hippo.storage import Store

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def cells_of(store: Store, file: File, stream: io.BufferedReader) -> Iterator[Cells]:
    """Record numbers continue across the members of a zip. A control file lies beside the zip, or beside its member."""
    layout, records = layout_of(file), 0
    selection, whole, has_inner_control = _selection(layout), Totals(file.rules), False
    unused: set[str] | None = None  # a zip's control files
    for member in _data_members(file, stream, layout):
        if unused is None:
            unused = set(filter(selection.is_control, member.beside))
        unused.discard(selection.control_of(member.name).lower())
        inner_control = member.beside.get(selection.control_of(member.name).lower()) if selection.control_file else None
        totals, before = Totals(file.rules) if inner_control or layout.last_row_starts else whole, records
        for cells in _member_cells(store, file, member, layout):
            if isinstance(cells, TrailerRow):
                totals.check(cells)
                totals = Totals(file.rules)  # another sheet has a trailer of its own
                continue
            totals.add(cells)
            records = before + cells.positions[-1].as_py()
            yield _after(cells, before)
        if inner_control:
            totals.check_file(selection.control_of(member.name), inner_control().read(MOST_CONTROL_BYTES + 1))
            has_inner_control = True
    if unused:
        raise SourceError(
            f"{file.path}: its control file {min(unused).rpartition('/')[2]} has no data file. Get it again."
        )
    if selection.control_file and (whole.records or not has_inner_control):
        if file.rules.control is None:
            raise SourceError(
                f"{file.path} has no control file {selection.control_of(file.path).rpartition('/')[2]} beside it, "
                "so it may be incomplete. Run again once that has arrived."
            )
        whole.check_file(selection.control_of(file.path), file.rules.control)


def records_of(store: Store, file: File, name: str | None = None) -> Iterator[object]:
    """The JSON records of a file, or of one member, once more, to explain a refusal. A table has none."""
    layout = layout_of(file)
    with retained.open_content(store, file.sha256, file.path) as stream:
        for member in _data_members(file, stream, layout):
            content = member.open()
            if name in (None, member.name) and format_of(content.peek(8), member.name, layout.format) == "json":
                yield from JsonStream(content, member.name, file.rules.contract, layout.encoding)


def _selection(layout: Layout) -> Selection:
    return Selection(control_file=layout.trailer.file if layout.trailer else None)


def _data_members(file: File, stream: io.BufferedReader, layout: Layout) -> Iterator[Member]:
    contract = file.rules.contract
    suffixes = contract.sources[file.kind].suffixes or [it for format in FORMATS.values() for it in format.suffixes]
    for member in members(stream, file.path, contract):
        if not layout.is_feed and suffix(member.name) not in suffixes:  # a feed's files may have any name
            raise SourceError(
                f"{member.name} is not a kind of file that holds {file.kind} ({', '.join(suffixes)}, each optionally "
                f"in a {', '.join(PACKED_SUFFIXES)}). Convert it, or move it out of the folder."
            )
        if not (member.beside and _selection(layout).is_control(member.name)):
            yield member


def _member_cells(store: Store, file: File, member: Member, layout: Layout) -> Iterator[Cells | TrailerRow]:
    contract, name = file.rules.contract, member.name
    partition = _partition(name, layout) if contract.reading.partition_folders else {}
    layout = replace(layout, optional=layout.optional | partition.keys()) if partition else layout
    marks = DecimalMarks(name, amount_columns(file) if contract.reading.refuse_ambiguous_files else {})
    unseen, has_json = required_in_json(file) - layout.optional, False
    with ExitStack() as stack:
        content = member.open()
        if file.kind == "pharmacies":
            copy = stack.enter_context(seekable(content, name, contract.limits.pharmacy_file_bytes))
            content = io.BufferedReader(copy)  # type: ignore[arg-type]
        for cells in read_table(content, name, layout, contract):
            if isinstance(cells, Cells):
                if has_json := cells.is_json:
                    unseen = {column for column in unseen if not pc.greater(cells.columns[column], "\1").true_count}
                marks.add(cells)
                cells = _with_partition(cells, partition)
                if file.kind == "nadac":
                    cells = nadac.dated_by_title(cells, name)._replace(others=())  # CMS's other columns are expected
            yield cells
    if has_json and unseen:
        raise SourceError(refusals.absent_columns(name, layout, unseen, partial(records_of, store, file, name)))
    marks.check()


def partition_values(path: str) -> dict[str, str]:
    """Hive and Spark move a column out of the files, into folders such as FILLED=2025-03-01."""
    pairs = (folder.partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    return {unquote(key): "" if value == _NULL_PARTITION else unquote(value).strip() for key, _, value in pairs}


def _partition(path: str, layout: Layout) -> dict[str, str]:
    given = {layout.fold(key): value for key, value in partition_values(path).items()}
    return {column: given[name] for column, names in layout.headings.items() for name in names if name in given}


def _with_partition(cells: Cells, partition: dict[str, str]) -> Cells:
    if not partition:
        return cells
    columns = dict(cells.columns)
    for column, value in partition.items():
        written = json.dumps(value) if cells.is_json else value
        columns[column] = pc.if_else(pc.equal(columns[column], ""), written, columns[column])
    return cells._replace(columns=columns)


def _after(cells: Cells, earlier: int) -> Cells:
    if not earlier:
        return cells
    others = [it._replace(first_position=it.first_position + earlier) for it in cells.others]
    return cells._replace(positions=pc.add(cells.positions, earlier).cast(cells.positions.type), others=others)
