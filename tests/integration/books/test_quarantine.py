"""Runs that meet malformed and held files: plain, in quarantine, and as a dry run."""

import json

import pytest

from hippo import audit, pipeline
from hippo.errors import ConfigError, FilesQuarantined, PublicationHeld, SourceError
from hippo.jsonable import jsonable
from tests.support.deliveries import csvs
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, Ledger, claim, revert, uuid, write
from tests.support.scenarios import run_steps

CUT_OFF = json.dumps([claim(900), claim(901)])[:-20]
MOSTLY_INVALID = [claim(800 + n, price=-1 if n < 15 else 5) for n in range(20)]


def quarantine(ledger, *kinds, **options):
    with pytest.raises(FilesQuarantined) as raised:
        ledger.deliver(*kinds, quarantine=True, **options)
    return jsonable(raised.value.summary.flat())


def set_aside(result):
    return {file["path"].rpartition("/")[2]: file["cause"] for file in result["quarantined"]}


@pytest.mark.slow
def test_two_cut_off_files_and_a_held_feed_among_fifty_sound_files(ledger, settings, new_settings, hippo):
    def extract(price):
        return "TXN,NPI,NDC,PAID,QTY,DOS\n" + "".join(f"T{n},{NPI},{NDC},{price},1,2024-03-01\n" for n in range(20))

    fields = "{npi: NPI, ndc: NDC, price: PAID, quantity: QTY, timestamp: DOS}"
    feed = write(ledger.folder / "acme.yaml", f"name: acme\nfiles: acme\nid: [TXN]\nfields: {fields}\n")
    sound = {f"{n}.json": [claim(n, price=n)] for n in range(50)}
    repaired = {"in/claims/cut.json": [claim(900)], "in/reverts/r.json": [revert(9, 7)], "acme/a.csv": extract(3)}
    request = ledger.request(PHARMACIES, sound | {"cut.json": CUT_OFF}, {"r.json": "[{"}, into="in", feeds=[str(feed)])
    write(ledger.folder / "acme/a.csv", extract(3).replace(",3,", ",n/a,", 15))
    folders = (f"--{kind}-dir={getattr(request, f'{kind}_dirs')[0]}" for kind in ("pharmacy", "claim", "revert"))
    run = ["run", "--direct", "--json", "--feed", feed, *folders]

    message = hippo(*run, expect=3).json["error"]["message"]
    assert all(f"{ledger.folder}/{name}" in message for name in repaired)
    assert audit.revisions(settings)["revisions"] == []
    result = hippo(*run, "--quarantine", expect=3).json
    assert set_aside(result) == {"cut.json": "malformed", "r.json": "malformed", "a.csv": "held"}
    assert (result["revision"], result["in_scope_claims"], result["changes"]["admitted_files"]) == (1, 50, 51)
    assert {row["partner_id"] for row in audit.rejects(settings, feed="acme")["rejects"]} == {
        f"T{n}" for n in range(15)
    }

    for name, content in repaired.items():
        write(ledger.folder / name, content)
    exports = [pipeline.run_direct(each, request).export_path for each in (settings, new_settings())]
    assert csvs(exports[0]) == csvs(exports[1])


def test_a_plain_run_names_every_bad_and_held_file_and_a_quarantine_publishes_the_rest(ledger, settings):
    kinds = PHARMACIES, {"a.json": [claim(1)], "cut.json": CUT_OFF, "held.json": MOSTLY_INVALID}, {"r.json": "[{"}
    with pytest.raises(SourceError) as raised:
        ledger.deliver(*kinds, into="in")

    assert all(name in str(raised.value) for name in ("cut.json", "held.json", "r.json"))
    assert (raised.value.counts["unreadable_files"], len(raised.value.counts["holds"])) == (2, 1)
    assert audit.revisions(settings)["revisions"] == []
    result = quarantine(ledger, *kinds, into="in")
    assert set_aside(result) == {"cut.json": "malformed", "r.json": "malformed", "held.json": "held"}
    assert (result["revision"], result["in_scope_claims"], result["invalid_records"]) == (1, 1, 0)
    again = quarantine(ledger, *kinds, into="in")
    assert (again["new_revision"], again["quarantined"]) == (False, result["quarantined"])
    statuses = ledger.rows("SELECT status FROM quality.run_summaries ORDER BY started_at")
    assert statuses == [("failed",), ("quarantined",), ("quarantined",)]


