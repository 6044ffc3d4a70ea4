"""A purge destroys partners' bytes and keeps the books. Files that were never published go by themselves."""

import bz2
import gzip
import io
import json
import shutil
import zipfile
from unittest import mock

import boto3
import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError

from hippo import audit, pipeline
from hippo.db.connection import transaction
from hippo.errors import ConfigError, FilesQuarantined, IntegrityError, PublicationHeld, SourceError, TransientError
from hippo.feeds.draft import draft_feed
from hippo.sources import retained
from hippo.sources.search import holds
from tests.support.faults import private_home
from tests.support.histories import sha256
from tests.support.ledger import PHARMACIES, Ledger, claim, uuid, write
from tests.support.partner import FIELDS, Partner, extract
from tests.support.reading import parquet, with_xml, workbook, zipped

MARKER = "Zq7Wexford"


def table(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


FORMS = {
    "a.csv": table,
    "b.csv.gz": lambda rows: gzip.compress(table(rows)),
    "c.csv.bz2": lambda rows: bz2.compress(table(rows)),
    "d.zip": lambda rows: zipped({"inner.csv": table(rows)}),
    "e.txt": lambda rows: table(rows).decode().encode("utf-16"),
    "f.xlsx": lambda rows: workbook(A=rows),
    "g.parquet": lambda rows: parquet({name: [str(row[n]) for row in rows[1:]] for n, name in enumerate(rows[0])}),
    "h.json": lambda rows: json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]).encode(),
}


def is_held(settings, content):
    content = content.encode() if isinstance(content, str) else content
    return sha256(content) in retained.hashes(settings.retained_store())


