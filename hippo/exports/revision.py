"""A revision's export: `output/<revision>/`, with `manifest.json` as its commit marker."""

import hashlib
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ValidationError

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.errors import IntegrityError, file_errors
from hippo.exports.catalog import CATALOG
from hippo.exports.reuse import write_csv_reusing
from hippo.exports.tables import FORMULA_GUARD, Piece, write_csv
from hippo.jsonable import json_text, jsonable
from hippo.ledger import summary
from hippo.settings import Settings
from hippo.sources.contract import CONTRACT
from hippo.storage import Store

SQL = Statements(__file__)
MANIFEST = "manifest.json"
_QUALITY = "quality.json"
_CSV_VIEWS = ("pharmacy_daily", "ndc_pricing")
_PARQUET_VIEWS = (*_CSV_VIEWS, "revert_activity", "claims")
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
                intact = _sha256(stream) == described.sha256
        except KeyError:
            intact = False
        if not intact:
            yield key


def write_files(
    settings: Settings, revision: int, folder: Path, parquet: bool = False, reuse: bool = False
) -> Manifest:
    writers: dict[str, Callable[[Settings, int, str, Path], list[Piece]]]
    writers = {f"{view}.csv": write_csv_reusing if reuse else write_csv for view in _CSV_VIEWS}
    if parquet:
        from hippo.exports.parquet import write_parquet  # DuckDB is slow to import

        writers |= {f"{view}.parquet": write_parquet for view in _PARQUET_VIEWS}
    files = {}
    for name, write in writers.items():
        view = Path(name).stem
        rows = sum(piece.rows for piece in write(settings, revision, view, folder / name))
        files[name] = _describe(folder / name, rows=rows, sort_keys=CATALOG.views[view].key)

    with transaction(settings, revision=revision, snapshot=True) as db:
        identity, figures = SQL.one(db, "identity", revision=revision), summary.figures(db, revision)
        findings = summary.findings(db)
    (folder / _QUALITY).write_text(json_text(figures | {"findings": findings}))
    manifest = Manifest(
        **jsonable(identity),
        versions={
            "export_format": 1,
            "hippo": version("hippo-pipeline"),
            "source_contract": CONTRACT.version,
            "analytics_catalog": CATALOG.version,
        },
        figures=jsonable(figures),
        files=files | {_QUALITY: _describe(folder / _QUALITY)},
        encoding=_ENCODING,
    )
    (folder / MANIFEST).write_text(json_text(manifest))
    return manifest


def _describe(path: Path, **details: Any) -> ExportedFile:
    with path.open("rb") as stream:
        return ExportedFile(sha256=_sha256(stream), bytes=path.stat().st_size, **details)


def _sha256(stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := stream.read(2**20):
        digest.update(chunk)
    return digest.hexdigest()
