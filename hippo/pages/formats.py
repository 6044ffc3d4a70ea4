"""Numbers for people. Each is also a template filter of the same name."""

from decimal import ROUND_HALF_UP, Decimal, localcontext

Number = Decimal | int | float
_MISSING = "\N{EN DASH}"


def number(value: Number | None, places: int = 0, signed: bool = False) -> str:
    """Rounds half away from zero, as the ledger does."""
    if value is None:
        return _MISSING
    with localcontext(rounding=ROUND_HALF_UP):
        text = format(Decimal(str(value)), f"{'+' if signed and value else ''}z,.{places}f")
    return text.replace("-", "\N{MINUS SIGN}")


def money(value: Number | None, signed: bool = False) -> str:
    return number(value, 2, signed)


def percent(share: Number | None, places: int = 2) -> str:
    return _MISSING if share is None else number(Decimal(str(share)) * 100, places) + "%"


def compact(value: Number) -> str:
    """Three digits or so, for an axis: 1.25M."""
    units = ((10**9, "B"), (10**6, "M"), (10**3, "k"))
    size, suffix = next((unit for unit in units if abs(float(value)) >= unit[0]), (1, ""))
    return number(value / size, 2).rstrip("0").rstrip(".") + suffix
