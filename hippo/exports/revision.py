"""A revision's export: `output/<revision>/`, with `manifest.json` as its commit marker."""

import json
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.errors import IntegrityError, file_errors
from hippo.exports import pieces
from hippo.exports.catalog import CATALOG
from hippo.exports.tables import FORMULA_GUARD, CsvWriter
from hippo.jsonable import json_text, jsonable
from hippo.ledger import readings, summary
from hippo.prices import rates
from hippo.settings import Settings
from hippo.sources.contract import CONTRACT
from hippo.storage import Store, sha256_of

SQL = Statements(__file__)
MANIFEST = "manifest.json"
QUALITY = "quality.json"
ALWAYS_WRITTEN = {MANIFEST, QUALITY, "pharmacy_daily.csv", "ndc_pricing.csv"}
_CSV_VIEWS = ("pharmacy_daily", "ndc_pricing")
_PARQUET_ONLY_VIEWS = ("revert_activity", "claims")
_ENCODING = {
    "csv": "UTF-8, LF, a header row, fields quoted only where needed",
    "nulls": "An empty CSV field is null.",
    "numbers": "Money and quantities have 6 decimals and rates 9. In JSON they are strings.",
    "dates": "ISO 8601, in UTC",
    "order": "By sort_keys, comparing text by its bytes",
    "formula_guard": f"{FORMULA_GUARD} This applies to the chain column of CSV files only.",
}


class ExportedFile(BaseModel):
    sha256: str
    bytes: int
    rows: int | None = None
    sort_keys: list[str] | None = None


class Manifest(BaseModel):
    """Holds no time of export, so that exporting again gives the same bytes."""

    ledger_id: str
    revision: int
    fingerprint: str
    previous_fingerprint: str | None
    published_at: str
    versions: dict[str, Any]
    figures: dict[str, Any]
    files: dict[str, ExportedFile]
    encoding: dict[str, str]

    @property
    def has_parquet(self) -> bool:
        return "claims.parquet" in self.files


def export_revision(settings: Settings, revision: int, parquet: bool = False, again: bool = False) -> str:
    """Make sure that the export exists and is intact, and return where it is. `again` rewrites an intact one too."""
    store = settings.output_store()
    existing = own_manifest(settings, store, revision)
    complete = existing and (existing.has_parquet or not parquet)
    if again or not (existing and complete) or any(damaged_files(store, existing)):
        with file_errors(), store.scratch() as scratch:
            (folder := scratch / "export").mkdir()
            with_parquet = parquet or bool(existing and existing.has_parquet)
            write_files(settings, revision, folder, with_parquet, reuse=not existing)
            own_manifest(settings, store, revision)  # another ledger may have taken the folder meanwhile
            store.move_in_folder(str(revision), folder, MANIFEST)
    return store.url(str(revision))


def own_manifest(settings: Settings, store: Store, revision: int) -> Manifest | None:
    """The stored manifest, if there is a readable one. It must describe this very revision."""
    try:
        manifest = Manifest.model_validate_json(store.read(f"{revision}/{MANIFEST}") or b"")
    except ValidationError:
        return None
    with transaction(settings) as db:
        ours = jsonable(SQL.one(db, "identity", revision=revision))
    if (manifest.ledger_id, manifest.fingerprint) != (ours["ledger_id"], ours["fingerprint"]):
        whose = "another ledger" if manifest.ledger_id != ours["ledger_id"] else "another fingerprint"
        raise IntegrityError(
            f"{store.url(f'{revision}/{MANIFEST}')} is the export of {whose}, and is never overwritten. "
            "Move that folder away, or set another HIPPO_OUTPUT_URL."
        )
    return manifest


def damaged_files(store: Store, manifest: Manifest) -> Iterator[str]:
    """The keys of the files that are missing, or differ from the manifest."""
    for name, described in manifest.files.items():
        key = f"{manifest.revision}/{name}"
        try:
            with store.open(key) as stream:
                intact = sha256_of(stream) == described.sha256
        except KeyError:
            intact = False
        if not intact:
            yield key


def same_quality(manifest: Manifest, stored: bytes | None, expected: bytes) -> bool:
    """Version 0.2.0 listed unknown fields by name. Its exports stand if those add up."""
    if not str(manifest.versions.get("hippo")).startswith(("0.1.", "0.2.")):
        return stored == expected
    try:
        quality = json.loads(stored or b"")
        counts: Counter[tuple[str, str, str]] = Counter()
        for row in quality["findings"]:
            detail = "" if row["finding"] == "unknown_field" else row["detail"]
            counts[row["kind"], row["finding"], detail] += row["count"]
    except (ValueError, KeyError, TypeError):
        return False
    findings = [dict(zip(("kind", "finding", "detail", "count"), (*key, n), strict=True)) for key, n in counts.items()]
    return bool(quality | {"findings": findings} == json.loads(expected))


def _newest_contract(settings: Settings, rules: list[str]) -> int:
    store, newest = settings.retained_store(), 1
    for name in rules:
        if (newest := max(newest, readings.load_rules(store, name).contract.version)) == CONTRACT.version:
            break
    return newest


def write_files(
    settings: Settings, revision: int, folder: Path, parquet: bool = False, reuse: bool = False, for_export: bool = True
) -> Manifest:
    """Unless `for_export`, the database is left as it is."""
    with transaction(settings, revision=revision) as db:
        views = (*_CSV_VIEWS, "nadac_margins") if rates.is_loaded(db) else _CSV_VIEWS
    writer = CsvWriter(settings, revision, reuse=reuse, store_middles=for_export)
    # Pricing takes longer, so it starts first.
    written = writer.write({view: folder / f"{view}.csv" for view in reversed(views)})
    files = {
        f"{view}.csv": ExportedFile(**written[view].whole._asdict(), sort_keys=CATALOG.views[view].key)
        for view in views
    }
    if for_export:
        with transaction(settings) as db:
            for view in views:
                pieces.remember(db, view, revision, written[view].pieces)
    if parquet:
        from hippo.exports.parquet import write_parquet  # DuckDB is slow to import

        for view in (*views, *_PARQUET_ONLY_VIEWS):
            rows = write_parquet(settings, revision, view, path := folder / f"{view}.parquet")
            files[path.name] = _describe(path, rows=rows, sort_keys=CATALOG.views[view].key)

    with transaction(settings, revision=revision, snapshot=True) as db:
        identity, figures = SQL.one(db, "identity", revision=revision), summary.figures(db, revision)
        findings = summary.findings(db)
        contract = _newest_contract(settings, SQL.column(db, "admitted_rules", revision=revision))
    (folder / QUALITY).write_text(json_text({**figures, "findings": findings}))
    manifest = Manifest(
        **jsonable(identity),
        versions={
            "export_format": 1,
            "hippo": version("hippo-pipeline"),
            "source_contract": contract,  # the newest under which a file was admitted
            "analytics_catalog": CATALOG.version,
        },
        figures=jsonable(figures),
        files=files | {QUALITY: _describe(folder / QUALITY)},
        encoding=_ENCODING,
    )
    (folder / MANIFEST).write_text(json_text(manifest))
    return manifest


def _describe(path: Path, **details: Any) -> ExportedFile:
    with path.open("rb") as stream:
        return ExportedFile(sha256=sha256_of(stream), bytes=path.stat().st_size, **details)
