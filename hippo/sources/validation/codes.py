"""The rules for IDs, codes and names."""

import binascii
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import change, join, matches, may_hold, normalized, only, trim
from hippo.sources.contract import ParseOptions
from hippo.sources.feed import WHOLE_WITH_POINT
from hippo.sources.validation.checked import Checked, invalid_where_null

LONGEST_TEXT = 500
DIGITS = {"npi": 10, "ndc": 11}
_UUID = "-".join(f"[0-9a-fA-F]{{{length}}}" for length in (8, 4, 4, 4, 12))
_NIL = "00000000-0000-0000-0000-000000000000"
_HYPHENATED_NDC = r"\d{4}-\d{4}-\d\d|\d{5}-\d{3}-\d\d|\d{5}-\d{4}-\d\d?|0\d{5}-\d{4}-\d\d"


def uuids(text: pa.Array) -> Checked:
    text = normalized(text, _UUID, trim)
    digits = bytes(text.fill_null(_NIL).cast(pa.binary(36)).buffers()[1] or b"")[: 36 * len(text)]
    data = binascii.unhexlify(digits.replace(b"-", b""))
    values = pa.Array.from_buffers(pa.binary(16), len(text), [None, pa.py_buffer(data)])
    return invalid_where_null(only(text.is_valid(), values), "invalid_uuid")


def npis(text: pa.Array) -> Checked:
    return invalid_where_null(normalized(text, r"\d{10}", trim), "invalid_npi")


def ndcs(text: pa.Array, options: ParseOptions) -> Checked:
    checked = invalid_where_null(normalized(text, r"\d{11}", partial(_eleven_digits, options=options)), "invalid_ndc")
    if checked.reasons is None:
        return checked
    return checked.refuse(matches(trim(text), r"\d{10}"), "ambiguous_ndc")


def names(text: pa.Array) -> Checked:
    text = trim(text)
    too_long = pc.greater(pc.utf8_length(text), LONGEST_TEXT)
    return Checked(text).refuse(too_long, "too_long").refuse(pc.match_substring(text, "\0"), "invalid_character")


def without_point(text: pa.Array) -> pa.Array:
    """pandas writes 1234567893.0 once a column of codes has an empty cell."""
    if not may_hold(text, b"."):
        return text
    return change(text, matches(text, WHOLE_WITH_POINT), lambda whole: pc.utf8_slice_codeunits(whole, 0, -2))


def without_zeros(text: pa.Array) -> pa.Array:
    """A database's decimal type writes 1234567893.0000000000."""
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1") if may_hold(text, b".") else text


def padded(text: pa.Array, digits: int) -> pa.Array:
    """With the leading zeros that a spreadsheet or a numeric column has dropped."""
    return pc.if_else(pc.ascii_is_decimal(text), pc.ascii_lpad(text, digits, "0"), text)


def _eleven_digits(text: pa.Array, options: ParseOptions) -> pa.Array:
    text = trim(text)
    text = change(text, matches(text, _HYPHENATED_NDC), _joined_segments)
    return change(text, matches(text, r"0\d{11}"), _last_eleven) if options.twelve_digit_ndc else text


def _joined_segments(text: pa.Array) -> pa.Array:
    segments = pc.split_pattern(text, "-")
    widths = enumerate((5, 4, 2))
    return _last_eleven(join(*(pc.ascii_lpad(pc.list_element(segments, n), width, "0") for n, width in widths)))


def _last_eleven(text: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(text, -11)
