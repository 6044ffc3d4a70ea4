"""The rejected records, as a list to send back to a partner."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from hippo.audit.results import Reject, Rejects
from hippo.db.connection import transaction
from hippo.db.migrate import ensure_schema
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError
from hippo.exports import lists
from hippo.ledger import feeds, journal, quarantine
from hippo.ledger.paths import matching_paths
from hippo.request import OPTIONS
from hippo.settings import Settings

SQL = Statements(__file__)


def rejects(
    settings: Settings,
    file: str | None = None,
    feed: str | None = None,
    csv: str | Path | None = None,
    limit: int | None = None,
) -> Rejects:
    """From published files, and from those that are held or whose run failed. `csv` ignores `limit`."""
    with streamed_rejects(settings, file, feed, csv, limit) as (totals, found):
        return cast(Rejects, totals | {"rejects": list(found)})


@contextmanager
def streamed_rejects(
    settings: Settings,
    file: str | None = None,
    feed: str | None = None,
    csv: str | Path | None = None,
    limit: int | None = None,
) -> Iterator[tuple[Row, Iterator[Reject]]]:
    """The totals, and the rejects one at a time. A price list, or a file of a dry run, is listed only when named."""
    ensure_schema(settings)
    with transaction(settings) as db:
        journal.require_replayed(db, settings.retained_store())
        if feed:
            feeds.require_known(db, feed)
        _gather_files(db, feed, by_name=bool(file))
        if file:
            SQL.run(db, "keep_path", path=_one_path(db, settings, file))
        totals = SQL.one(db, "count") | {"malformed": SQL.all(db, "malformed"), "quarantined": []}
        if not (file or feed):
            waiting = quarantine.waiting_files(db)
            totals["quarantined"] = [{"path": it["path"], "reason": it["reason"]} for it in waiting]
            # After a rebuild, only the journal knows of these.
            named = {it["path"] for it in totals["malformed"]} | {it["path"] for it in waiting if it["cause"] == "held"}
            totals["malformed"] += [it for it in totals["quarantined"] if it["path"] not in named]
        query = SQL.compose("rejects")
        if csv:
            totals["csv_path"], _ = lists.write_csv(db, SQL.compose("as_csv", rejects=query), csv)
        yield totals, cast(Iterator[Reject], lists.streamed(db, query, limit))


def unpublished_files(db: Connection) -> list[str]:
    """The paths of the claim and reversal files that the latest runs found, and didn't publish."""
    _gather_files(db, None, by_name=False)
    return SQL.column(db, "unpublished")


def _gather_files(db: Connection, feed: str | None, by_name: bool) -> None:
    sources = [option.name for option in OPTIONS if option.source]
    SQL.run(db, "gather_files", feed=feed, sources=sources, by_name=by_name)


def _one_path(db: Connection, settings: Settings, given: str) -> str:
    paths = matching_paths(settings, given, set(SQL.column(db, "paths")))
    if len(paths) != 1:
        raise ConfigError(f"--file {given} matches {len(paths)} published or held files. Give one file's full path.")
    return paths[0]
