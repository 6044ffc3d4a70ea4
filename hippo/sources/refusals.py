"""Files that are refused for what their records turned out to be."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from hippo.sources import nadac, shapes
from hippo.sources.readers.json_stream import JsonObject
from hippo.sources.readers.layout import Layout
from hippo.sources.tally import Tally

_AS_TEXT = "Format the column as text, enter the NPIs again and save the file."

Records = Callable[[], Iterable[object]]  # reads a JSON file again; a table has none


def refusal(tally: Tally, records: Records) -> str | None:
    file, invalid = tally.file, tally.first_invalid
    contract, feed = file.rules.contract, file.rules.feed
    if not invalid:
        return None
    if file.kind == "nadac":
        return nadac.refusal(tally)
    # A dropped pharmacy would silently take its claims out of scope.
    if file.kind == "pharmacies":
        problem = shapes.misplaced(islice(records(), 1), file.kind, contract) if invalid["position"] == 1 else None
        return f"{file.path} {problem}" if problem else f"{file.path}, row {invalid['position']}: {_explain(invalid)}"
    if tally.valid:
        return None
    problem = None if feed else shapes.misplaced(records(), file.kind, contract)
    if not problem and contract.reading.refuse_other_shapes and not tally.has_a_likely_record:
        names = set(feed.headings if feed else contract.sources[file.kind].fields)
        problem = shapes.other_shape(records(), names) or _no_record(invalid, bool(feed))
    return problem and f"{file.path} {problem}"


def absent_columns(name: str, layout: Layout, absent: set[str], records: Records) -> str:
    """For a feed's JSON in which no record has some column."""
    if shape := shapes.other_shape(records(), set(layout.columns)):
        return f"{name} {shape}"
    names = {name.strip() for record in islice(records(), 100) if isinstance(record, JsonObject) for name, _ in record}
    present = {headings[0] for column, headings in layout.columns.items() if column not in absent}
    return str(layout.no_header(name, [sorted({it.lower(): it for it in names | present}.values())]))


def _no_record(first: dict[str, Any], is_feed: bool) -> str:
    wrong = ", ".join(f"{field} ({reason})" for field, reason in first["problems"].items())
    found = f"In the first, these are wrong: {wrong}" if wrong else "The first is no JSON object"
    remedy = "Check the feed file's mapping" if is_feed else "A partner's own layout needs a feed file"
    return f"has no record in which even half of the fields are valid. {found}. {remedy}, or this is the wrong file."


def _explain(row: dict[str, Any]) -> str:
    reason, field, npi = row["reason"], row["field"], row["fields"].get("npi", "").strip('"')
    if reason == "spreadsheet_error":
        return f"there is no {field}, only a failed formula. Fill it in, or delete the row."
    if reason == "missing_field":
        return f"there is no {field}. Fill it in, or delete the row."
    if reason == "not_a_string":
        return f"the {field} is not a JSON string. Put it in quotes, with any leading zeros."
    if reason == "needs_date_format":
        return f"the {field} is not written as YYYY-MM-DD, so its day and month could be swapped. Write it that way."
    if field != "npi" or reason not in ("invalid_npi", "scientific_notation"):
        return f"the {field or 'row'} is invalid ({reason}). Correct the row."
    if re.fullmatch(r"\d([.,]\d+)?E\+?\d+", npi, re.IGNORECASE):
        return f"a spreadsheet turned the NPI into scientific notation and dropped digits. {_AS_TEXT}"
    if re.fullmatch(r"\d{1,9}", npi):
        return f"the NPI has {len(npi)} digits, not 10; a spreadsheet may have stripped a leading zero. {_AS_TEXT}"
    return f"the NPI is not 10 digits. {_AS_TEXT}"
