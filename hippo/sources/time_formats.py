"""A feed's `format` as a regular expression. Arrow's strptime would make 2 March of 30 February."""

import re

EXCEL_DAYS = "excel"  # in place of a format: days since 30 December 1899
MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_MONTH_NAMES = "|".join(MONTHS)
_TWO_DIGITS = {"m": "month", "d": "day", "H": "hour", "I": "clock_hour", "M": "minute", "S": "second"}
_DIRECTIVES = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<short_year>\d\d)",
    "b": f"(?P<month_name>{_MONTH_NAMES})",
    "B": f"(?P<month_name>{_MONTH_NAMES})[A-Z]{{0,6}}",
    "f": r"(?P<fraction>\d+)",
    "p": "(?P<half>[AP])M",
    "z": r"(?P<zone>Z|[+-]\d\d(?::?\d\d)?)",
    "%": "%",
}


def pattern_of(format: str) -> str:
    """For upper-case text. A leading zero may be missing only where something separates the numbers."""
    tokens = re.findall(r"%-?.?|\s+|.", format, re.DOTALL)
    pattern, used = "", ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if not token.startswith("%"):
            pattern += r"\s+" if token.isspace() else re.escape(token.upper())
            continue
        letter = token[-1] if len(token) > 1 else ""
        if letter in _TWO_DIGITS:
            packed = any(re.fullmatch("%-?[YymdHIMSf]", neighbour) for neighbour in (before, after))
            pattern += rf"(?P<{_TWO_DIGITS[letter]}>\d\d{'' if packed else '?'})"
        elif letter in _DIRECTIVES:
            pattern += _DIRECTIVES[letter]
        else:
            known = " ".join(f"%{letter}" for letter in (*_TWO_DIGITS, *_DIRECTIVES) if letter != "%")
            raise ValueError(f"{token} is not one of {known}")
        used += letter
    if [sum(map(used.count, letters)) for letters in ("Yy", "mbB", "d")] != [1, 1, 1]:
        raise ValueError('give the year, the month and the day once each, as in "%m/%d/%Y" or "%Y%m%d"')
    if any(sum(map(used.count, letters)) > 1 for letters in ("HI", *"MSfpz")) or ("I" in used) != ("p" in used):
        raise ValueError("give each part of the time once, and %I together with %p")
    return pattern
