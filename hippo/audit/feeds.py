"""Questions about partners' feeds."""

from collections.abc import Sequence
from typing import cast
from uuid import UUID

from hippo.audit.history import explain, ids_in_feed
from hippo.audit.results import Explanation, Feeds, FeedStatus
from hippo.db.connection import transaction
from hippo.errors import ConfigError
from hippo.ledger import revise, summary
from hippo.ledger.feeds import statuses
from hippo.settings import Settings
from hippo.sources.feed import DEFAULT_FEED
from hippo.sources.id_key import IdKey


def feeds(settings: Settings, revision: int | None = None) -> Feeds:
    """Each feed's figures, its last delivery, and whether it is overdue."""
    revision = summary.existing_revision(settings, revision)
    with transaction(settings, revision=revision) as db:
        return {
            "revision": revision,
            "feeds": cast(list[FeedStatus], [{"revision": revision} | row for row in statuses(db)]),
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


def pseudonym(settings: Settings, value: str) -> str:
    """What a kept column with `pseudonym: true` holds for this value."""
    from hippo.sources.validation.keys import pseudonym_of  # Arrow is slow to import

    if not value.strip():
        raise ConfigError("Give the value on standard input.")
    summary.existing_revision(settings, None)
    with transaction(settings) as db:
        revise.require_id_key(db, store := settings.retained_store())
    return pseudonym_of(IdKey.of(store), value.strip())