def test_a_quarantine_without_bad_files_succeeds(ledger):
    assert ledger.deliver(PHARMACIES, [claim(1)], quarantine=True)["quarantined"] == []


def test_copies_of_a_bad_file_are_each_named(ledger):
    with pytest.raises(SourceError, match=r"(?s)a\.json.*b\.json is a copy"):
        ledger.deliver(PHARMACIES, {"a.json": CUT_OFF, "b.json": CUT_OFF})


def test_a_retry_of_a_quarantine_publishes_no_more(ledger, settings):
    request = ledger.request(PHARMACIES, {"a.json": [claim(1)], "cut.json": CUT_OFF}, quarantine=True)
    for _ in range(2):
        with pytest.raises(FilesQuarantined, match=r"cut\.json"):
            run_steps(settings, "run", request)
    assert len(audit.revisions(settings)["revisions"]) == 1


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({"a.csv": f"npi,chain\n{OTHER_NPI},new\n", "b.csv": "npi,chain\n12,cut\n"}, {"b.csv": "malformed"}),
        ({"a.csv": f"npi,chain\n{OTHER_NPI},new\n"}, {"a.csv": "held"}),
        (
            {"a.csv": f"npi,chain\n{NPI},one\n", "b.csv": f"npi,chain\n{NPI},two\n"},
            {"a.csv": "malformed", "b.csv": "malformed"},
        ),
    ],
)
def test_a_snapshot_is_set_aside_whole(ledger, lists, expected):
    ledger.deliver(PHARMACIES, [claim(n) for n in range(200)])
    result = quarantine(ledger, lists, [claim(200)])

    assert (set_aside(result), result["in_scope_claims"]) == (expected, 201)
    assert ledger.rows("SELECT DISTINCT chain FROM analytics.claims") == [("saint",)]


@pytest.mark.parametrize("options", [{}, {"quarantine": True}, {"dry_run": True}])
def test_without_a_first_snapshot_nothing_is_published_and_the_files_are_named(ledger, settings, options):
    with pytest.raises(SourceError, match=r"(?s)cut\.json.*pharmacies\.csv"):
        ledger.deliver("npi,chain\n12,cut\n", {"a.json": [claim(1)], "cut.json": CUT_OFF}, **options)
    assert audit.revisions(settings)["revisions"] == []


@pytest.mark.parametrize(("content", "cause"), [(CUT_OFF, "malformed"), ([claim(1)], "held")])
@pytest.mark.parametrize("name", ["a.json", "b.json"])
def test_a_file_stays_while_its_replacement_is_set_aside(ledger, content, cause, name):
    ledger.deliver(PHARMACIES, {"a.json": [claim(n) for n in range(50)]}, into="in")
    replace = "a.json" if name == "a.json" else "a.json=b.json"
    result = quarantine(ledger, None, {name: content, "c.json": [claim(99)]}, into="in", replace=[replace])

    assert (set_aside(result), result["in_scope_claims"]) == ({name: cause}, 51)


def test_small_files_that_are_held_together_leave_the_clean_ones_out_of_it(ledger):
    dirty = {f"{n}.json": [claim(10 * n + k, price=-1 if k else 1) for k in range(6)] for n in range(1, 5)}
    result = quarantine(ledger, PHARMACIES, dirty | {"clean.json": [claim(1)]})

    assert (set_aside(result), result["in_scope_claims"]) == (dict.fromkeys(dirty, "held"), 1)


def test_a_feed_is_never_read_again_in_part(ledger):
    with pytest.raises(ConfigError, match="neither --replace nor --quarantine"):
        ledger.deliver(feeds=["acme.yaml"], reread=True, quarantine=True)


def test_a_hold_on_no_file_stops_a_quarantine(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)])
    with pytest.raises(PublicationHeld, match="sample"):
        ledger.deliver(sample=True, quarantine=True)
    assert len(audit.revisions(settings)["revisions"]) == 1


