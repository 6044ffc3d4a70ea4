"""CMS's NADAC files: the weekly workbook, and the weekly or yearly CSV."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hippo.errors import SourceError
from hippo.sources.columns import matches, only, strings
from hippo.sources.contract import Contract, ParseOptions
from hippo.sources.readers.cells import Cells
from hippo.sources.readers.layout import Layout, NoHeader
from hippo.sources.tally import Tally
from hippo.sources.validation import codes, times, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.records import Batch, Field, Validated, written_cells

_OPTIONAL = "optional_"
_DATE_IN_TITLE = r"(?i)\bas\s+of\s+(\d\d?/\d\d?/\d{4}|\d{4}-\d\d-\d\d)"
_REMEDY = "Use CMS's weekly or yearly NADAC file, as downloaded."


class _PriceList(Layout):
    def no_header(self, name: str, rows: Iterable[Sequence[str]]) -> NoHeader:
        rows = list(rows)
        if any(self.fold(cell) == "oldnadacperunit" for row in rows for cell in row):
            return NoHeader(f"{name} is CMS's NADAC Comparison, which lists changes, not prices. {_REMEDY}")
        return super().no_header(name, rows)


def layout_of(contract: Contract) -> Layout:
    source = contract.sources["nadac"]
    return _PriceList(
        {field: [heading for heading, it in source.spellings.items() if it == field] for field in source.fields},
        optional=frozenset({"as_of_date", *(field for field, type_ in source.fields.items() if _OPTIONAL in type_)}),
        fold=lambda heading: re.sub("[^a-z0-9]", "", heading.lower()),
        remedy=_REMEDY,
    )


def validate_nadac(batch: Batch, contract: Contract) -> Validated:
    fields = {}
    for name, declared in contract.sources["nadac"].fields.items():
        cells, type_name = batch.cells[name], declared.removeprefix(_OPTIONAL)
        # A failed formula in an optional column is no reason to lose the rate.
        if _OPTIONAL in declared and contract.reading.named_causes:
            cells = pc.if_else(matches(cells, values.SPREADSHEET_ERROR), "", cells)
        checked = _check(type_name, cells, contract.reading)
        checked = _unless_empty(checked, cells) if _OPTIONAL in declared else values.required(checked, cells)
        fields[name] = Field(checked, written_cells(cells, values.is_number(type_name)))
    return Validated("nadac", batch.places, fields, {name: field.checked.values for name, field in fields.items()})


def refusal(tally: Tally) -> str | None:
    """Bad rows are left out, unless there are no others."""
    if tally.valid or not (first := tally.first_invalid):
        return None
    if first["problems"].get("as_of_date") == "missing_field":
        return f"{tally.file.path} has no As of Date, neither in a column nor in a title above the header. {_REMEDY}"
    wrong = ", ".join(f"{field} ({reason})" for field, reason in first["problems"].items())
    return f"{tally.file.path} has no valid row. In the first, these are wrong: {wrong}. {_REMEDY}"


def dated_by_title(cells: Cells, name: str) -> Cells:
    if not (title := re.search(_DATE_IN_TITLE, " ".join(cells.title))):
        return cells
    if pc.match_substring_regex(cells.columns["description"], _DATE_IN_TITLE).true_count:
        raise SourceError(f"{name} holds several weeks, each under its own title. Keep each in a file of its own.")
    dates = cells.columns["as_of_date"]
    return cells._replace(columns=cells.columns | {"as_of_date": pc.if_else(pc.equal(dates, ""), title[1], dates)})


def _check(type_name: str, cells: pa.Array, options: ParseOptions) -> Checked:
    match type_name:
        case "date":
            return values.check_distinct(cells, lambda text: _dates(text, options))
        case "flag":
            return values.check_distinct(cells, _flags)
        case "text":
            return values.check_distinct(cells, codes.names)
        case _:
            return values.check_cells(type_name, cells, options)


def _dates(text: pa.Array, options: ParseOptions) -> Checked:
    checked = times.timestamps(text, options, "%m/%d/%Y")
    return checked._replace(values=checked.values.cast(pa.timestamp("us")).cast(pa.date32()))


def _flags(text: pa.Array) -> Checked:
    """Anything but Y or N is unknown, and no reason to lose the row's rate."""
    letters = pc.ascii_upper(text)
    return Checked(only(pc.is_in(letters, strings(["Y", "N"])), pc.equal(letters, "Y")))


def _unless_empty(checked: Checked, cells: pa.Array) -> Checked:
    filled = pc.not_equal(cells, "")
    reasons = None if checked.reasons is None else only(filled, checked.reasons)
    no_reason = reasons is None or reasons.null_count == len(reasons)
    return checked._replace(values=only(filled, checked.values), reasons=None if no_reason else reasons)
