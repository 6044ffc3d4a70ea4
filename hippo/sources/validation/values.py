"""The contract's types, for a column of JSON values or of a table's cells."""

import json
import re
from collections.abc import Callable
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import change, each, matches, may_hold, only, strings, trim
from hippo.sources.contract import ParseOptions
from hippo.sources.readers.json_cells import REPEAT
from hippo.sources.time_formats import EXCEL_DAYS
from hippo.sources.validation import codes, numbers, times
from hippo.sources.validation.checked import Checked

SPREADSHEET_ERROR = r"#(?:N/A|[A-Z][A-Z/0_]{2,11}[!?]|##+)"
_ALLOWS_ZERO = {"non_negative_decimal": True, "positive_decimal": False}
_SCIENTIFIC = r"\d(?:[.,]\d+)?[eE]\+\d+"
_NOT_ISO = r"(?:\d\d?[-/. ]?[A-Za-z]{3}|[A-Za-z]{3,9}\.? \d|\d\d?[-/.]\d\d?[-/.]\d\d|\d{4}[/.]\d).*"
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_number(type_name: str) -> bool:
    return type_name in _ALLOWS_ZERO


def check_json(type_name: str, cells: pa.Array, options: ParseOptions) -> Checked:
    """A string is never a number, nor a number a string."""
    if may_hold(cells, REPEAT.encode()) and (repeated := pc.match_substring(cells, REPEAT)).true_count:
        return _check_repeats(type_name, cells, repeated, options)
    if is_number(type_name):
        checked = check_distinct(cells, lambda text: numbers.amounts(numbers.from_json(text), _ALLOWS_ZERO[type_name]))
    else:
        checked = _check_string(type_name, unquoted(cells), options)
        checked = checked.refuse(pc.invert(pc.starts_with(cells, '"')), "not_a_string")
    if checked.reasons is None:
        return checked
    return checked.refuse(pc.is_in(cells, strings(["", "null"])), "missing_field")


def check_cells(type_name: str, cells: pa.Array, options: ParseOptions) -> Checked:
    return refuse_failed_formulas(_check_cells(type_name, cells, options), cells, options)


def refuse_failed_formulas(checked: Checked, cells: pa.Array, options: ParseOptions) -> Checked:
    """A failed formula, such as #N/A, is neither a value nor an empty cell."""
    if not options.named_causes or not may_hold(cells, b"#"):
        return checked
    return checked.refuse(matches(cells, SPREADSHEET_ERROR), "spreadsheet_error")


def _check_cells(type_name: str, cells: pa.Array, options: ParseOptions) -> Checked:
    if type_name == "timestamp":
        return check_times(cells, options)
    if is_number(type_name):
        checked = check_distinct(cells, lambda text: numbers.amounts(numbers.from_table(text), _ALLOWS_ZERO[type_name]))
        return required(checked, cells)
    may_have_point = options.codes_with_point and type_name in ("npi", "ndc")
    without_point = codes.without_zeros if options.codes_with_zeros else codes.without_point
    checked = _check_string(type_name, without_point(cells) if may_have_point else cells, options)
    return required(checked if checked.reasons is None else refuse_scientific(checked, cells), cells)


def check_times(cells: pa.Array, options: ParseOptions, format: str | None = None, zone: str | None = None) -> Checked:
    checked = times.timestamps(cells, options, format, zone)
    if checked.reasons is not None and not format:
        checked = checked.refuse(matches(cells, _NOT_ISO), "needs_date_format")
    if checked.reasons is not None and options.named_causes and format != EXCEL_DAYS:
        checked = checked.refuse(
            pc.and_(checked.reasons.is_valid(), matches(cells, times.SERIAL_DATE)), "excel_serial_date"
        )
    return required(checked, cells)


def optional_dates(cells: pa.Array, options: ParseOptions) -> Checked:
    """Any year will do: lists often end with 9999-12-31 for no end."""
    checked = check_times(cells, options.model_copy(update={"years": None}))
    reasons = None if checked.reasons is None else only(pc.not_equal(cells, ""), checked.reasons)
    days = only(checked.values.is_valid(), times.days_as_written(cells, options))
    return Checked(days, None if reasons is None or reasons.null_count == len(reasons) else reasons)


def json_text(cells: pa.Array) -> pa.Array:
    """What each string says, nothing for null, and any other value as written."""
    return pc.if_else(pc.starts_with(cells, '"'), unquoted(cells), pc.if_else(pc.equal(cells, "null"), "", cells))


def required(checked: Checked, cells: pa.Array) -> Checked:
    return checked.refuse(pc.equal(cells, ""), "missing_field")


def refuse_scientific(checked: Checked, cells: pa.Array) -> Checked:
    """A spreadsheet shows a long code as 1.23457E+15, and saves no more digits than it shows."""
    return checked.refuse(matches(cells, _SCIENTIFIC), "scientific_notation") if may_hold(cells, b"+") else checked


def check_distinct(cells: pa.Array, check: Callable[[pa.Array], Checked]) -> Checked:
    distinct = cells.dictionary_encode()
    return check(distinct.dictionary).take(distinct.indices)


def unquoted(cells: pa.Array) -> pa.Array:
    """What each JSON string says. Other values give nonsense."""
    text = pc.utf8_slice_codeunits(cells, 1, -1)
    if not may_hold(text, b"\\"):
        return text
    return change(text, pc.and_(pc.starts_with(cells, '"'), pc.match_substring(text, "\\")), each(_unescaped))


def _unescaped(text: str) -> str:
    return _SURROGATE.sub("\0", json.loads(f'"{text}"'))  # as invalid, and Arrow can hold it


def _check_string(type_name: str, text: pa.Array, options: ParseOptions) -> Checked:
    match type_name:
        case "uuid":
            checked = codes.uuids(text)
        case "npi":
            checked = codes.npis(text)
        case "ndc":
            checked = codes.ndcs(text, options)
        case "timestamp":
            checked = times.timestamps(text, options)
        case _:
            checked = required(codes.names(text), trim(text))
    return checked if checked.reasons is None else checked.refuse(pc.match_substring(text, "\0"), "invalid_character")


def _check_repeats(type_name: str, cells: pa.Array, repeated: pa.Array, options: ParseOptions) -> Checked:
    """A name may come several times if its values are valid and equal. The first then stands for all."""
    lists = pc.split_pattern(cells.filter(repeated), REPEAT)
    flat = lists.flatten()
    validated = check_json(type_name, flat, options)
    reasons = [None] * len(flat) if validated.reasons is None else validated.reasons.to_pylist()
    verdicts = zip(
        flat.to_pylist(), validated.values.cast(_comparable(validated.values)).to_pylist(), reasons, strict=True
    )
    problems = strings([_problem(list(islice(verdicts, count))) for count in pc.list_value_length(lists).to_pylist()])
    problems = pc.replace_with_mask(pa.nulls(len(cells), pa.string()), repeated, problems)
    firsts = pc.replace_with_mask(cells, repeated, pc.list_element(lists, 0))
    return check_json(type_name, firsts, options).refuse(problems.is_valid(), problems)


def _comparable(values: pa.Array) -> pa.DataType:
    return pa.int64() if pa.types.is_timestamp(values.type) else values.type


def _problem(verdicts: list[tuple[str, object, str | None]]) -> str | None:
    given = [(value, reason) for text, value, reason in verdicts if text != "null"]
    if first := next((reason for _, reason in given if reason), None if given else "missing_field"):
        return first
    return "duplicate_field" if len(set(given)) > 1 or len(given) < len(verdicts) else None
