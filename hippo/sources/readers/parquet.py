"""The wanted columns of a Parquet file, as text, so that the same rules validate them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from typing import IO, Any
from uuid import UUID
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hippo.errors import SourceError
from hippo.sources.columns import counting, join, only, strings, trim
from hippo.sources.contract import Contract
from hippo.sources.readers.cells import Cells, OtherNames
from hippo.sources.readers.layout import Layout, trim_cell
from hippo.sources.unpacking import seekable

MOST_ROWS_A_BYTE = 20
MOST_RATIO = 1000
LONGEST_VALUE = 2048
_ALLOWANCE = 2**20  # a small file may compress as well as it likes
_BATCH_ROWS = 2**13
_BATCH_COLUMN_BYTES = 2**20
_EXACT_FLOATS = {32: 2**24, 64: 10**15}
_QUARTER_HOUR = 900  # seconds. An offset changes only at a multiple of it
_LAST_QUARTER_HOUR = 2**23  # in the year 2209, so beyond any valid time


def read_parquet(stream: IO[bytes], name: str, layout: Layout, contract: Contract) -> Iterator[Cells]:
    with seekable(stream, name) as file, _reading(name):
        source = _open(file)
        names = source.schema_arrow.names
        header = list(map(trim_cell, names))
        if layout.missing(header):
            raise layout.no_header(name, [header])
        places = layout.places(header, name)
        wanted = list({names[place] for place in places.values()})
        metadata, size, unpacked = source.metadata, file.seek(0, 2), 0
        # Not by column: pyarrow aborts the process when asked about a damaged one.
        declared = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        _check_size(metadata.num_rows, declared, size, name)
        rows = min(
            _BATCH_ROWS, _BATCH_COLUMN_BYTES // (_longest_packed(file, source, wanted, name) if layout.columns else 1)
        )
        others, position = layout.other_headings(header, places), 1
        for batch in source.iter_batches(rows, columns=wanted, use_threads=False):
            count, unpacked = len(batch), unpacked + batch.nbytes
            _check_size(metadata.num_rows, unpacked, size, name)
            columns = {column: pa.repeat("", count) for column in layout.columns}
            for column, place in places.items():
                # Asked for every column, it leaves out those that have no plain values.
                with suppress(*() if layout.columns else (SourceError, pa.ArrowException)):
                    columns[column] = _cells(
                        batch[names[place]], f"{name}, column {header[place]}", column, layout, contract
                    )
            noted = [OtherNames(position, others, count)] if others else []
            yield Cells(counting(position, count), pa.nulls(count, pa.int32()), columns, noted)
            position += count
        if position - 1 != metadata.num_rows:
            raise pa.ArrowInvalid


def _open(file: IO[bytes], **options: Any) -> pq.ParquetFile:
    streaming = {"buffer_size": 2**20, "pre_buffer": False}
    return pq.ParquetFile(
        file, page_checksum_verification=True, coerce_int96_timestamp_unit="us", **streaming, **options
    )


def _longest_packed(file: IO[bytes], source: pq.ParquetFile, wanted: list[str], name: str) -> int:
    """The longest value in the columns' dictionaries. In every row it packs into very little, so look first."""
    longest = 1
    for column in (it.path for it in source.schema if it.physical_type == "BYTE_ARRAY" and it.path in wanted):
        packed = _open(file, metadata=source.metadata, read_dictionary=[column])
        for group in range(source.num_row_groups):
            with suppress(pa.ArrowException, OSError):  # some encodings have no dictionary
                for batch in islice(packed.iter_batches(1, [group], [column], use_threads=False), 1):
                    if pa.types.is_dictionary(batch[0].type):
                        longest = max(longest, _longest(batch[0].dictionary, f"{name}, column {column}"))
    return longest


def _longest(text: pa.Array, where: str) -> int:
    if (longest := pc.max(pc.binary_length(text)).as_py() or 0) > LONGEST_VALUE:
        raise SourceError(f"{where}: a value is over {LONGEST_VALUE:,} bytes. Check that it is the right column.")
    return longest


