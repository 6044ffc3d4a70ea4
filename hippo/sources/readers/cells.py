"""What every reader yields."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa


class OtherNames(NamedTuple):
    """Records that have these names beside the wanted ones."""

    first_position: int
    names: frozenset[str]
    records: int


class Cells(NamedTuple):
    """Some records of a file, in order."""

    positions: pa.Array
    lines: pa.Array  # where each starts: a line of text or a row of a sheet. Null in Parquet
    columns: dict[str, pa.Array]  # text, never null; empty where the record has no value
    others: Sequence[OtherNames] = ()
    title: Sequence[str] = ()  # in a table, the filled cells above the header
    is_json: bool = False  # each cell is then its value's JSON text


class TrailerRow(NamedTuple):
    """A file's last row, where its layout has a trailer."""

    where: str  # for messages
    cells: Sequence[str]
    text: str = ""  # the whole line, where fields are positions