def opened(content):
    """Its bytes, and whatever they unpack to."""
    yield content
    if content.startswith(b"PAR1"):
        yield repr(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
    elif content.startswith(b"PK\x03\x04"):
        package = zipfile.ZipFile(io.BytesIO(content))
        yield from map(package.read, package.namelist())
    elif content.startswith((b"\x1f\x8b\x08", b"BZh9")):
        yield (bz2 if content.startswith(b"BZh") else gzip).decompress(content)


def marked_files(home):
    spellings = [MARKER.encode(), MARKER.encode("utf-16-le")]
    files = (path for path in home.rglob("*") if path.is_file())
    return [path for path in files if any(it in part for part in opened(path.read_bytes()) for it in spellings)]


@pytest.mark.slow
def test_a_marker_is_nowhere_in_the_home_afterwards_and_the_books_stand(tmp_path, new_settings):
    def rows(first):
        records = [claim(first) | {"member": MARKER}, claim(first + 1, ndc=MARKER) | {"member": ""}]
        return [list(records[0]), *(list(record.values()) for record in records)]

    files = {name: form(rows(10 * number)) for number, (name, form) in enumerate(FORMS.items(), start=1)}
    refused = {f"misdelivered-{name}": form([["name", "ssn"], [MARKER, "1"]]) for name, form in FORMS.items()}
    with private_home() as settings:
        ledger = Ledger(settings, tmp_path / "input")
        with pytest.raises(FilesQuarantined):
            ledger.deliver(PHARMACIES, files | refused, quarantine=True, export=True)
        with pytest.raises(PublicationHeld):
            ledger.deliver(claims=[claim(500 + number, price=MARKER) for number in range(300)])
        ledger.rows("ANALYZE evidence.invalid_records", role="owner")
        assert len(marked_files(settings.home)) > len(files)
        exported = ledger.exported(1)

        result = audit.purge(settings, "a patient asked", containing=MARKER.lower())

        assert [file["published"] for file in result["files"]] == [True] * len(files) + [False]
        assert list((settings.home / "lake").rglob("claims-*.parquet"))
        assert marked_files(settings.home) == []
        assert audit.verify(settings)["problems"] == []
        assert audit.explain(settings, uuid(10))["status"] == "active"
        restored = new_settings(retained_url=str(settings.home / "retained"))
        audit.rebuild(restored)
        assert audit.revisions(restored) == audit.revisions(settings)
        audit.metrics(restored, 1)
        assert Ledger(restored, None).exported(1) == exported


@pytest.mark.parametrize(
    ("value", "content"),
    [
        *((MARKER, form([["name"], [f"Mr {MARKER.upper()}"]])) for form in FORMS.values()),
        ("Núñez", json.dumps(["NÚÑEZ"]).encode()),
        ("Núñez", "1,Núñez\n".encode("cp1252")),
        ("O'Neil & Co", workbook(A=[["O'Neil & Co"]])),
        ("880012", workbook(A=[[880012]])),
        ("880012", parquet({"member": [{"ids": [880012]}]})),
        (MARKER, zipped({"a.csv": b"1\n", "README.txt": MARKER.encode()})),
        (MARKER, with_xml(workbook(A=[["x"]]), b"<sheetData>", b"<r><t>Zq7</t></r><r><t>Wexford</t></r><sheetData>")),
    ],
    ids=lambda _: "",
)
def test_a_value_is_found_however_the_file_writes_it(value, content):
    assert holds(io.BufferedReader(io.BytesIO(content)), "file", value)
    assert not holds(io.BufferedReader(io.BytesIO(content)), "file", "Ashworth")


def test_the_command_lists_and_asks_first_and_the_bytes_stay_gone(ledger, settings, hippo):
    content = json.dumps([claim(1), claim(2, price=MARKER), claim(2)])
    ledger.deliver(PHARMACIES, content, into="drop")
    audit.resolve(settings, uuid(2), 2, "confirmed")
    command = ["purge", "--file", "claims.json", "--reason", "past its time"]

    assert "claims/claims.json" in hippo(*command, "--dry-run").stdout
    with mock.patch("sys.stdin", io.StringIO(MARKER)):
        assert "Nothing was purged" in hippo("purge", "--containing", "--reason=asked", expect=2).stderr
    assert is_held(settings, content)
    with mock.patch("sys.stdin", io.StringIO("y\n")):
        assert hippo(*command, "--json").json["revision"] == 3
    assert not hippo(*command, "--yes", "--json").json["new_revision"]

    (entry,) = ledger.rows("SELECT entry::json -> 'change' FROM revisions WHERE revision = 3")[0]
    assert (entry["reason"], entry["purged"][0]["sha256"]) == ("past its time", sha256(content.encode()))
    again = ledger.deliver(claims={"renamed.json": content, "new.json": [claim(2, price=MARKER)]}, into="drop")
    assert (again["non_reversed_value"], again["conflicted_ids"]) == ("20.000000", 0)  # that variant was seen
    assert not is_held(settings, content)
    assert MARKER not in hippo("explain", uuid(1)).stdout
    assert audit.verify(settings)["problems"] == []
    audit.withdraw(settings, "claims.json", "in error")
    assert audit.withdraw(settings, "claims.json", "it was right", undo=True)["non_reversed_value"] == 20


@pytest.mark.parametrize("purged", [["1.csv"], ["2.csv"], ["1.csv", "2.csv"]])
@pytest.mark.slow
def test_a_row_that_two_definitions_read_is_still_one_row(ledger, settings, purged):
    acme, rows = Partner(ledger), ["T1 P 10 copay=1", "T2 P 20 copay=2 ndc=2323401"]
    acme.send("1.csv", *rows)
    acme.define(fields=FIELDS.replace("NDC", "{column: NDC, pad: true}").replace("PAID", "{sum: [PAID, COPAY]}"))
    assert acme.net("2.csv", *rows, "T3 P 1 copay=0") == 34
    for name in purged:
        audit.purge(settings, "past its time", file=name)
    assert audit.verify(settings)["problems"] == []


@pytest.mark.slow
def test_a_feeds_files_go_on_schedule_and_a_reread_names_them(ledger, settings):
    acme = Partner(ledger, "keep_files_for: 7 years\n")
    acme.send("old.csv", "T1 P 10")
    acme.send("new.csv", "T2 P 20")
    ledger.rows("UPDATE runs SET started_at = now() - interval '7 years 1 hour' WHERE id = 1")
    ledger.rows("UPDATE runs SET started_at = now() - interval '7 years -1 hour' WHERE id = 2")

    acme.send(dry_run=True)
    assert is_held(settings, extract("T1 P 10"))
    assert acme.net() == 30
    assert [is_held(settings, it) for it in (extract("T1 P 10"), extract("T2 P 20"), PHARMACIES)] == [False, True, True]

    acme.define("keep: {plan: PLAN}\n")
    result = acme.send(reread=True)
    assert result["non_reversed_value"] == "30.000000"
    assert any("can't be read again" in note and "old.csv" in note for note in result["notes"])
    assert [file["path"][-7:] for file in audit.purge(settings, "the contract ended", feed="acme")["files"]] == [
        "new.csv"
    ]
    assert audit.verify(settings)["problems"] == []


def test_a_refused_file_goes_with_its_run_and_a_held_one_after_30_days(ledger, settings):
    refused, held = f"name,ssn\n{MARKER},1\n", json.dumps([claim(1), *(claim(n, price=MARKER) for n in range(2, 40))])
    ledger.deliver(PHARMACIES)
    request = ledger.request(claims={"members.csv": refused, "held.json": held})
    pipeline.freeze_manifest(settings, "first", request)
    for _ in range(2):  # an orchestrator's retry meets the same refusal
        pipeline.stage_source(settings, "first", "claims")
        with pytest.raises(SourceError, match="has no header row"):
            pipeline.reconcile_validate_publish(settings, "first")
        assert (is_held(settings, refused), is_held(settings, held)) == (False, True)

    for days, is_kept in ((29, True), (31, False)):
        ledger.rows(f"UPDATE runs SET started_at = now() - interval '{days} days'")
        ledger.deliver(PHARMACIES)
        assert is_held(settings, held) == bool(ledger.rows("TABLE invalid_records")) == is_kept
    assert is_held(settings, PHARMACIES)
    assert ledger.deliver(claims=held, accept_anomalies=True)["in_scope_claims"] == 1


def test_after_a_rebuild_unpublished_files_still_expire_unless_a_run_finds_them(ledger, settings, new_settings):
    lookalike = json.dumps({"contract": {"member": MARKER}} | claim(1), separators=(",", ":"))
    wanted = json.dumps([claim(2)])
    ledger.deliver(PHARMACIES)
    ledger.deliver(claims={"a.json": lookalike, "b.json": wanted}, dry_run=True)
    rebuilt = Ledger(new_settings(retained_url=str(settings.home / "retained")), ledger.folder)
    assert "never published: 2." in audit.rebuild(rebuilt.settings)["notes"][0]

    for days, is_kept in ((29, True), (31, False)):
        rebuilt.rows(f"UPDATE orphaned_files SET found_at = now() - interval '{days} days'", role="owner")
        rebuilt.deliver(claims=wanted, into="again", dry_run=True)
        assert [is_held(settings, it) for it in (lookalike, wanted, PHARMACIES)] == [is_kept, True, True]


def test_the_files_of_a_run_that_stopped_before_recording_them_expire(ledger, settings):
    with mock.patch("hippo.ledger.readings.register", side_effect=MemoryError), pytest.raises(TransientError):
        ledger.deliver(claims=(content := json.dumps([claim(1)])))
    ledger.deliver(PHARMACIES)
    assert is_held(settings, content)
    ledger.rows("UPDATE orphaned_files SET found_at = now() - interval '31 days'", role="owner")
    ledger.deliver(PHARMACIES)
    assert (is_held(settings, content), is_held(settings, PHARMACIES)) == (False, True)


def test_a_purge_says_when_an_open_transaction_keeps_rejected_records_on_disk(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, price=MARKER)])
    with transaction(settings, "reader", snapshot=True):
        (note,) = audit.purge(settings, "asked", file="claims.json")["notes"]
    assert "may still hold" in note
    assert audit.purge(settings, "asked", file="claims.json")["notes"] == []