def _cells(values: pa.Array, where: str, column: str, layout: Layout, contract: Contract) -> pa.Array:
    if contract.reading.zoned_days and column in layout.times and getattr(values.type, "tz", None) not in (None, "UTC"):
        return _local_times(values, where)
    text = _as_text(values, where, column in layout.decimal_commas)
    if not contract.reading.refuse_ambiguous_files or not layout.columns or not pa.types.is_floating(values.type):
        return text
    _check_digits(values, where, has_cents=column in layout.amounts - layout.whole_amounts)
    if layout.is_feed and column in layout.amounts:  # it may be a failed calculation, which no `default` should fill
        return pc.if_else(pc.is_nan(values).fill_null(False), "NaN", text)
    return text


def _as_text(values: pa.Array, where: str, decimal_comma: bool = False) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _as_text(values.dictionary, where, decimal_comma).take(values.indices).fill_null("")
    if pa.types.is_nested(kind):
        raise SourceError(f"{where}: it holds lists or structures. Ask for a file with one value in each row.")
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
        _longest(text, where)
    if decimal_comma and (pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        text = pc.replace_substring(text, ".", ",")
    return trim(text).fill_null("")


def _local_times(values: pa.Array, where: str) -> pa.Array:
    """As 2026-01-31 19:30:00-06:00, which is in January. Arrow's own cast needs the system's time zone database."""
    name, utc = values.type.tz, values.cast(pa.timestamp(values.type.unit))
    try:
        zone = datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SourceError(f"{where}: its time zone is unknown. Ask for a file with a date in this column.") from None
    seconds = utc.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    quarters = pc.divide(seconds, _QUARTER_HOUR).fill_null(0).dictionary_encode()
    starts = (min(max(it, 0), _LAST_QUARTER_HOUR) * _QUARTER_HOUR for it in quarters.dictionary.to_pylist())
    local = [datetime.fromtimestamp(start, zone) for start in starts]
    offsets = pa.array([it.utcoffset() for it in local], pa.duration("s")).take(quarters.indices)
    suffixes = strings([it.isoformat()[-6:] for it in local]).take(quarters.indices)
    return join(pc.add(utc, offsets).cast(pa.string()), suffixes).fill_null("")


def _check_digits(values: pa.Array, where: str, has_cents: bool) -> None:
    """A narrow float rounds a long code to another valid one, and a large amount to other cents."""
    if (bits := values.type.bit_width) < 64:
        exact = _EXACT_FLOATS.get(bits, 2**11) / (128 if has_cents else 1)
        if pc.greater_equal(pc.abs(values.cast(pa.float64())), exact).true_count:
            raise SourceError(
                f"{where}: it holds {bits}-bit floats, and those from {exact:,.0f} up have lost digits. "
                "Ask for a file with text or decimals in this column."
            )


def _floats(values: pa.Array) -> pa.Array:
    """The shortest digits that give the float again. A whole one has no exponent while all its digits are exact."""
    values = only(pc.invert(pc.is_nan(values)).fill_null(False), values)  # NaN is how pandas writes "none"
    exact = pc.less(pc.abs(values), float(_EXACT_FLOATS.get(values.type.bit_width, 0)))
    whole = pc.and_(exact, pc.equal(values, pc.floor(values))).fill_null(False)
    return pc.coalesce(only(whole, values).cast(pa.int64()).cast(pa.string()), values.cast(pa.string()))


def _check_size(rows: int, unpacked: int, size: int, name: str) -> None:
    if rows > _ALLOWANCE + MOST_ROWS_A_BYTE * size or unpacked > 16 * _ALLOWANCE + MOST_RATIO * size:
        raise SourceError(
            f"{name} has over {MOST_ROWS_A_BYTE} rows a byte, or unpacks to over {MOST_RATIO:,} times its size. "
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
