"""What the ledger knows of each feed: which versions of its feed file are in use, and when its next file is due."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from hippo.alerts import Alert
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import ConfigError
from hippo.ledger import readings
from hippo.ledger.entry import AdmittedFile
from hippo.sources.rules import DEFAULT_FEED, current_rules
from hippo.storage import Store

if TYPE_CHECKING:
    from hippo.feeds.locate import LocatedFeed

SQL = Statements(__file__)
# Schedules lie in the journal's folder, so that backups have them. No entry holds them: they change without a revision.
_FOLDER = "journal/feeds"
_PATHS_NAMED = 20


class _LatestRun(BaseModel):
    """A row of `feed_files`."""

    feed: str
    path: str
    expect_every: timedelta | None
    first_run_at: datetime | None = None


def require_known(db: Connection, feed: str) -> None:
    """Refuse a name that no run has loaded files under, published or not."""
    if feed not in (known := SQL.column(db, "names")):
        raise ConfigError(f"The ledger has no feed {feed}. Its feeds: {', '.join(known) or 'none'}.")


def published_files(db: Connection, feed: str) -> list[Row]:
    return SQL.all(db, "published_files", feed=feed)


def note_changes(db: Connection, store: Store, feeds: list["LocatedFeed"]) -> Iterator[str]:
    for feed in feeds:
        name, present = feed.definition.name, current_rules(feed.definition).feed
        in_use = SQL.all(db, "rules_in_use", feed=name)
        if files := sum(row["files"] for row in in_use if readings.load_rules(store, row["rules"]).feed != present):
            yield (
                f"{feed.path} has changed. Published files of the feed {name} that still use an earlier version of it: "
                f"{files:,}. To apply the change to them too, run with --reread."
            )


def note_purged(db: Connection, feeds: list["LocatedFeed"]) -> Iterator[str]:
    for name in (feed.definition.name for feed in feeds):
        if paths := SQL.column(db, "purged_files", feed=name):
            more = f" and {len(paths) - _PATHS_NAMED:,} more" if paths[_PATHS_NAMED:] else ""
            yield (
                f"Purged files of the feed {name} can't be read again, and count as they were published: "
                f"{', '.join(paths[:_PATHS_NAMED])}{more}."
            )


def under_current_identity(db: Connection, store: Store, file: AdmittedFile) -> AdmittedFile:
    """A withdrawn file is restored under its old rules, unless its feed has changed how it identifies rows since."""
    if file.feed == DEFAULT_FEED:
        return file
    own = readings.load_rules(store, file.rules).with_netting()
    others = (readings.load_rules(store, row["rules"]) for row in SQL.all(db, "rules_in_use", feed=file.feed))
    changed = (rules for rules in others if rules.identity.signature != own.identity.signature)
    rules = next(changed, own).with_control(own.control)
    readings.retain_rules(store, [rules])
    return file.model_copy(update={"rules": rules.sha256})


def remember(db: Connection, store: Store, feeds: list["LocatedFeed"]) -> None:
    for feed in sorted(feeds, key=lambda feed: feed.definition.name):  # one order, so that two runs can't deadlock
        latest = _LatestRun(feed=feed.definition.name, path=feed.path, expect_every=feed.definition.expect_every)
        text = _LatestRun(**SQL.one(db, "remember", **dict(latest))).model_dump_json().encode()
        if store.read(key := f"{_FOLDER}/{latest.feed}.json") != text:
            store.write(key, text)


def restore(db: Connection, store: Store) -> None:
    for key in sorted(item.key for item in store.list(_FOLDER)):
        with suppress(ValidationError):  # the feed's next run writes it again
            SQL.run(db, "remember", **dict(_LatestRun.model_validate_json(store.read(key) or b"")))


def statuses(db: Connection) -> list[Row]:
    """Each feed's figures at the viewed revision, and whether it is overdue now."""
    return SQL.all(db, "statuses")


def overdue_alerts(db: Connection) -> list[Alert]:
    if not SQL.first(db, "any_expected"):
        return []
    return [
        Alert(
            kind="feed.overdue",
            title=f"Feed {row['feed']} is overdue",
            message=f"The feed {row['feed']} is overdue: a new file was due by {row['due_at']:%Y-%m-%d %H:%M} UTC.",
            matter=f"overdue {row['feed']} since {row['due_at']}",
        )
        for row in statuses(db)
        if row["overdue"]
    ]
