"""The rules for prices and quantities. A number goes from its text to a decimal, never through a float."""

from decimal import ROUND_05UP, Context, Decimal, InvalidOperation
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import change, each, join, matches, normalized, only, strings
from hippo.sources.schemas import DECIMAL
from hippo.sources.validation.checked import Checked, invalid_where_null

JSON_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?"
OVERPUNCHED = r"\d*(?:[.,]\d*)?[{}A-R]"

_OVERPUNCHES = "{ABCDEFGHI}JKLMNOPQR"
_SCALE = 22
_WIDE = pa.decimal128(37, _SCALE)
_PLAIN = rf"-?\d{{1,14}}(?:\.\d{{1,{_SCALE}}})?"
_ZERO, _FLOAT_NOISE, _TOO_LARGE = (pa.scalar(Decimal(text), _WIDE) for text in ("0", "0.00000001", "1e14"))
# This rounding leaves a trace of the digits that it drops, so the shortened number gets the same verdict.
_SHORTEN = Context(prec=14 + _SCALE, rounding=ROUND_05UP)
_SPACES = " \xa0\u202f"


def from_json(text: pa.Array) -> Checked:
    """Exact values, whatever their sign and decimals."""
    return _exact(only(matches(text, JSON_NUMBER), text))


def from_table(text: pa.Array, mark: str = ".", implied_decimals: int = 0) -> Checked:
    """The same, from `$1,234.50`, `(12.50)`, `12.50-` and the like."""
    usual = matches(text, _PLAIN if mark == "." else r"-?\d+")
    exact = _exact(change(text, pc.invert(usual), lambda odd: _undecorated(odd, mark)), implied_decimals)
    if implied_decimals:  # 30000.0 may be 30, saved by pandas, or 30,000
        exact = exact.refuse(pc.and_(exact.values.is_valid(), pc.match_substring(text, mark)), "decimals_not_implied")
    if exact.reasons is None or mark == ",":
        return exact
    return exact.refuse(pc.and_(exact.values.is_null(), matches(text, r"\D{0,2}[\d. ]*\d,\d+\D{0,2}")), "decimal_comma")


def without_overpunch(text: pa.Array) -> pa.Array:
    """COBOL and NCPDP write the last digit and the sign as one character. `{` is +0, and `J` is -1."""
    index = pc.index_in(pc.utf8_slice_codeunits(text, -1), strings(list(_OVERPUNCHES)))
    signs, digits = (strings(it).take(index) for it in ([""] * 10 + ["-"] * 10, list("0123456789" * 2)))
    return pc.if_else(matches(text, OVERPUNCHED), join(signs, pc.utf8_slice_codeunits(text, 0, -1), digits), text)


def total(parts: list[Checked]) -> Checked:
    summed = Checked(reduce(lambda a, b: pc.add(a, b).cast(_WIDE), (part.values for part in parts)))
    for part in reversed(parts):
        if part.reasons is not None:
            summed = summed.refuse(part.reasons.is_valid(), part.reasons)
    return summed


def amounts(exact: Checked, allow_zero: bool) -> Checked:
    """Values that fit numeric(20,6). One within float noise of such a value is that value."""
    nearest = pc.round(exact.values, 6, "half_to_even")
    distance = pc.abs(pc.subtract(exact.values, nearest))
    checked = Checked(nearest, exact.reasons, pc.greater(distance, _ZERO))
    if not allow_zero:
        checked = checked.refuse(pc.equal(nearest, _ZERO), "out_of_range")
    checked = checked.refuse(pc.greater_equal(distance, _FLOAT_NOISE), "excess_precision")
    checked = checked.refuse(pc.or_(pc.less(nearest, _ZERO), pc.greater_equal(nearest, _TOO_LARGE)), "out_of_range")
    return checked._replace(values=checked.values.cast(DECIMAL, safe=False))


def signed(exact: Checked) -> Checked:
    """As `amounts`, but they may be negative."""
    sizes = amounts(exact._replace(values=pc.abs(exact.values)), allow_zero=True)
    return sizes._replace(values=pc.if_else(pc.less(exact.values, _ZERO), pc.negate(sizes.values), sizes.values))


def sign(exact: Checked) -> pa.Array:
    """-1, 0 or 1, or null. Float noise around zero has none."""
    return pc.sign(pc.if_else(pc.less(pc.abs(exact.values), _FLOAT_NOISE), _ZERO, exact.values))


def _exact(numbers: pa.Array, implied_decimals: int = 0) -> Checked:
    plain = normalized(numbers, _PLAIN, each(_shortened))
    values = plain.cast(pa.decimal128(37, _SCALE - implied_decimals), safe=False).view(_WIDE)
    return invalid_where_null(values, "out_of_range").refuse(numbers.is_null(), "not_a_number")


def _shortened(number: str) -> str | None:
    try:
        return format(Decimal(number, _SHORTEN).quantize(Decimal(f"1e-{_SCALE}"), context=_SHORTEN), "f")
    except InvalidOperation:
        return None


def _undecorated(text: pa.Array, mark: str) -> pa.Array:
    text = pc.replace_substring(text, "\u2212", "-")
    groups = ("," if mark == "." else ".") + _SPACES
    whole = "|".join([r"\d+", *(rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+" for group in groups)])
    digits = rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    space = f"[{_SPACES}]*"
    dollar = rf"(?:\${space})?"
    forms = (rf"[+-]?{dollar}{digits}", rf"{dollar}[+-]{digits}", rf"{dollar}{digits}{space}[+-]")
    brackets = rf"(?:{dollar}\(|\(\$){space}{digits}{space}\)"
    bare = pc.utf8_trim(text, f"$()+-{_SPACES}")
    for group in groups:
        bare = pc.replace_substring(bare, group, "")
    minus = pc.if_else(pc.match_substring_regex(text, r"^\D*[-(]|-$"), "-", "")
    numbers = only(matches(text, "|".join([*forms, brackets])), join(minus, pc.replace_substring(bare, mark, ".")))
    return pc.if_else(matches(text, rf"\${space}-"), "0", numbers)  # how Excel's accounting format shows zero
