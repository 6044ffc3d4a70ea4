"""Partners' feeds, from their YAML to the ledger."""

import csv
import shutil
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hippo import audit
from hippo.errors import ConfigError, PublicationHeld, SourceError
from hippo.pipeline import run_direct
from hippo.report import write_report
from hippo.request import RunRequest
from hippo.storage import open_store
from tests.support.drafts import choose
from tests.support.ledger import NDC, NPI, PHARMACIES, Ledger, claim, write

FEED = """\
name: acme
files: ../incoming
id: [TXN]
fields: {npi: NPI, ndc: NDC, price: PAID, quantity: QTY, timestamp: DOS}
status: {column: STATUS, paid: [P], reversal: [R], ignore: [J]}
reversals: {match: [NPI, RX], order: AT}
"""
MARKER = "Zebediah"


def extract(*rows):
    """Each row is its ID, status, prescription, price and hour."""
    lines = [f"TXN|STATUS|RX|PAID|COPAY|AT|NPI|NDC|QTY|DOS|{MARKER}_NAME"]
    for txn, status, rx, price, hour in rows:
        lines.append(f"{txn}|{status}|{rx}|{price}|1|2024-03-02 {hour:02d}:00|{NPI}|{NDC}|2|2024-03-01|{MARKER}")
    return "\n".join(lines) + "\n"


MONDAY = extract(("T1", "P", 7, 10, 1), ("T2", "P", 8, 100, 1), ("T3", "J", 9, 0, 1))
TUESDAY = extract(("T4", "R", 7, -10, 2), ("T5", "P", 7, 9, 3), ("T6", "?", 9, 5, 3))


@pytest.fixture
def feed(ledger):
    """Writes files and the YAML, and runs the feed."""

    def run(files=(), definition=FEED, **options):
        for name, content in dict(files).items():
            write(ledger.folder / "incoming" / name, content)
        path = write(ledger.folder / "feeds/acme.yaml", definition)
        return ledger.deliver(PHARMACIES, into="lists", feeds=[str(path)], **options)

    return run


def test_a_feed_publishes_and_rebuilds_without_its_yaml(feed, ledger, settings, new_settings):
    assert feed({"b.txt": TUESDAY, "acme.yml": "not data"})["non_reversed_value"] == "9.000000"
    result = feed({"a": MONDAY}, FEED + "keep: {copay: COPAY}", export=True)
    assert (result["in_scope_claims"], result["reversed_claims"], result["non_reversed_value"]) == (3, 1, "109.000000")
    assert ledger.rows("SELECT feed, attributes, reversed_at::text FROM analytics.claims WHERE reversed") == [
        ("acme", {"copay": "1"}, "2024-03-02 02:00:00+00")
    ]
    assert ledger.rows("SELECT line, partner_id, reason FROM quality.record_issues") == [(4, "T6", "unknown_status")]

    shutil.rmtree(ledger.folder)
    restored = new_settings(retained_url=str(settings.home / "retained"))
    assert audit.rebuild(restored)["non_reversed_value"] == 109
    assert audit.metrics(restored)["fingerprint"] == audit.metrics(settings)["fingerprint"]
    assert audit.verify(restored)["ok"]


@pytest.mark.slow
def test_claims_with_many_long_kept_columns_are_published_and_exported(feed, ledger):
    """Together they are more than the memory that narrow rows are sorted in."""
    lines = extract(*((f"T{n}", "P", n, 1, 1) for n in range(20_000))).replace(f"|{MARKER}\n", f"|{'x' * 480}\n")
    kept = ", ".join(f"note_{n}: {MARKER}_NAME" for n in range(16))

    result = feed({"a.txt": lines}, f"{FEED}keep: {{{kept}}}", export=True, parquet=True)

    assert result["non_reversed_value"] == "20000.000000"
    assert pq.read_metadata(pa.BufferReader(ledger.exported(1)["claims.parquet"])).num_rows == 20_000


def test_a_homes_name_changes_no_figure(new_settings, tmp_path):
    home = tmp_path / "id=1" / "npi=2" / "mention=record" / "match_key=3 [a]"
    ledger = Ledger(new_settings(home=home), tmp_path / "input")
    path = write(ledger.folder / "feeds/acme.yaml", FEED)
    for name, rows in {"b.txt": TUESDAY, "a.txt": MONDAY}.items():
        write(ledger.folder / "incoming" / name, rows)
        result = ledger.deliver(PHARMACIES, into="lists", feeds=[str(path)])
    assert (result["in_scope_claims"], result["reversed_claims"], result["non_reversed_value"]) == (3, 1, "109.000000")


