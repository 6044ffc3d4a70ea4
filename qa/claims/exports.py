"""The lake and the exported files say the same."""

import shutil
from decimal import Decimal
from pathlib import Path

from psycopg import sql

from hippo.analytics.catalog import CATALOG
from hippo.db.engine import EngineStatements
from hippo.errors import IntegrityError
from hippo.exports.revision import QUALITY, Manifest, damaged_files, own_manifest, same_quality
from hippo.jsonable import json_text
from hippo.storage import Store
from qa.claims.revision import LakeUnusable, Revision
from qa.results import Result, Row, Section, column
from qa.subject import NotChecked
from qa.wording import listed

SQL = EngineStatements(__file__)
_REGENERATE = "`hippo export` writes it again."


def check_exports(revision: Revision, result: Result) -> None:
    try:
        (counted,) = SQL.all(revision.lake.engine, "claim_totals")
    except LakeUnusable as error:
        result.flag("unaccounted", str(error))
        return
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
        _compare_contents(store, manifest, revision, counted, result)


def _compare_contents(store: Store, manifest: Manifest, revision: Revision, counted: Row, result: Result) -> None:
    SQL.run(revision.lake.engine, "declare")
    pairs: dict[str, tuple[Decimal, Decimal]] = {
        f"{view}: {name}": (counted[name], total or Decimal(0))
        for view in ("pharmacy_daily", "ndc_pricing")
        for name, total in (_csv_totals if manifest.has_csvs else _lake_totals)(store, revision, view).items()
    }
    differing = [name for name, (in_view, in_file) in pairs.items() if in_view != in_file]
    quality = json_text(revision.published | {"findings": revision.findings}).encode()
    if not same_quality(manifest, store.read(f"{revision.number}/{QUALITY}"), quality):
        differing.append(QUALITY)
    if differing:
        result.flag("export_mismatch", f"The export differs from the views in {listed(differing)}. {_REGENERATE}")
    result.sections.append(
        Section(
            name="exports",
            title="Views against exports",
            description="Column sums. quality.json is compared whole, and every file by its checksum.",
            columns=[column("figure", "key"), column("view", "decimal"), column("export", "decimal")],
            rows=[{"figure": name, "view": str(view), "export": str(file)} for name, (view, file) in pairs.items()],
        )
    )


def _csv_totals(store: Store, revision: Revision, view: str) -> Row:
    key = f"{revision.number}/{view}.csv"
    if not (path := Path(store.url(key))).is_file():
        with store.open(key) as stream, (path := revision.lake.scratch / view).open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    rows = SQL.text("csv", path=str(path), columns=CATALOG.views[view].listed("{name}: 'VARCHAR'"))
    return SQL.all(revision.lake.engine, view, rows=sql.SQL(rows))[0]


def _lake_totals(_store: Store, revision: Revision, view: str) -> Row:
    return SQL.all(revision.lake.engine, view, rows=sql.Identifier(view))[0]