def test_a_dry_run_shows_changes_holds_and_rejects_and_exits_as_the_run_would(ledger, settings, hippo):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, timestamp="2024-02-01")])
    files = {"a.json": [claim(3, price=7)], "cut.json": CUT_OFF, "held.json": MOSTLY_INVALID}
    request = ledger.request(None, files, [revert(9, 2)])
    run = ["run", "--direct", "--claim-dir", *request.claim_dirs, "--revert-dir", *request.revert_dirs]
    store = settings.retained_store()
    journal = {item.key: store.read(item.key) for item in store.list("journal")}

    plain = hippo(*run, "--dry-run", "--json", expect=3).json
    assert [tuple(row.values()) for row in plain["movements"]] == [
        ("2024-02", "default", -1, "-10.000000"),
        ("2024-03", "default", 6, "32.000000"),
    ]
    assert [(hold["rule"], hold["invalid"]) for hold in plain["holds"]] == [("untrusted_records", 15)]
    assert [(row["field"], row["records"]) for row in plain["rejects"]] == [("price", 15)]
    assert [file["path"][-8:] for file in plain["malformed"]] == ["cut.json"]
    shown = hippo(*run, "--dry-run", "--quarantine", expect=3)
    assert "Dry run" in shown.stdout
    assert "published nothing" in shown.stderr
    assert {item.key: store.read(item.key) for item in store.list("journal")} == journal
    assert not list(settings.output_store().list())
    assert audit.rejects(settings)["count"] == 0
    assert audit.rejects(settings, "held.json")["count"] == 15
    assert hippo(*run, "--quarantine", "--json", expect=3).json["non_reversed_value"] == "17.000000"


def test_a_dry_run_neither_outranks_an_earlier_snapshot_nor_makes_a_path_ambiguous(ledger, settings):
    ledger.deliver(PHARMACIES, {"a.json": [claim(1)]}, into="in")
    earlier = ledger.request(f"npi,chain\n{NPI},renamed\n", export=False)
    pipeline.freeze_manifest(settings, "earlier", earlier)
    ledger.deliver(PHARMACIES + "2222222222,more\n", {"a.json": [claim(2)]}, into="in", dry_run=True)
    run_steps(settings, "earlier", earlier)

    assert ledger.rows("SELECT chain FROM analytics.claims") == [("renamed",)]
    assert audit.withdraw(settings, "a.json", "wrong")["in_scope_claims"] == 0


@pytest.mark.slow
def test_replace_takes_a_file_of_another_name_and_can_be_repeated(ledger, new_settings):
    ledger.deliver(PHARMACIES, {"day=1/a.json": [claim(1), claim(2)]}, into="in")
    for new_revision in (True, False):
        fixed = {"day=1/fixed.json": [claim(1, price=11), claim(2)]}
        result = ledger.deliver(None, fixed, into="in", replace=["day=1/a.json=day=1/fixed.json"])
        assert (result["revision"], result["new_revision"]) == (2, new_revision)
        assert (result["non_reversed_value"], result["conflicted_ids"]) == ("21.000000", 0)

    (ledger.folder / "in/claims/day=1/fixed.json").unlink()
    result = ledger.deliver(
        None, {"b.json": [claim(1)]}, replace=[f"{ledger.folder}/in/claims/day=1/fixed.json=b.json"]
    )
    assert result["non_reversed_value"] == "10.000000"
    restored = Ledger(new_settings(retained_url=str(ledger.settings.home / "retained")), ledger.folder)
    assert audit.rebuild(restored.settings)["non_reversed_value"] == 10


def test_replace_takes_the_place_of_a_malformed_file_that_stays_in_the_folder(ledger):
    ledger.deliver(PHARMACIES, {"cut.json": CUT_OFF, "b.json": [claim(1)]}, into="in", replace=["cut.json=b.json"])
    write(ledger.folder / "in/claims/c.json", [claim(2)])
    assert ledger.deliver(None, {}, into="in")["in_scope_claims"] == 2


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        (["nope.json=b.json"], "old name"),
        (["a.json=nope.json"], "0 files of this run"),
        (["b.json"], "OLD=NEW"),
        (["a.json=b.json", "b.json=c.json"], "both replace"),
    ],
)
def test_a_replacement_that_names_no_pair_of_files_is_refused(ledger, settings, replace, message):
    ledger.deliver(PHARMACIES, {"a.json": [claim(1)]})
    with pytest.raises(ConfigError, match=message):
        ledger.deliver(None, {"b.json": [claim(2)], "c.json": [claim(3)]}, replace=replace)
    assert audit.explain(settings, uuid(1))["status"] == "active"
