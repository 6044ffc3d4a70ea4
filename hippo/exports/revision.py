"""A revision's export: `output/<revision>/`, with `manifest.json` as its commit marker."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from hippo.analytics.catalog import CATALOG
from hippo.db.connection import transaction
from hippo.db.statements import Row, Statements
from hippo.errors import IntegrityError
from hippo.exports.lists import FORMULA_GUARD
from hippo.jsonable import json_text, jsonable
from hippo.lake.files import MonthFile, open_lake
from hippo.ledger import readings, summary
from hippo.prices import rates
from hippo.settings import Settings
from hippo.sources.contract import CONTRACT
from hippo.storage import Store

SQL = Statements(__file__)
MANIFEST = "manifest.json"
QUALITY = "quality.json"
ALWAYS_WRITTEN = {MANIFEST, QUALITY, "pharmacy_daily.csv", "ndc_pricing.csv"}
_CSV_VIEWS = ("pharmacy_daily", "ndc_pricing")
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

    @property
    def has_csvs(self) -> bool:
        return "pharmacy_daily.csv" in self.files


class Contents(NamedTuple):
    """What an export holds beside its manifest and `quality.json`."""

    csvs: bool
    parquet: bool = False


def export_revision(settings: Settings, revision: int, wanted: Contents, again: bool = False) -> str:
    """Make sure that the lake and the export are intact, and return where the export is. `again` rewrites it."""
    store = settings.output_store()
    existing = own_manifest(settings, store, revision)
    held = Contents(existing.has_csvs, existing.has_parquet) if existing else None
    contents = Contents(*map(or_, wanted, held or wanted))
    with open_lake(settings) as lake:
        if again and existing:
            lake.write(revision, lake.needed(revision))
        if again or contents != held or (existing and any(damaged_files(store, existing))):
            with store.scratch() as scratch:
                (folder := scratch / "export").mkdir()
                reusable = [] if existing else lake.needed(revision)
                write_files(settings, revision, folder, contents, lake.store, partial(lake.files, revision), reusable)
                own_manifest(settings, store, revision)  # another ledger may have taken the folder meanwhile
                store.move_in_folder(str(revision), folder, MANIFEST)
        else:
            lake.files(revision)
        if settings.iceberg_catalog:
            from hippo.lake import catalog

            catalog.commit(lake, revision)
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
        if not store.has_hash(key, described.sha256):
            yield key


def same_quality(manifest: Manifest, stored: bytes | None, expected: bytes) -> bool:
    """Version 0.2.0 listed unknown fields by name. Its exports are right if those add up."""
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
    settings: Settings,
    revision: int,
    folder: Path,
    contents: Contents,
    lake: Store,
    month_files: Callable[[], list[MonthFile]],
    reusable: Sequence[MonthFile] = (),
) -> Manifest:
    """From the month files, which `month_files` writes to `lake`.

    `reusable` is what the lake needs, as recorded before that. Those that an earlier export has are copied from it.
    """
    with ThreadPoolExecutor(1) as thread:
        described, written = thread.submit(_describe_revision, settings, revision), {}
        if contents.csvs:
            from hippo.exports import tables  # DuckDB is slow to import

            with transaction(settings, revision=revision) as db:
                views = (*_CSV_VIEWS, "nadac_margins") if rates.is_loaded(db) else _CSV_VIEWS
            written = tables.write(settings, revision, lake, month_files, reusable, views, folder, contents.parquet)
        else:
            month_files()
    identity, figures, findings, contract = described.result()
    files = {
        name: ExportedFile(**file._asdict(), sort_keys=CATALOG.views[name.partition(".")[0]].key)
        for name, file in written.items()
    }
    (folder / QUALITY).write_bytes(quality := json_text({**figures, "findings": findings}).encode())
    manifest = Manifest(
        **jsonable(identity),
        versions={
            "export_format": 1,
            "hippo": version("hippo-pipeline"),
            "source_contract": contract,  # the newest under which a file was admitted
            "analytics_catalog": CATALOG.version,
        },
        figures=jsonable(figures),
        files=files | {QUALITY: ExportedFile(sha256=hashlib.sha256(quality).hexdigest(), bytes=len(quality))},
        encoding=_ENCODING,
    )
    (folder / MANIFEST).write_text(json_text(manifest))
    return manifest


def _describe_revision(settings: Settings, revision: int) -> tuple[Row, summary.Figures, list[Row], int]:
    with transaction(settings, revision=revision, snapshot=True) as db:
        identity, figures = SQL.one(db, "identity", revision=revision), summary.figures(db, revision)
        contract = _newest_contract(settings, SQL.column(db, "admitted_rules", revision=revision))
        return identity, figures, summary.findings(db), contract
