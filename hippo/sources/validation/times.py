"""The rule for times."""

from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import change, groups, join, matches, may_hold, normalized, only, strings, trim
from hippo.sources.contract import ParseOptions
from hippo.sources.schemas import MOMENT
from hippo.sources.time_formats import EXCEL_DAYS, MONTHS, pattern_of
from hippo.sources.validation.checked import Checked, invalid_where_null

SERIAL_DATE = r"[3-7]\d{4}(?:[.,]\d+)?"
_DAYS_TO_1970 = 25_569
_YEAR = r"[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9]"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DAY = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_DATE = rf"(?:{_YEAR})-(?:{_DAY})|(?:\d\d{_FOURTH}|{_FOURTH}00)-02-29"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
# A moment that exists, in the form that Arrow reads. Arrow would fail the whole column for one that doesn't.
_MOMENT = rf"(?:{_DATE})[T ]{_CLOCK}:[0-5]\d(?:\.\d{{1,6}})?(?:Z|[+-]{_CLOCK})?"

# The other spellings of ISO 8601, and their parts.
_ISO = (
    r"\d{4}(?:-\d\d-\d\d|\d{4})"
    r"(?:[T ]\d\d(?::\d\d|\d\d|(?::\d\d:\d\d|\d{4})(?:[.,]\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
)
_ISO_PARTS = (
    r"(?P<year>\d{4})-?(?P<month>\d\d)-?(?P<day>\d\d)(?:[T ](?P<hour>\d\d)(?::?(?P<minute>\d\d)"
    r"(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?(?P<zone>[Z+-][\d:]*)?)?"
)


def timestamps(text: pa.Array, options: ParseOptions, format: str | None = None, zone: str | None = None) -> Checked:
    """In UTC. With a `format`, 2024-03-01 is still read: a date cell of a workbook or a Parquet file comes so."""
    if format:
        text = _from_format(text, format)
    text = normalized(text, _MOMENT, partial(_tidied, options=options), _from_iso)
    has_offset = pc.or_(pc.ends_with(text, "Z"), pc.is_in(pc.utf8_slice_codeunits(text, -6, -5), strings(["+", "-"])))
    moments = _local(only(pc.invert(has_offset), text).cast(pa.timestamp("us")), zone, options)
    if has_offset.true_count:
        moments = pc.coalesce(moments, only(has_offset, text).cast(MOMENT))
    checked = invalid_where_null(moments, "invalid_timestamp")
    if options.years:
        checked = checked.refuse(_outside(moments, *options.years), "out_of_range")
    return checked.refuse(_outside(moments, 1, 9999), "invalid_timestamp")


def days_as_written(text: pa.Array, options: ParseOptions, format: str | None = None) -> pa.Array:
    """Whatever the offset: 2026-01-31T19:30-06:00 is in January."""
    text = normalized(
        _from_format(text, format) if format else text, _MOMENT, partial(_tidied, options=options), _from_iso
    )
    return pc.utf8_slice_codeunits(text, 0, 10).cast(pa.date32())


def may_have_offset(text: pa.Array) -> bool:
    return may_hold(text, b"+", b"-") and bool(pc.match_substring_regex(text, r"\+|[T :].*-").true_count)


def days_in_utc(moments: pa.Array) -> pa.Array:
    return moments.cast(pa.timestamp("us")).cast(pa.date32())


def _local(moments: pa.Array, zone: str | None, options: ParseOptions) -> pa.Array:
    """The hour that a change of clocks repeats is its first; one that it skips is the moment of the change."""
    if zone and options.python_time_zones:
        moments = _to_utc(moments, ZoneInfo(zone))
    elif zone:
        moments = pc.assume_timezone(moments, zone, ambiguous="earliest", nonexistent="latest")
    return moments.cast(MOMENT)