def test_files_stay_under_their_definition_until_they_are_read_again(feed, ledger, settings):
    feed({"a.txt": MONDAY, "b.txt": TUESDAY})
    assert feed(definition=f"# A comment\n{FEED}expect_every: 2 days")["notes"] == []
    delivered = audit.feed_status(settings, "acme")["last_delivery_at"]
    with_copay = FEED.replace("price: PAID", "price: {sum: [PAID, COPAY]}")
    unchanged = feed(definition=with_copay)
    assert (unchanged["new_revision"], "of it: 2. To apply the change" in unchanged["notes"][0]) == (False, True)

    (ledger.folder / "incoming/a.txt").unlink()
    reread = feed(definition=with_copay, reread=True)
    assert (reread["revision"], reread["non_reversed_value"], reread["notes"]) == (2, "111.000000", [])
    assert audit.feed_status(settings, "acme")["last_delivery_at"] == delivered
    assert not feed(definition=with_copay, reread=True)["new_revision"]
    assert feed(reread=True)["non_reversed_value"] == "109.000000"
    assert audit.feed_status(settings, "acme", revision=2)["non_reversed_value"] == 111
    assert audit.verify(settings)["ok"]


def test_reading_again_meets_the_usual_holds(feed):
    feed({"a.txt": extract(*((f"T{number}", "P", number, 1, 1) for number in range(20)))})
    with pytest.raises(PublicationHeld, match="20 are invalid"):
        feed(definition=FEED.replace("paid: [P]", "paid: [X]"), reread=True)
    with pytest.raises(SourceError, match=r"a\.txt has no column COST"):
        feed(definition=FEED.replace("PAID", "COST"), reread=True)


def test_a_renamed_feed_is_held_since_it_would_count_twice(feed):
    feed({"a.txt": MONDAY})
    with pytest.raises(PublicationHeld, match="Under the feed apex, 1 files that count under acme would count twice"):
        feed(definition=FEED.replace("acme", "apex"))
    with pytest.raises(PublicationHeld, match="would count twice"):
        feed({"../moved/b.txt": MONDAY}, FEED.replace("acme", "apex").replace("incoming", "moved"))


def test_two_feeds_with_the_same_ids_stand_beside_the_default_feed(ledger, settings, hippo):
    paths = []
    for name in ("acme", "apex"):
        write(ledger.folder / name / "incoming/a.txt", MONDAY + TUESDAY * (name == "acme"))
        paths.append(str(write(ledger.folder / name / "feeds/feed.yaml", FEED.replace("acme", name))))
    result = ledger.deliver(PHARMACIES, [claim(1)], feeds=paths)

    assert (result["in_scope_claims"], result["conflicted_ids"]) == (6, 0)
    values = {row["feed"]: row["non_reversed_value"] for row in hippo("feeds", "--json").json["feeds"]}
    assert values == {"acme": "109.000000", "apex": "110.000000", "default": "10.000000"}
    assert hippo("metrics", "--feed", "apex", "--json").json["in_scope_claims"] == 2
    assert hippo("explain", "--feed", "acme", "T1", "--json").json["status"] == "reversed"
    found = [
        audit.explain_in_feed(settings, name, [txn]) for name, txn in (("apex", "T1"), ("acme", "T4"), ("apex", "T4"))
    ]
    assert [(it["kind"], it["status"]) for it in found] == [
        ("claims", "active"),
        ("reverts", "active"),
        (None, "unknown"),
    ]
    with pytest.raises(ConfigError, match=r"no feed acne\. Its feeds: acme, apex, default"):
        audit.explain_in_feed(settings, "acne", ["T1"])


def test_a_matched_reversal_names_the_claim_that_it_cancels(feed, settings, hippo):
    def explained(txn):
        return audit.explain_in_feed(settings, "acme", [txn])

    feed({"b.txt": TUESDAY})
    assert explained("T4")["cancels"] is None

    feed({"a.txt": MONDAY})
    assert explained("T4")["cancels"] == {"id": explained("T1")["id"], "partner_id": "T1"}
    assert [row["revision"] for row in explained("T4")["history"]] == [1, 2]
    assert f"cancels claim {explained('T1')['id']} (partner's ID T1)" in hippo("explain", "--feed", "acme", "T4").stdout


