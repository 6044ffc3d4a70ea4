"""The published figures, the views and the exported files all say the same."""

import csv
import io
import json
from decimal import Decimal

from psycopg import sql

from hippo.db.statements import Statements
from hippo.errors import IntegrityError
from hippo.exports.revision import damaged_files, own_manifest
from hippo.jsonable import jsonable
from hippo.storage import Store
from qa.claims.revision import Revision
from qa.results import Result, Section, column
from qa.subject import NotChecked
from qa.wording import listed

SQL = Statements(__file__)
_SUMMED = {
    "pharmacy_daily": ("claim_count", "reversed_count", "gross_value", "non_reversed_value"),
    "ndc_pricing": ("claim_count", "total_price", "total_quantity"),
}
_REGENERATE = "`hippo export` writes it again."


def check_views(revision: Revision, result: Result) -> None:
    counted = SQL.one(revision.db, "claim_totals")
    if differing := [name for name, value in counted.items() if value != revision.published[name]]:
        message = f"analytics.claims doesn't add up to the published {listed(differing)}. Run `hippo verify`."
        result.flag("unaccounted", message)


def check_exports(revision: Revision, result: Result) -> None:
    store = revision.settings.output_store()
    try:
        manifest = own_manifest(revision.settings, store, revision.number)
    except IntegrityError as error:
        result.flag("export_mismatch", str(error))
        return
    if manifest is None:
        raise NotChecked(f"Not compared with the export: revision {revision.number} has none.")
    if damaged := list(damaged_files(store, manifest)):
        result.flag("export_mismatch", f"Missing, or changed since the export: {listed(damaged)}. {_REGENERATE}")
    else:
        _compare_contents(store, revision, result)


def _compare_contents(store: Store, revision: Revision, result: Result) -> None:
    pairs: dict[str, tuple[Decimal, Decimal]] = {}
    for view, names in _SUMMED.items():
        sums = sql.SQL(", ").join(SQL.compose("sum", column=sql.Identifier(name)) for name in names)
        in_view = SQL.one(revision.db, "view_totals", view=sql.Identifier("analytics", view), sums=sums)
        in_file = _csv_totals(store, f"{revision.number}/{view}.csv", names)
        pairs |= {f"{view}: {name}": (value, in_file[name]) for name, value in in_view.items()}
    differing = [name for name, (in_view, in_file) in pairs.items() if in_view != in_file]
    quality = jsonable(revision.published | {"findings": revision.findings})
    if json.loads(store.read(f"{revision.number}/quality.json") or b"{}") != quality:
        differing.append("quality.json")
    if differing:
        result.flag("export_mismatch", f"The export differs from the views in {listed(differing)}. {_REGENERATE}")
    result.sections.append(
        Section(
            name="exports",
            title="Views against exports",
            description="Row counts and column sums. quality.json is compared whole, and every file by its checksum.",
            columns=[column("figure", "key"), column("view", "decimal"), column("export", "decimal")],
            rows=[{"figure": name, "view": str(view), "export": str(file)} for name, (view, file) in pairs.items()],
        )
    )


def _csv_totals(store: Store, key: str, names: tuple[str, ...]) -> dict[str, Decimal]:
    totals = dict.fromkeys(("rows", *names), Decimal(0))
    with store.open(key) as stream:
        for row in csv.DictReader(io.TextIOWrapper(stream, "utf-8", newline="")):
            totals["rows"] += 1
            for name in names:
                totals[name] += Decimal(row[name])
    return totals
