import json

import pytest

from hippo.alerts import Alert
from hippo.errors import PublicationHeld, TransientError
from hippo.notify import CLAIMS_RUN, Notifier
from hippo.settings import Settings
from tests.support.ledger import PHARMACIES, Ledger, claim, write
from tests.support.stack import free_port
from tests.support.webhook import webhook

OVERDUE = Alert(kind="feed.overdue", title="Feed acme is overdue", matter="acme since Monday")


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def titles(hook):
    return [message["title"] for message in hook.messages]


def test_a_hold_is_one_message_without_record_content_and_a_sound_run_is_none(new_settings, hook, tmp_path):
    ledger = Ledger(new_settings(notify_urls=hook.url, ledger_name="prod"), tmp_path / "input")
    ledger.deliver(PHARMACIES, [claim(1)])
    with pytest.raises(PublicationHeld):
        ledger.deliver(claims={"<!channel>.json": [claim(n, price="PRIVATE") for n in range(2, 300)]})

    assert titles(hook) == ["Hippo: Claims run held"]
    text = hook.messages[0]["message"]
    assert "298" in text
    assert "Ledger: prod" in text
    assert "!channel>.json" in text
    assert "<" not in text
    assert "PRIVATE" not in json.dumps(hook.messages)


def test_a_dead_or_mistyped_url_fails_nothing_and_is_never_printed(hippo, hook, tmp_path):
    write(tmp_path / "claims/a.json", "[{")
    urls = f"json://127.0.0.1:{free_port()}/TOKEN nonsense://TOKEN, {hook.url}"

    failed = hippo("run", "--direct", "--claim-dir", tmp_path / "claims", env={"HIPPO_NOTIFY_URLS": urls}, expect=3)

    assert titles(hook) == ["Hippo: Claims run failed"]
    assert [line[:11] for line in failed.stderr.splitlines()[:2]] == ["Note: URL 1", "Note: URL 2"]
    assert "TOKEN" not in failed.stderr


def test_no_log_holds_a_webhooks_token(hook, tmp_path, caplog):
    caplog.set_level("DEBUG")
    urls = f"{hook.url.rstrip('/')}/TOKEN json://127.0.0.1:{free_port()}/TOKEN"
    Notifier(Settings(home=tmp_path, notify_urls=urls), CLAIMS_RUN).send([OVERDUE])

    assert titles(hook) == ["Hippo: Feed acme is overdue"]
    assert "TOKEN" not in caplog.text


def test_a_long_failure_fits_a_pager_and_keeps_its_link(hook, tmp_path):
    notifier = Notifier(Settings(home=tmp_path, notify_urls=hook.url), CLAIMS_RUN, link="https://example.com/runs/7")
    notifier.send_failure(TransientError("A file is cut off. " * 500))

    (sent,) = hook.messages
    assert len(f"{sent['title']}\r\n{sent['message']}") <= 1024
    assert sent["message"].endswith("https://example.com/runs/7")


def test_workers_that_share_only_the_output_send_a_failure_once(hook, tmp_path):
    for worker in ("first", "second"):
        settings = Settings(home=tmp_path / worker, output_url=str(tmp_path), notify_urls=hook.url, ledger_name="prod")
        Notifier(settings, CLAIMS_RUN, "one run").send_failure(TransientError(f"On the {worker} worker."))

    assert titles(hook) == ["Hippo: Claims run failed"]


def test_an_alert_with_a_key_is_sent_once_and_others_once_for_each_run(hook, tmp_path):
    output = write(tmp_path / "output", "a file where the folder should be")
    settings = Settings(home=tmp_path / "home", output_url=str(output), notify_urls=hook.url)
    moved = Alert(kind="month.moved", title="January moved")

    for run in ("first", "first", "second"):
        Notifier(settings, CLAIMS_RUN, run).send([OVERDUE, moved])

    assert titles(hook) == ["Hippo: Feed acme is overdue", "Hippo: January moved", "Hippo: January moved"]


def test_a_bug_is_told_by_its_type_alone(hook, tmp_path):
    with pytest.raises(ValueError, match="PRIVATE"):
        Notifier(Settings(home=tmp_path, notify_urls=hook.url), CLAIMS_RUN).watch(lambda: int("PRIVATE"))

    assert "Unexpected ValueError" in hook.messages[0]["message"]
    assert "PRIVATE" not in hook.messages[0]["message"]


@pytest.mark.parametrize(("strict", "code"), [([], 0), (["--strict"], 3)])
def test_a_flagged_checkpoint_is_one_message(hippo, hook, tmp_path, strict, code):
    from qa.request import DEMO_SCHEMA
    from qa.synthetic import FAULTS, write_table

    write_table(tmp_path, "int_combined", "2026_01", faults=FAULTS)
    options = ["--checkpoint=int_combined", "--version=v1", f"--schema-name={DEMO_SCHEMA}", f"--parquet-dir={tmp_path}"]

    result = hippo(
        "qa", "run", "--direct", "--json", *options, *strict, env={"HIPPO_NOTIFY_URLS": hook.url}, expect=code
    )

    assert titles(hook) == ["Hippo: QA of int_combined flagged"]
    assert result.json["flags"][0]["code"] in hook.messages[0]["message"]
    assert result.json["report_path"] in hook.messages[0]["message"]