def test_an_overdue_feed_is_told_of_by_any_run_until_it_delivers(feed, ledger, settings):
    hourly = FEED + "expect_every: 1 hour"
    assert feed({"a.txt": MONDAY}, hourly)["alerts"] == []
    with psycopg.connect(settings.migration_url.get_secret_value()) as db:
        db.execute("UPDATE ledger.revisions SET published_at = published_at - interval '61 minutes'")

    late, later = ledger.deliver(claims=[claim(1)]), feed(definition=hourly)
    assert [(alert["kind"], alert["title"]) for alert in late["alerts"]] == [("feed.overdue", "Feed acme is overdue")]
    assert (later["alerts"], "acme is overdue" in later["notes"][0]) == (late["alerts"], True)
    assert [row["overdue"] for row in audit.feeds(settings)["feeds"]] == [True, False]
    assert feed({"b.txt": TUESDAY}, hourly)["alerts"] == []


def test_a_rebuild_knows_when_each_feed_is_due(feed, ledger, settings, new_settings):
    feed({"a.txt": MONDAY}, FEED + "expect_every: 1 hour")
    (ledger.folder / "empty").mkdir()
    silent = FEED.replace("acme", "apex").replace("incoming", "empty") + "expect_every: 13 months"
    assert not any(feed(definition=text)["new_revision"] for text in (FEED + "expect_every: 2 days", silent))
    feed(definition=FEED, dry_run=True)

    audit.rebuild(restored := new_settings(retained_url=str(settings.home / "retained")))
    assert audit.feeds(restored) == audit.feeds(settings)
    assert [row["expect_every_hours"] for row in audit.feeds(restored)["feeds"]] == [48, 13 * 31 * 24]


def test_an_unmapped_column_stays_in_the_retained_bytes(feed, ledger, settings, hippo):
    with pytest.raises(SourceError) as refusal:
        feed({"a.txt": MONDAY + f"T9|{MARKER}\n"})
    result = feed({"a.txt": MONDAY, "b.txt": TUESDAY + MONDAY.replace("100", "101")}, export=True, parquet=True)
    write_report(settings, None)
    shown = [refusal.value, result, audit.conflicts(settings), audit.explain_in_feed(settings, "acme", ["T6"])]
    with psycopg.connect(settings.migration_url.get_secret_value()) as db:
        tables = db.execute("SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE tableowner = user")
        shown += [db.execute(f"SELECT rows::text FROM {table} AS rows").fetchall() for (table,) in tables.fetchall()]

    assert result["conflicted_ids"] == 1 and "T6" in str(shown[4:])
    assert MARKER.lower() not in str(shown).lower()
    files = [path for path in settings.home.rglob("*") if path.is_file()]
    marked = [path for path in files if MARKER.lower().encode() in path.read_bytes().lower()]
    assert (
        len(files) > 10 and [path.parent.relative_to(settings.home) for path in marked] == [Path("retained/files")] * 2
    )
    for view in ("claims", "feeds"):
        assert "T1" not in str(ledger.rows(f"SELECT * FROM analytics.{view}", role="reader"))


@pytest.mark.parametrize(
    ("given", "files", "problem"),
    [
        ("../outside/acme.yaml", ".", "outside the input root"),
        ("feeds/acme.yaml", "../../outside", "acme.yaml: files: .* outside the input root"),
        ("feeds/acme.yaml", "/etc", "outside the input root"),
        ("feeds/acme.yaml", "s3://bucket/x", "outside the input root"),
        ("feeds/acme.yaml", "../link", "symlink"),
        ("link/acme.yaml", ".", "symlink"),
        ("feeds/acme.yaml", "absent", "Correct `files` of the feed acme"),
        ("feeds/absent.yaml", ".", "doesn't exist"),
        ("feeds", ".", "is not a feed file"),
    ],
)
def test_a_feed_and_its_files_stay_inside_the_input_root(new_settings, tmp_path, given, files, problem):
    for folder in ("in/feeds", "outside"):
        write(tmp_path / folder / "acme.yaml", FEED.replace("../incoming", files))
    (tmp_path / "in/link").symlink_to(tmp_path / "outside")
    with pytest.raises((ConfigError, SourceError), match=problem):
        run_direct(new_settings(input_dir=str(tmp_path / "in")), RunRequest.from_form({"feeds": [given]}))


