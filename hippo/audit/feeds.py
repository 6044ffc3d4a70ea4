"""Questions about partners' feeds."""

from collections.abc import Sequence
from typing import cast
from uuid import UUID

from hippo.audit.history import explain, ids_in_feed
from hippo.audit.results import Explanation, Feeds, FeedStatus
from hippo.db.connection import transaction
from hippo.errors import ConfigError
from hippo.ledger import summary
from hippo.ledger.feeds import standing
from hippo.settings import Settings
from hippo.sources.feed import DEFAULT_FEED


def feeds(settings: Settings, revision: int | None = None) -> Feeds:
    """Each feed's figures, its last delivery, and whether it is overdue."""
    revision = summary.existing_revision(settings, revision)
    with transaction(settings, revision=revision) as db:
        return {
            "revision": revision,
            "feeds": cast(list[FeedStatus], [{"revision": revision} | row for row in standing(db)]),
        }


def feed_status(settings: Settings, name: str, revision: int | None = None) -> FeedStatus:
    """One feed's figures."""
    found = feeds(settings, revision)
    by_name = {feed["feed"]: feed for feed in found["feeds"]}
    if name not in by_name:
        raise ConfigError(
            f"Revision {found['revision']} has no feed {name}. Its feeds: {', '.join(by_name) or 'none'}."
        )
    return by_name[name]


def explain_in_feed(settings: Settings, feed: str, values: Sequence[str]) -> Explanation:
    """`explain`, by the values of the partner's own ID columns, in their order or joined by `|`."""
    if feed == DEFAULT_FEED:
        return explain(settings, " ".join(values))
    spellings = dict.fromkeys([tuple(values), tuple("|".join(values).split("|"))])
    ids = [found for parts in spellings for found in ids_in_feed(settings, feed, parts)]
    for candidate in dict.fromkeys(ids):
        if (found := explain(settings, candidate))["kind"]:
            return found
    feed_status(settings, feed)  # the name may be what is wrong
    return explain(settings, ids[0] if ids else UUID(int=0))
