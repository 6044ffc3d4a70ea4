"""What `--replace PATH` and `--replace OLD=NEW` stand for."""

from collections.abc import Collection
from typing import NamedTuple

from hippo.db.statements import Connection, Statements
from hippo.errors import ConfigError, DataError
from hippo.ledger.entry import WithdrawnFile
from hippo.ledger.paths import matching_paths
from hippo.ledger.runs import ManifestFile
from hippo.settings import Settings

SQL = Statements(__file__)


class Replacement(NamedTuple):
    old: WithdrawnFile
    new: ManifestFile


def find(db: Connection, settings: Settings, arguments: list[str], manifest: list[ManifestFile]) -> list[Replacement]:
    """A file that an earlier run has replaced already is left out."""
    by_path = {item.file.path: item for item in manifest}
    found = []
    for given in arguments:
        old_name, new_path = _split(settings, given, by_path)
        new = by_path[new_path]
        if new.withdrawn:
            raise DataError(
                f"{new_path} was withdrawn, so nothing was published. To use it again, first run "
                f"`hippo withdraw {new.file.sha256[:12]} --undo --reason TEXT`."
            )
        versions = _versions_of(db, settings, old_name, by_path) if old_name else _earlier_versions(db, new)
        found += [Replacement(old, new) for old in versions if old.sha256 != new.file.sha256]
    leaving = {old.sha256 for old, _ in found}
    if both := [new.file.path for _, new in found if new.file.sha256 in leaving]:
        raise ConfigError(f"{both[0]} would both replace a file and be replaced. Leave out one --replace.")
    return found


def _split(settings: Settings, given: str, paths: Collection[str]) -> tuple[str, str]:
    """The old name, if any, and the new path. A path may itself hold `=`, as in `date=2025-03-01/claims.json`."""
    cuts = [(given[:at], given[at + 1 :]) for at in range(1, len(given) - 1) if given[at] == "="]
    candidates = ((old, matching_paths(settings, new, paths)) for old, new in [("", given), *cuts])
    old, matches = next(((old, matches) for old, matches in candidates if matches), ("", []))
    if len(matches) != 1:
        raise ConfigError(
            f"--replace {given} matches {len(matches)} files of this run. Give one file's full path, or OLD=NEW."
        )
    return old, matches[0]


def _earlier_versions(db: Connection, new: ManifestFile) -> list[WithdrawnFile]:
    versions = [WithdrawnFile(**row) for row in SQL.all(db, "versions_at", path=new.file.path)]
    if not versions and not new.admitted:
        raise ConfigError(
            f"The ledger has no earlier file at {new.file.path}. Leave out --replace or, for a version that came "
            "under another name, write it as OLD=NEW."
        )
    return versions


def _versions_of(
    db: Connection, settings: Settings, name: str, by_path: dict[str, ManifestFile]
) -> list[WithdrawnFile]:
    """What was published under the name, and what the run finds there, which may be malformed or held."""
    paths = matching_paths(settings, name, {*SQL.column(db, "published_paths"), *by_path})
    if len(paths) != 1:
        raise ConfigError(f"In --replace, the old name {name} matches {len(paths)} known files. Give its full path.")
    versions = [WithdrawnFile(**row) for row in SQL.all(db, "versions_at", path=paths[0])]
    if (present := by_path.get(paths[0])) and not present.withdrawn:
        versions.append(WithdrawnFile(sha256=present.file.sha256, path=paths[0]))
    return versions
