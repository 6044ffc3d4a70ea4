"""Keep the Iceberg catalog that HIPPO_ICEBERG_CATALOG names in step with the lake."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hippo.db.statements import Statements
from hippo.errors import ConfigError, HippoError, TransientError
from hippo.lake.files import TABLES, Lake
from hippo.ledger.revise import latest_revision

if TYPE_CHECKING:
    from hippo.lake.iceberg import IcebergTable

SQL = Statements(__file__)
_REFUSALS = ("ForbiddenError", "UnauthorizedError", "OAuthError", "NotInstalledError", "NoSuchPropertyException")


def commit(lake: Lake, revision: int) -> None:
    """The revision, and each close that lacks its tag. Each table takes each revision in one commit."""
    SQL.run(lake.db, "lock")
    closes = {row["revision"]: row["tag"] for row in SQL.all(lake.db, "closes")}
    files = {each: lake.files(each) for each in sorted({revision, *closes}, reverse=True)}
    latest = latest_revision(lake.db)
    consequence = f"Revision {revision} is published and exported, and the next export tries again."
    is_marked = _is_marked(lake, consequence)
    with _tables(lake, consequence) as tables:
        if not is_marked:
            lake.store.write(_marker(lake), _name(lake).encode())
        for table in tables:
            table.create_if_missing()
            for each, its_files in files.items():
                own = [file.key for file in its_files if file.name == table.name]
                table.commit(each, own, closes.get(each), is_latest=each == latest)
            table.drop_closes_but(set(closes.values()))


def expire(lake: Lake, revisions: set[int]) -> set[str]:
    """Drop the tags of all other revisions, and the snapshots without a tag. Returns the keys that the rest need."""
    consequence = "No file of the lake was deleted."
    if not _is_marked(lake, consequence):
        return set()
    with _tables(lake, consequence) as tables:
        if missing := [table.name for table in tables if not table.exists]:
            raise ConfigError(
                f"The Iceberg table {_name(lake)}.{missing[0]} is missing. {consequence} Check the catalog's settings. "
                "If the table was dropped, the next export makes it again."
            )
        return {_marker(lake)}.union(*(table.expire(revisions) for table in tables))


def _is_marked(lake: Lake, consequence: str) -> bool:
    """Whether Iceberg tables use the lake. Only one set may, since a prune must know every snapshot."""
    name = lake.store.read(_marker(lake))
    if name is not None and name.decode() != _name(lake):
        raise ConfigError(
            f"The Iceberg tables in {name.decode()} use this lake. Set HIPPO_ICEBERG_CATALOG and "
            f"HIPPO_ICEBERG_NAMESPACE to them or, if they are gone, delete {lake.store.url(_marker(lake))}. "
            f"{consequence}"
        )
    return name is not None


def _marker(lake: Lake) -> str:
    return f"{lake.folder}/iceberg/catalog.txt"


def _name(lake: Lake) -> str:
    return f"{lake.settings.iceberg_catalog}.{lake.settings.iceberg_namespace}"


@contextmanager
def _tables(lake: Lake, consequence: str) -> Iterator[list["IcebergTable"]]:
    """A catalog's own messages may quote its password, so only their type is passed on."""
    try:
        from pyiceberg.catalog import load_catalog

        from hippo.lake.iceberg import IcebergTable
    except ImportError:
        raise ConfigError(f"HIPPO_ICEBERG_CATALOG needs Hippo's extra [iceberg]. Install it. {consequence}") from None
    catalog = None
    try:
        with load_catalog(lake.settings.iceberg_catalog) as catalog:
            yield [IcebergTable(lake, catalog, name) for name in TABLES]
    except HippoError:
        raise
    except Exception as error:
        problem = f"The Iceberg catalog {lake.settings.iceberg_catalog} failed ({type(error).__name__})."
        if type(error).__name__ in _REFUSALS or (catalog is None and isinstance(error, ValueError | ImportError)):
            raise ConfigError(f"{problem} Check its entry in .pyiceberg.yaml, or PYICEBERG_*. {consequence}") from None
        raise TransientError(f"{problem} {consequence}") from None