def _to_utc(moments: pa.Array, zone: ZoneInfo) -> pa.Array:
    """Arrow would look the zone up in the system's database, which may lack it. Most days have one offset."""
    days = pc.floor_temporal(moments, unit="day").dictionary_encode()
    ends = ((day, datetime.combine(day, datetime.max.time())) for day in days.dictionary.to_pylist())
    pairs = ((zone.utcoffset(first), zone.utcoffset(last.replace(fold=1))) for first, last in ends)
    offsets = _microseconds([first if first == last else None for first, last in pairs]).take(days.indices)
    on_a_change = pc.and_(moments.is_valid(), offsets.is_null())
    singly = _microseconds([_offset(moment, zone) for moment in moments.filter(on_a_change).to_pylist()])
    return pc.subtract(moments, pc.replace_with_mask(offsets, on_a_change, singly).cast(pa.duration("us")))


def _microseconds(offsets: list[timedelta | None]) -> pa.Array:
    return pa.array(offsets, pa.duration("us")).cast(pa.int64())


def _offset(moment: datetime, zone: ZoneInfo) -> timedelta:
    later = moment
    while (offset := zone.utcoffset(later)) < zone.utcoffset(later.replace(fold=1)):  # type: ignore[operator]
        later = later.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return moment - later + (offset or timedelta())


def _outside(moments: pa.Array, first_year: int, last_year: int) -> pa.Array:
    first, last = datetime.min.replace(first_year, tzinfo=UTC), datetime.max.replace(last_year, tzinfo=UTC)
    return pc.or_(pc.less(moments, pa.scalar(first, MOMENT)), pc.greater(moments, pa.scalar(last, MOMENT)))


def _tidied(text: pa.Array, options: ParseOptions) -> pa.Array:
    text = pc.ascii_upper(trim(text))
    if options.spaced_offset:
        text = pc.replace_substring_regex(text, r"(:\d\d(?:[.,]\d+)?) ([+-]\d\d(?::?\d\d)?|Z)$", r"\1\2")
    return pc.replace_substring(text, " UTC", "Z") if options.utc_suffix else text


def _from_iso(text: pa.Array) -> pa.Array:
    return _assembled(only(matches(text, _ISO), text), _ISO_PARTS)


def _from_format(text: pa.Array, format: str) -> pa.Array:
    moments = _from_days(text) if format == EXCEL_DAYS else _assembled(pc.ascii_upper(text), pattern_of(format))
    return pc.coalesce(moments, only(matches(text, r"\d{4}-\d\d-\d\d.*"), text)) if moments.null_count else moments


def _from_days(text: pa.Array) -> pa.Array:
    """To the second, since a spreadsheet saves too few decimals for more."""
    days = pc.replace_substring(only(matches(text, SERIAL_DATE), text), ",", ".").cast(pa.float64())
    seconds = pc.round(pc.multiply(pc.subtract(days, _DAYS_TO_1970), 86_400))
    return seconds.cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.string())


def _assembled(text: pa.Array, pattern: str) -> pa.Array:
    parts = groups(text, pattern)
    if (year := parts.get("short_year")) is not None:
        parts["year"] = join(pc.if_else(pc.less(year, "69"), "20", "19"), year)
    if (name := parts.get("month_name")) is not None:
        parts["month"] = pc.add(pc.index_in(name, strings(MONTHS)), 1).cast(pa.string())
    if (hour := parts.get("clock_hour")) is not None:
        hours = pc.index_in(pc.ascii_lpad(hour, 2, "0"), strings([f"{hour or 12:02d}" for hour in range(12)]))
        parts["hour"] = pc.add(hours, pc.if_else(pc.equal(parts["half"], "P"), 12, 0)).cast(pa.string())

    def two(part: str) -> pa.Array | str:
        return pc.ascii_lpad(parts[part], 2, "0") if part in parts else "00"

    day = join(parts["year"], two("month"), two("day"), separator="-")
    pieces = [day, "T", join(two("hour"), two("minute"), two("second"), separator=":")]
    if "fraction" in parts:
        pieces += [".", pc.ascii_rpad(pc.utf8_slice_codeunits(parts["fraction"], 0, 6), 1, "0")]
    if (zone := parts.get("zone")) is not None:
        pieces.append(change(zone, pc.greater(pc.binary_length(zone), 1), _with_minutes))
    return join(*pieces)


def _with_minutes(offset: pa.Array) -> pa.Array:
    return pc.utf8_replace_slice(pc.ascii_rpad(pc.replace_substring(offset, ":", ""), 5, "0"), 3, 3, ":")
