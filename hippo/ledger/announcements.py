"""Which revisions still have to be announced, and through which channel.

A run lists its channels before it publishes, and a channel is struck off once it has been told. So whatever ends a
run, the next one finds what is left. Only runs have channels, so an upgrade or a rebuild announces nothing again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.errors import HippoError, safe_errors
from hippo.ledger import summary
from hippo.notify import Notifier
from hippo.settings import Settings

SQL = Statements(__file__)
# Every run has the first. The others are Prefect's event and Airflow's asset, each of which starts QA.
Channel = Literal["alerts", "prefect", "airflow"]


class Unannounced(NamedTuple):
    revision: int
    fingerprint: str


def add_channel(settings: Settings, run_key: str, channel: Channel) -> None:
    """Call before the run publishes."""
    with transaction(settings) as db:
        SQL.run(db, "add_channel", key=run_key, channel=channel)


def unannounced(settings: Settings, run_key: str, channel: Channel) -> list[Unannounced]:
    """The run's own revision, and those that earlier runs left. A dry run announces nothing."""
    with transaction(settings) as db:
        return [Unannounced(**row) for row in SQL.all(db, "unannounced", key=run_key, channel=channel)]


def mark_announced(settings: Settings, revision: int, channel: Channel) -> None:
    with transaction(settings) as db:
        SQL.run(db, "mark_announced", revision=revision, channel=channel)


@contextmanager
def sending_alerts(notifier: Notifier, run_key: str) -> Iterator[None]:
    """Send the revisions' alerts when the block succeeds or fails. An interrupt leaves them for the next run."""
    try:
        yield
    except Exception:
        send_alerts(notifier, run_key)
        raise
    send_alerts(notifier, run_key)


def send_alerts(notifier: Notifier, run_key: str) -> None:
    """Never fails the run: what can't be sent now is left for the next one."""
    settings = notifier.settings
    with suppress(HippoError), safe_errors():
        for revision, _ in unannounced(settings, run_key, "alerts"):
            with transaction(settings) as db:
                alerts = summary.revision_alerts(db, revision) if notifier.has_listeners else []
            if notifier.send(alerts):
                mark_announced(settings, revision, "alerts")
