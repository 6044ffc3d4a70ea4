"""Tell the Apprise URLs in `HIPPO_NOTIFY_URLS` of a run's alerts, or of its failure. Nothing here fails a run."""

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
# These quote a URL, which is a credential.
_LOGGERS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager", "urllib3.util.retry")


def run_title(name: str) -> str:
    """What to call a run of the flow or DAG with this name."""
    return QA_RUN if "qa" in name else CLAIMS_RUN


@dataclass(frozen=True)
class Notifier:
    settings: Settings
    what: str
    run: str = field(default_factory=lambda: str(uuid4()))  # the same for each retry
    link: str | None = None
    emit: Callable[[Alert, str, str | None], object] | None = None  # also gets each alert, its ledger and its link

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
        """An error that has `alerts` of its own is told in those."""
        if getattr(error, "notified", False):
            return
        vars(error)["notified"] = True
        state = "held" if isinstance(error, PublicationHeld) else "failed"
        kind = f"{'qa' if self.what == QA_RUN else 'run'}.{state}"
        # Several steps of a run may fail, each in its own way, and the first speaks for all.
        failure = Alert(kind=kind, title=f"{self.what} {state}", message=str(own_error(error)), matter=self.run)
        self.send(getattr(error, "alerts", None) or [failure])

    def send(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            try:
                self._send(alert)
            except Exception as error:
                cause = error if isinstance(error, HippoError) else type(error).__name__
                print(f"Note: A notification wasn't sent: {cause}", file=sys.stderr)

    def _send(self, alert: Alert) -> None:
        if not (self.emit or self.settings.notify_urls):
            return
        ledger = ledger_name(self.settings)
        matter = alert.matter or (self.run, alert.title, alert.message)
        mark = partial(Mark, self.settings, ledger, alert.kind.partition(".")[0], matter)
        # Chat services read <...> as a mention or a link, and a file's name must be neither.
        title, body = (
            text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")
            for text in (f"Hippo: {alert.title}", self._body(alert, ledger))
        )
        with _unlogged():
            for number, (url, service) in enumerate(self._services(), start=1):
                if (sent := mark(url)).set() and not service.notify(body, title, "warning", body_format="text"):
                    sent.clear()
                    print(f"Note: URL {number} of HIPPO_NOTIFY_URLS didn't take the notification.", file=sys.stderr)
        if self.emit and mark("event").set():
            self.emit(alert, ledger, self.link)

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
