"""The wanted columns of a Parquet file, as text, so that the same rules judge them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hippo.errors import SourceError
from hippo.sources.columns import counting, join, only, strings, trim
from hippo.sources.readers.cells import Cells, OtherNames
from hippo.sources.readers.layout import Layout, trim_cell

MOST_ROWS_A_BYTE = 20
MOST_PAGE_RATIO = 1000
LONGEST_VALUE = 4096
_ALLOWANCE = 2**20  # a small file may compress as well as it likes
_BATCH_ROWS = 2**14
_EXACT_FLOATS = {32: 2**24, 64: 10**15}


def read_parquet(file: IO[bytes], name: str, layout: Layout) -> Iterator[Cells]:
    with _reading(name):
        source = _open(file)
        names = source.schema_arrow.names
        header = list(map(trim_cell, names))
        if layout.missing(header):
            raise layout.no_header(name, [header])
        places = layout.places(header, name)
        wanted = list({names[place] for place in places.values()})
        _check_size(source.metadata, file.seek(0, 2), name)
        others, position = layout.other_headings(header, places), 1
        for batch in source.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
            count = len(batch)
            columns = {column: pa.repeat("", count) for column in layout.columns}
            for column, place in places.items():
                where = f"{name}, column {header[place]}"
                columns[column] = _as_text(batch[names[place]], where, column in layout.decimal_commas)
            noted = [OtherNames(position, others, count)] if others else []
            yield Cells(counting(position, count), pa.nulls(count, pa.int32()), columns, noted)
            position += count
        if position - 1 != source.metadata.num_rows:
            raise pa.ArrowInvalid


def first_rows(file: IO[bytes], name: str, count: int) -> dict[str, list[str]]:
    """Of every column that has plain values."""
    columns = {}
    with _reading(name):
        for batch in islice(_open(file).iter_batches(count, use_threads=False), 1):
            for heading, values in zip(batch.schema.names, batch.columns, strict=True):
                with suppress(SourceError, pa.ArrowException):
                    columns[trim_cell(heading)] = _as_text(values, name).to_pylist()
    return columns


def _open(file: IO[bytes]) -> pq.ParquetFile:
    """Text stays in its dictionary until its length is checked: a long value in every row packs into very little."""
    schema = pq.read_metadata(file).schema
    texts = [column.path for column in schema if column.physical_type == "BYTE_ARRAY"]
    return pq.ParquetFile(
        file,
        read_dictionary=texts,
        buffer_size=2**20,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",
    )


def _as_text(values: pa.Array, where: str, decimal_comma: bool = False) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        text = _as_text(values.dictionary, where, decimal_comma)
        if (pc.max(pc.binary_length(text)).as_py() or 0) > LONGEST_VALUE:
            raise SourceError(f"{where}: a value is over {LONGEST_VALUE:,} bytes. Check that it is the right column.")
        return text.take(values.indices).fill_null("")
    if pa.types.is_nested(kind):
        raise SourceError(f"{where}: it holds lists or structures. Save one plain value in each row.")
    if kind in (pa.uuid(), pa.binary(16)):
        text = strings([value and str(UUID(bytes=value)) for value in values.cast(pa.binary(16)).to_pylist()])
    elif pa.types.is_timestamp(kind):
        text = values.cast(pa.timestamp(kind.unit)).cast(pa.string())
        text = join(text, "Z") if kind.tz else text
    elif pa.types.is_floating(kind):
        text = _floats(values)
    else:
        text = values.cast(pa.string())
        text.validate(full=True)
    if decimal_comma and (pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        text = pc.replace_substring(text, ".", ",")
    return trim(text).fill_null("")


def _floats(values: pa.Array) -> pa.Array:
    """The shortest digits that give the float again. A whole one has no exponent while all its digits are exact."""
    values = only(pc.invert(pc.is_nan(values)).fill_null(False), values)  # NaN is how pandas writes "none"
    exact = pc.less(pc.abs(values), float(_EXACT_FLOATS.get(values.type.bit_width, 0)))
    whole = pc.and_(exact, pc.equal(values, pc.floor(values))).fill_null(False)
    return pc.coalesce(only(whole, values).cast(pa.int64()).cast(pa.string()), values.cast(pa.string()))


def _check_size(metadata: pq.FileMetaData, size: int, name: str) -> None:
    # Not by column: pyarrow aborts the process when asked about a damaged one.
    unpacked = sum(metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups))
    if metadata.num_rows > _ALLOWANCE + MOST_ROWS_A_BYTE * size or unpacked > 16 * _ALLOWANCE + MOST_PAGE_RATIO * size:
        raise SourceError(
            f"{name} has over {MOST_ROWS_A_BYTE} rows a byte, or unpacks to over {MOST_PAGE_RATIO:,} times its size. "
            "Check that it is the right file."
        )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):  # ours, not the file's
            raise
        raise SourceError(f"{name} is damaged, cut off, encrypted or not Parquet. Get the file again.") from None
