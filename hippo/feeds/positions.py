"""Draft a fixed-width feed. Only the partner's specification has the positions, but the sample can confirm some."""

import re
from collections.abc import Callable

from hippo.feeds.guess import Guess, Lines, share
from hippo.feeds.parse import UNDECIDED

_LOOKED_AT = 200
_DATE = "(?:19|20)[0-9]{2}%s(?:0[1-9]|1[0-2])%s(?:0[1-9]|[12][0-9]|3[01])"
_FORMATS = {"%Y-%m-%d": (10, _DATE % ("-", "-")), "%Y%m%d": (8, _DATE % ("", ""))}


def fixed_mapping(records: list[str]) -> Lines:
    records = records[:_LOOKED_AT]
    npis = _spans(records, 10, _is_npi)
    dates = {format: _spans(records, width, re.compile(form).fullmatch) for format, (width, form) in _FORMATS.items()}
    format = next((format for format, spans in dates.items() if spans), UNDECIDED)
    signs = _signs(records)
    punched = {"overpunch": True} if signs else {}
    ends = f". Overpunched signs end a number at {', '.join(signs)}" if signs else ""
    columns = {
        "CLAIM": f"what identifies a row. Positions count from 1, as in 1-13, up to {max(map(len, records)):,} here",
        "NPI": "the pharmacy's" + (f". Valid NPIs are at {', '.join(npis)}" if npis else ""),
        "NDC": "the drug. Add any further column that you need, such as a status",
        "PRICE": f"what the plan and the patient paid; for several columns, use sum below{ends}",
        "QUANTITY": "the units filled",
        "FILLED": "the day of the fill" + (f". Dates are at {', '.join(dates[format])}" if format in dates else ""),
    }
    decimals = "digits after the implied point, from the specification: 2 for S9(6)V99; 0 if a point is written"
    return {
        "columns": {name: Guess(UNDECIDED, why) for name, why in columns.items()},
        "id": ["CLAIM"],
        "fields": {
            "npi": "NPI",
            "ndc": "NDC",
            "price": Guess({"column": "PRICE", "implied_decimals": UNDECIDED} | punched, decimals),
            "quantity": Guess({"column": "QUANTITY", "implied_decimals": UNDECIDED} | punched, "as for the price"),
            "timestamp": Guess({"column": "FILLED", "format": format}, 'as the day is written, such as "%Y%m%d"'),
        },
        "status": Guess(
            UNDECIDED, "{column: C, paid: [P], reversal: [R]}, or negative_price. Delete it if every row is paid"
        ),
    }


def _spans(records: list[str], width: int, fits: Callable[[str], object]) -> list[str]:
    starts = range(min(max(map(len, records)), 5_000) - width + 1)
    found = (at for at in starts if sum(bool(fits(it[at : at + width])) for it in records) > 0.9 * len(records))
    return [f"{at + 1}-{at + width}" for at in found]


def _signs(records: list[str]) -> list[str]:
    """Letters after digits may be anything, so some row must have a brace there, or the letters must vary."""
    found = []
    for end in range(4, min(max(map(len, records)), 5_000) + 1):
        last = {record[end - 1 : end] for record in records}
        if (last & set("{}") or len(last) > 5) and share((it[end - 4 : end] for it in records), r"\d{3}[{}A-R]") > 0.9:
            found.append(str(end))
    return found


def _is_npi(text: str) -> bool:
    """By its Luhn digit, which counts the prefix 80840 as 24."""
    if not re.fullmatch(r"[12][0-9]{9}", text):
        return False
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in text[0::2])
    return (24 + sum(doubled) + sum(map(int, text[1::2]))) % 10 == 0
