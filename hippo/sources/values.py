"""The field types of the source contract: what is valid, and its normal form as text for PostgreSQL."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Context, Decimal, InvalidOperation
from functools import partial
from typing import NamedTuple


class JsonNumber(str):
    """A JSON number, as it was written. It never becomes a float."""


class Denoised(str):
    """A number that was a hair away from this six-decimal value."""


class InvalidValue(Exception):
    """Its argument is the reason code."""


class ValueType(NamedTuple):
    normalise: Callable[[object], str]
    # JSON that is certainly valid, and that PostgreSQL reads as its normal form; the one group is the value.
    # Only a short cut: whatever doesn't match goes to `normalise`.
    usual_json: str


_UUID = "-".join(f"[0-9a-fA-F]{{{length}}}" for length in (8, 4, 4, 4, 12))
_NPI = "[0-9]{10}"
_NDC = "[0-9]{11}"
_NDC_SEGMENTS = {(4, 4, 2), (5, 3, 2), (5, 4, 1), (5, 4, 2)}
_USUAL_DECIMAL = r"(?:[1-9][0-9]{0,13}+|0)(?:\.[0-9]{1,6}+)?+"
_USUAL_DAY = "(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_USUAL_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6}+)?+(?:Z|[+-](?:0[0-9]|1[0-4]):[0-5][0-9])?+"
# Narrower than `fromisoformat`, which takes any separator and reads 10.5 hours as 10:00:00.5.
_TIMESTAMP = re.compile(
    r"\d{4}-?\d\d-?\d\d([T ]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)?(Z|[+-]\d\d(:?[0-5]\d)?)?)?", re.ASCII | re.IGNORECASE
)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MAX_TEXT = 500

_EXACT = Context(prec=40)
_SIX_DECIMALS = Decimal("0.000001")
_FLOAT_NOISE = Decimal("0.00000001")
_TOO_LARGE = Decimal(10**14)  # numeric(20,6)


def _string(value: object) -> str:
    if type(value) is not str:
        raise InvalidValue("not_a_string")
    if _UNSTORABLE.search(value):
        raise InvalidValue("invalid_character")
    return value.strip()


def _matching(pattern: re.Pattern[str], reason: str, value: object) -> str:
    if not pattern.fullmatch(text := _string(value)):
        raise InvalidValue(reason)
    return text.lower()


def _text(value: object) -> str:
    if not (text := _string(value)):
        raise InvalidValue("missing_field")
    if len(text) > _MAX_TEXT:
        raise InvalidValue("too_long")
    return text


def _ndc(value: object) -> str:
    text = _string(value)
    segments = text.split("-")
    lengths = tuple(map(len, segments))
    if lengths == (6, 4, 2) and text.startswith("0"):
        text = "".join(segments)[1:]
    elif lengths in _NDC_SEGMENTS:
        text = "".join(segment.zfill(width) for segment, width in zip(segments, (5, 4, 2), strict=True))
    if not re.fullmatch(_NDC, text):
        raise InvalidValue("ambiguous_ndc" if re.fullmatch("[0-9]{10}", text) else "invalid_ndc")
    return text


def _decimal(value: object, *, allow_zero: bool) -> str:
    if type(value) is not JsonNumber:
        raise InvalidValue("not_a_number")
    try:
        written = Decimal(value, _EXACT)
        nearest = written.quantize(_SIX_DECIMALS, context=_EXACT)
    except InvalidOperation:
        raise InvalidValue("out_of_range") from None
    if not 0 <= nearest < _TOO_LARGE:
        raise InvalidValue("out_of_range")
    if not _EXACT.subtract(nearest, _FLOAT_NOISE) < written < _EXACT.add(nearest, _FLOAT_NOISE):
        raise InvalidValue("excess_precision")
    if nearest == 0 and not allow_zero:
        raise InvalidValue("out_of_range")
    text = format(nearest.copy_abs(), "f")
    return text if written == nearest else Denoised(text)


def _timestamp(value: object) -> str:
    text = _matching(_TIMESTAMP, "invalid_timestamp", value).upper()
    try:
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    except (ValueError, OverflowError):
        raise InvalidValue("invalid_timestamp") from None


TYPES = {
    "uuid": ValueType(partial(_matching, re.compile(_UUID), "invalid_uuid"), f'"({_UUID})"'),
    "npi": ValueType(partial(_matching, re.compile(_NPI), "invalid_npi"), f'"({_NPI})"'),
    "ndc": ValueType(_ndc, f'"({_NDC})"'),
    "non_negative_decimal": ValueType(partial(_decimal, allow_zero=True), f"({_USUAL_DECIMAL})"),
    "positive_decimal": ValueType(partial(_decimal, allow_zero=False), rf"(?=[0.]*+[1-9])({_USUAL_DECIMAL})"),
    "timestamp": ValueType(_timestamp, f'"((?:19|20)[0-9][0-9]-(?:{_USUAL_DAY})[T ]{_USUAL_TIME})"'),
    "text": ValueType(_text, '"([0-9A-Za-z]{1,100})"'),
}
