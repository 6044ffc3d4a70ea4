"""How long files are kept, as people write it and PostgreSQL reads it."""

import re


def retention_period(given: object) -> str:
    """Months and years follow the calendar, so that no file goes a day early."""
    if not (found := re.fullmatch(r"(\d{1,4}) *(day|week|month|year)s?", str(given).strip().lower())):
        raise ValueError("give a number of days, weeks, months or years, such as 7 years")
    return f"{found[1]} {found[2]}s"