def test_a_file_stays_for_a_run_that_has_yet_to_read_it(ledger, settings):
    content = json.dumps([claim(1)])
    ledger.deliver(PHARMACIES)
    pipeline.freeze_manifest(settings, "right", ledger.request(claims=content))
    with pytest.raises(SourceError):
        ledger.deliver(reverts=content)
    pipeline.stage_source(settings, "right", "claims")
    assert pipeline.reconcile_validate_publish(settings, "right") == 2


@pytest.mark.slow
def test_a_purged_file_that_was_never_published_is_skipped_until_its_withdrawal_is_undone(ledger, settings):
    content = json.dumps([claim(1)])
    ledger.deliver(PHARMACIES)
    ledger.deliver(claims=content, into="drop", dry_run=True)
    assert audit.purge(settings, "not ours", file="claims.json")["new_revision"]
    assert ledger.deliver(claims=content, into="drop")["in_scope_claims"] == 0
    assert not is_held(settings, content)

    audit.withdraw(settings, "claims.json", "it is ours", undo=True)
    assert ledger.deliver(claims=content, into="drop")["in_scope_claims"] == 1
    assert is_held(settings, content)


def test_an_empty_database_purges_nothing_of_the_ledger_that_it_lost(ledger, settings, new_settings):
    ledger.deliver(PHARMACIES, content := json.dumps([claim(1)]))
    with pytest.raises(IntegrityError):
        audit.purge(new_settings(retained_url=str(settings.home / "retained")), "asked", containing=uuid(1))
    assert is_held(settings, content)


