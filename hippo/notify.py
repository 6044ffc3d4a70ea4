"""Send a run's alerts, or its failure, to the Apprise URLs in `HIPPO_NOTIFY_URLS`. Nothing here fails a run."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from hippo.alerts import Alert
from hippo.errors import HippoError, PublicationHeld, own_error
from hippo.ledger_name import ledger_name
from hippo.once import Mark
from hippo.settings import Settings

T = TypeVar("T")
CLAIMS_RUN, QA_RUN = "Claims run", "QA run"
_MOST_CHARACTERS = 1000  # with the title. PagerDuty refuses more than 1,024, and Apprise shortens nothing
# These loggers print the URL, which is a credential.
_LOGGERS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager", "urllib3.util.retry")


def run_title(name: str) -> str:
    """What to call a run of the flow or DAG with this name."""
    return QA_RUN if "qa" in name else CLAIMS_RUN


@dataclass(frozen=True)
class Notifier:
    settings: Settings
    run_title: str
    run_id: str = field(default_factory=lambda: str(uuid4()))  # the same for each retry
    link: str | None = None
    # Also gets each alert, with its ledger and its link, and returns whether it was delivered.
    emit: Callable[[Alert, str, str | None], bool] | None = None

    @property
    def has_listeners(self) -> bool:
        return bool(self.emit or self.settings.notify_urls)

    def watch(self, work: Callable[[], T]) -> T:
        """Do the work, and send its result's `alerts` or its failure."""
        try:
            result = work()
        except Exception as error:
            self.send_failure(error)
            raise
        self.send(getattr(result, "alerts", ()))
        return result

    def send_failure(self, error: BaseException) -> None:
        """If the error has `alerts` of its own, those are sent instead."""
        if getattr(error, "notified", False):
            return
        vars(error)["notified"] = True
        state = "held" if isinstance(error, PublicationHeld) else "failed"
        kind, title = f"{'qa' if self.run_title == QA_RUN else 'run'}.{state}", f"{self.run_title} {state}"
        # Keyed by the run, because several of its steps may fail and one message is enough.
        failure = Alert(kind=kind, title=title, message=str(own_error(error)), matter=self.run_id)
        self.send(getattr(error, "alerts", None) or [failure])

    def send(self, alerts: Iterable[Alert]) -> bool:
        """Returns whether every alert has reached every listener, now or earlier."""
        delivered = True
        for alert in alerts if self.has_listeners else ():
            try:
                delivered &= self._send(alert)
            except Exception as error:
                delivered = False
                cause = error if isinstance(error, HippoError) else type(error).__name__
                print(f"Note: A notification wasn't sent: {cause}", file=sys.stderr)
        return delivered

    def _send(self, alert: Alert) -> bool:
        ledger, delivered = ledger_name(self.settings), True
        key = alert.matter or (self.run_id, alert.title, alert.message)
        mark = partial(Mark, self.settings, ledger, alert.kind.partition(".")[0], key)
        # Chat services read <...> as a mention or a link, and a file's name must be neither.
        title, body = (
            text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")
            for text in (f"Hippo: {alert.title}", self._body(alert, ledger))
        )
        with _unlogged():
            for number, (url, service) in enumerate(self._services(), start=1):
                if not mark(url).do_once(partial(service.notify, body, title, "warning", body_format="text")):
                    delivered = False
                    print(f"Note: URL {number} of HIPPO_NOTIFY_URLS didn't take the notification.", file=sys.stderr)
        if self.emit:
            delivered &= mark("event").do_once(partial(self.emit, alert, ledger, self.link))
        return delivered

    def _body(self, alert: Alert, ledger: str) -> str:
        ending = "\n".join(filter(None, [f"Ledger: {ledger}", self.link]))
        room = max(_MOST_CHARACTERS - len(alert.title) - len(ending), 0)
        message = alert.message[:room] + ("..." if len(alert.message) > room else "")
        return "\n".join(filter(None, [message, ending]))

    def _services(self) -> Iterator[tuple[str, Any]]:
        if not self.settings.notify_urls:
            return
        from apprise import Apprise, AppriseAsset

        asset = AppriseAsset(app_id="Hippo", app_desc="Hippo", image_url_mask="", image_url_logo="")
        for url in self.settings.notify_urls.get_secret_value().split():
            yield url, Apprise(url.rstrip(","), asset=asset)


@contextmanager
def _unlogged() -> Iterator[None]:
    def drop(record: logging.LogRecord) -> bool:
        return False

    for name in _LOGGERS:
        logging.getLogger(name).addFilter(drop)
    try:
        yield
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(drop)
