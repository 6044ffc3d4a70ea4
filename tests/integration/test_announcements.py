"""Whatever ends a run, its revision is announced, at the latest by the next run."""

import pytest
from pydantic import SecretStr

from hippo import audit
from hippo.ledger import announcements
from hippo.steps import PUBLISH, STEPS
from tests.support.ledger import PHARMACIES, Ledger, claim
from tests.support.webhook import webhook

MOVED = "Hippo: Revision 3 moved the closed month 2024-03"


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def closed(ledger, hook):
    ledger.deliver(PHARMACIES, [claim(1)])
    audit.close(ledger.settings, "2024-03", "signed off")
    return Ledger(ledger.settings.model_copy(update={"notify_urls": SecretStr(hook.url)}), ledger.folder / "late")


def stop_after_publishing(ledger, key, claims):
    request = ledger.request(None, claims, None, into=key)
    for step in STEPS.values():
        if step == PUBLISH:
            announcements.add_channel(ledger.settings, key, "prefect")
        step.run(ledger.settings, key, request)
        if step == PUBLISH:
            return


def titles(hook):
    return [message["title"] for message in hook.messages]


def test_the_next_run_announces_what_a_stopped_one_published(closed, hook):
    def waiting(run):
        return [it.revision for it in announcements.unannounced(closed.settings, run["run_key"], "prefect")]

    stop_after_publishing(closed, "stopped", [claim(2)])
    preview = closed.deliver(None, [claim(3)], dry_run=True)
    assert (titles(hook), waiting(preview)) == ([], [])

    later = closed.deliver(None, [claim(4, timestamp="2024-04-02T00:00:00")])

    assert (later["revision"], titles(hook), waiting(later)) == (4, [MOVED], [3])
    announcements.mark_announced(closed.settings, 3, "prefect")
    announcements.add_channel(closed.settings, "stopped", "prefect")  # as a retry does
    assert waiting(later) == []


def test_an_alert_that_a_webhook_missed_is_sent_by_the_next_run_and_not_after_a_rebuild(closed, hook, new_settings):
    hook.dead = True
    closed.deliver(None, [claim(2)])
    hook.dead = False
    for _ in range(2):
        closed.deliver(None, [claim(2)])
    assert titles(hook) == [MOVED]

    rebuilt = new_settings(retained_url=closed.settings.retained_store().url(""), notify_urls=hook.url)
    audit.rebuild(rebuilt)

    assert Ledger(rebuilt, closed.folder / "again").deliver(None, [claim(2)])["revision"] == 3
    assert titles(hook) == [MOVED]
