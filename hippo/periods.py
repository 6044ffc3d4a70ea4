"""Parse a retention period, such as "7 years", into a PostgreSQL interval."""

import re


def retention_period(given: object) -> str:
    """Months and years follow the calendar, so that no file is purged a day early."""
    if not (found := re.fullmatch(r"(\d{1,4}) *(day|week|month|year)s?", str(given).strip().lower())):
        raise ValueError("give a number of days, weeks, months or years, such as 7 years")
    return f"{found[1]} {found[2]}s"