@pytest.mark.slow
def test_control_files_are_retained_and_a_pattern_counts_what_it_leaves_out(feed, ledger, settings, new_settings):
    totalled = FEED.replace("../incoming", "../incoming/*.txt")
    totalled += 'trailer: {file: "{stem}.ctl", count_field: 1, amount_field: 2}\n'
    files = {"a.txt": MONDAY, "a.ctl": "3|110.00\n", "b.txt": TUESDAY, "c.ctl": "", "invoice.pdf": "%PDF"}
    with pytest.raises(SourceError, match=r"b\.txt has no control file b\.ctl"):
        feed(files, totalled)
    with pytest.raises(SourceError, match=r"b\.ctl: the trailer's total is 14\.00, but"):
        feed({"b.ctl": "3|14"}, totalled)
    assert feed({"b.ctl": "3|4"}, totalled)["non_reversed_value"] == "109.000000"
    ((notes,),) = ledger.rows("SELECT freeze_notes FROM runs ORDER BY id DESC LIMIT 1")
    assert notes[0].endswith("left out: 1.") and notes[1].endswith("c.ctl.")

    for name in ("a.txt", "a.ctl"):
        (ledger.folder / "incoming" / name).unlink()
    assert feed({}, totalled + "keep: {copay: COPAY}", reread=True)["non_reversed_value"] == "109.000000"
    shutil.rmtree(ledger.folder)
    assert audit.verify(settings)["ok"]
    assert audit.rebuild(new_settings(retained_url=str(settings.home / "retained")))["non_reversed_value"] == 109


def test_a_feed_on_s3(new_settings, s3_url):
    bucket = open_store(s3_url)
    files = {"feeds/acme.yaml": FEED, "incoming/a": MONDAY, "incoming/b": TUESDAY, "pharmacies/a.csv": PHARMACIES}
    files["feeds/acme.yaml"] = FEED.replace("incoming", "incoming/?") + 'trailer: {file: "{name}.ok", count_field: 1}'
    files |= {"incoming/a.ok": "3", "incoming/b.ok": "3", "incoming/invoice.pdf": "%PDF"}
    files |= {"feeds/out.yaml": FEED.replace("../", "../../"), "feeds/copy.yaml": FEED}
    for key, content in files.items():
        bucket.write(f"in/{key}", content.encode())
    settings = new_settings(input_dir=f"{s3_url}/in", retained_url=f"{s3_url}/kept", output_url=f"{s3_url}/out")

    result = run_direct(settings, RunRequest(feeds=["feeds/acme.yaml"], pharmacy_dirs=["pharmacies"]))
    assert result.figures["non_reversed_value"] == "109.000000"
    for feeds, problem in (
        (["out"], "outside the input root"),
        (["absent"], "doesn't exist"),
        (["acme", "copy"], "both define"),
    ):
        with pytest.raises(ConfigError, match=problem):
            run_direct(settings, RunRequest(feeds=[f"feeds/{name}.yaml" for name in feeds]))


def test_the_synthetic_partner_goes_from_a_draft_to_the_figures_of_its_rows(hippo, tmp_path):
    hippo("feed", "sample", "demo", cwd=tmp_path)
    hippo("feed", "init", "demo/acme/acme_20250120.txt", "--output", "demo/acme.yaml", cwd=tmp_path)
    run = ("run", "--direct", "--json", "--feed", "demo/acme.yaml", "--pharmacy-dir", "demo/pharmacies")
    assert "line 11: fields.ndc.pad: replace TODO" in hippo(*run, cwd=tmp_path, expect=2).json["error"]["message"]
    draft = tmp_path / "demo/acme.yaml"
    draft.write_text(choose(draft.read_text().replace("pad: TODO", "pad: true"), "price"))
    result = hippo(*run, cwd=tmp_path).json

    listed, net = (tmp_path / "demo/pharmacies/pharmacies.csv").read_text(), defaultdict(Decimal)
    for path in (tmp_path / "demo/acme").iterdir():
        for row in csv.DictReader(path.read_text().splitlines()[1:-1], delimiter="|"):
            net[row["PHARMACY_NPI"] in listed, row["STATUS"]] += Decimal(row["PLAN_PAID"]) + Decimal(
                row["PATIENT_PAID"]
            )
    assert Decimal(result["non_reversed_value"]) == net[True, "P"] + net[True, "R"] == Decimal("82648.29")
    assert (result["in_scope_claims"], result["reversed_claims"], result["invalid_records"]) == (647, 51, 0)
    # It is known to be synthetic, so it isn't mixed with real files.
    hippo("run", "--direct", "--claim-dir", write(tmp_path / "real/a.json", [claim(1)]), expect=3)