def test_lost_remains_are_noticed(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)])
    audit.purge(settings, "past its time", file="claims.json")
    shutil.rmtree(settings.home / "retained/files/purged")
    assert "is missing" in audit.verify(settings)["problems"][0]


@pytest.mark.slow
def test_every_version_in_a_bucket_goes_or_the_purge_says_so(new_settings, s3_url, tmp_path):
    client, bucket, content = boto3.client("s3"), s3_url.removeprefix("s3://"), json.dumps([claim(1)])
    client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    Ledger(settings := new_settings(retained_url=s3_url), tmp_path).deliver(PHARMACIES, content)
    client.put_object(Bucket=bucket, Key=(key := retained.key(sha256(content.encode()))), Body=content)
    call = type(client)._make_api_call

    def forbid(self, operation, arguments):
        if "VersionId" in arguments:
            raise ClientError({"Error": {"Code": "AccessDenied"}, "ResponseMetadata": {"HTTPStatusCode": 403}}, "")
        return call(self, operation, arguments)

    with mock.patch("botocore.client.BaseClient._make_api_call", forbid), pytest.raises(ConfigError, match="every ver"):
        audit.purge(settings, "past its time", file="claims.json")
    audit.purge(settings, "past its time", file="claims.json")

    assert not {"Versions", "DeleteMarkers"} & client.list_object_versions(Bucket=bucket, Prefix=key).keys()
    assert audit.verify(settings)["problems"] == []


def test_a_pseudonym_groups_a_members_claims_and_shows_no_id(ledger, settings, hippo, new_settings, tmp_path):
    keep = "keep: {member: {column: PLAN, pseudonym: true}}\n"
    rows = [
        f"T1 P 1 plan={MARKER}",
        f"T2 P 2 plan={MARKER}",
        "T3 P 4 plan=0071",
        "T4 P 8 plan=",
        f"T5 P x plan={MARKER}",
    ]
    Partner(ledger, keep).send("1.csv", *rows, f"T6 P 1 plan={MARKER}\0")
    with mock.patch("sys.stdin", io.StringIO(f"{MARKER}\n")):
        found = hippo("pseudonym").stdout.strip()

    query = "SELECT attributes ->> 'member', sum(price) FROM analytics.claims GROUP BY 1"
    assert dict(ledger.rows(query, role="reader")) == {found: 3, audit.pseudonym(settings, "71"): 4, None: 8}
    assert MARKER not in repr(ledger.rows("TABLE occurrences"))
    Partner(other := Ledger(new_settings(), tmp_path / "other"), keep).send("1.csv", rows[0])
    assert found not in dict(other.rows(query))


def test_a_draft_suggests_a_pseudonym_for_a_personal_column(tmp_path):
    path = write(tmp_path / "acme/1.csv", extract("T1 P 1").replace("PLAN", "MEMBER_ID"))
    assert "# keep: {member: {column: MEMBER_ID, pseudonym: true}}" in draft_feed(path)
