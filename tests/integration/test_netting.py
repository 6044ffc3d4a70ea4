"""Netting through the whole product: identity, replaced files, dated pharmacies, causes and holds."""

from datetime import date, datetime

import pyarrow as pa
import pytest

from hippo import audit
from hippo.errors import FilesQuarantined, IntegrityError, PublicationHeld, SourceError
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, Ledger, claim, write
from tests.support.partner import FIELDS, MATCHED, SIGNED, STATUS, VERSIONS, Partner, extract
from tests.support.reading import parquet

BY_MONTH = "replace_files: {same: '_(\\d{6})'}\n"


def paid(numbers, price=1, more=""):
    return [f"T{number} P {price} rx={number} {more}" for number in numbers]


def causes(settings, start, end):
    return {row["cause"]: (row["claims"], row["value"]) for row in audit.diff(settings, start, end)["causes"]}


def test_replacements_and_adjustments_are_causes_and_explain_lists_the_rows(ledger, settings, hippo):
    acme = Partner(ledger, VERSIONS)
    acme.send("1.csv", "T1 P 100", "T2 P 50 rx=2")
    audit.close(settings, "2024-01", "signed off")
    result = acme.send("2.csv", "T3 P 80 seq=2", "T4 A -5 rx=2 seq=2")

    assert causes(settings, 2, 3) == {"replacements": (0, -20), "adjustments": (0, -5)}
    listed = [
        (row["cause"], row["partner_id"], row["value"]) for row in audit.adjustments(settings, "2024-01")["adjustments"]
    ]
    assert sorted(listed) == [("adjustments", "T2", -5), ("replacements", "T1", -100), ("replacements", "T3", 80)]
    assert [result["changes"][name] for name in ("replaced_claims", "adjusted_claims", "retracted_claims")] == [1, 1, 0]
    explained = audit.explain_in_feed(settings, "acme", ["T1"])
    assert explained["status"] == "replaced"
    assert [(row["partner_id"], row["outcome"]) for row in explained["rows"]] == [("T1", "replaced"), ("T3", "active")]
    assert "The rows of this claim, in order" in hippo("explain", "--feed", "acme", "T4").stdout


def test_versions_of_one_order_conflict_until_one_is_kept(ledger, settings):
    acme = Partner(ledger, VERSIONS)
    assert acme.send("1.csv", "T1 P 100", "T2 P 80")["conflicted_ids"] == 2
    kept = audit.explain_in_feed(settings, "acme", ["T2"])["id"]
    decision = audit.resolve(settings, kept, 1, "the partner confirmed it")
    assert (decision["non_reversed_value"], decision["conflicted_ids"]) == (80, 0)
    assert acme.net("2.csv", "T3 P 70") == 0  # the operator hasn't seen this one


@pytest.mark.parametrize("rival", ["T2", "T3"])
def test_a_replaced_version_stays_replaced_while_its_successor_is_in_conflict(ledger, settings, rival):
    acme = Partner(ledger, VERSIONS)
    assert acme.net("1.csv", "T1 P 100", "T2 P 110 seq=2") == 110
    result = acme.send("2.csv", f"{rival} P 111 seq=2", "T4 A -5 seq=3")
    assert (result["in_scope_claims"], result["changes"]["new_claims"]) == (0, 0)
    assert audit.explain_in_feed(settings, "acme", ["T1"])["status"] == "replaced"

    kept = audit.explain_in_feed(settings, "acme", ["T2"])["id"]
    assert audit.resolve(settings, kept, 1, "the partner confirmed it")["non_reversed_value"] == 105
    assert audit.verify(settings)["problems"] == []


def test_an_id_that_names_the_claim_is_told_apart_by_the_order(ledger, settings):
    acme = Partner(ledger, VERSIONS, ids="RX")
    assert acme.net("1.csv", "- P 100 rx=7", "- P 80 rx=7 seq=2") == 80
    assert [row["amount"] for row in audit.explain_in_feed(settings, "acme", ["007"])["rows"]] == [100, 80]


def test_the_optional_fields_reach_the_views(ledger):
    more = "plan_paid: PAID, patient_paid: COPAY, paid_date: PAID_ON"
    acme = Partner(ledger, MATCHED, fields=FIELDS.replace("}", f", {more}}}"))
    result = acme.send("1.csv", "T1 P 100 copay=10", "T2 A -5 copay=-1 at=10", "T3 P 7 rx=2", "T4 P 1 copay=ten")
    rows = "SELECT price, plan_paid, patient_paid, paid_date FROM analytics.claims ORDER BY price"
    assert ledger.rows(rows, role="reader") == [(7, 7, None, date(2024, 1, 15)), (95, 95, 9, date(2024, 1, 15))]
    assert result["invalid_records"] == 1


class TestIdentity:
    def test_a_date_is_its_date_however_it_is_spelled(self, ledger):
        fields = FIELDS.replace("FILLED", "{column: FILLED, format: '%m/%d/%Y'}")
        acme = Partner(ledger, "keep: {day: FILLED}", fields=fields, ids="TXN, FILLED, NDC")
        acme.send("1.csv", "007 P 10 filled=03/01/2024")
        result = acme.send("2.csv", "7 P 10 filled=3/1/2024 ndc=0002-3234-01")
        assert (result["non_reversed_value"], result["conflicted_ids"]) == ("10.000000", 0)

    def test_a_times_unit_in_parquet_makes_no_other_key(self, ledger):
        acme = Partner(ledger, STATUS + "reversals: {match: [RX, FILLED, AT]}\n")
        for txn, code, unit in (("T1", "P", "ns"), ("T2", "R", "us")):
            moment = pa.array([datetime(2024, 1, 10, 8)], pa.timestamp(unit))
            cells = {"TXN": txn, "CODE": code, "RX": "1", "PAID": 5, "NPI": NPI, "NDC": NDC, "QTY": 1}
            table = {name: [value] for name, value in cells.items()} | {"FILLED": moment, "AT": moment}
            write(ledger.folder / f"acme/{txn}.parquet", parquet(table))
        assert acme.send()["reversed_claims"] == 1

    def test_a_new_kept_column_retracts_nothing(self, ledger):
        acme = Partner(ledger)
        acme.send("1.csv", *paid(range(20)))
        acme.define("keep: {plan: PLAN}")
        result = acme.send("2.csv", *paid(range(21)))
        assert (result["non_reversed_value"], result["conflicted_ids"]) == ("21.000000", 0)
        assert (result["changes"]["new_claims"], result["changes"]["retracted_claims"]) == (1, 0)
        assert ledger.rows("SELECT DISTINCT attributes FROM analytics.claims") == [({"plan": "gold"},)]

    def test_a_row_never_conflicts_with_itself_but_a_changed_one_does(self, ledger, settings):
        acme = Partner(ledger)
        rows = ["T1 P 10 copay=1", "T2 P 20 copay=2 ndc=2323401", "T3 P 30 copay=3", "T4 P 40"]
        assert acme.net("1.csv", *rows) == 80
        padded = FIELDS.replace("NDC", "{column: NDC, pad: true}")
        acme.define(fields=padded.replace("PAID", "{sum: [PAID, COPAY]}"))
        result = acme.send("2.csv", *rows[:2], "T3 P 31 copay=3", rows[3])
        # T4 has no copay, so only the first definition can read it.
        assert (result["non_reversed_value"], result["conflicted_ids"]) == ("73.000000", 1)
        assert audit.verify(settings)["problems"] == []

    @pytest.mark.parametrize("options", [{}, {"accept_anomalies": True}])
    def test_another_id_holds_runs_until_the_files_are_read_again(self, ledger, options):
        acme = Partner(ledger)
        acme.send("1.csv", *paid(range(20)))
        acme.define(ids="TXN, RX")
        with pytest.raises(PublicationHeld, match=r"would count twice. Run with --reread") as held:
            acme.send("2.csv", *paid(range(21)), **options)
        assert "--accept-anomalies" not in str(held.value)
        assert acme.net(reread=True) == 21

    def test_a_withdrawn_file_returns_under_the_new_id(self, ledger, settings):
        acme = Partner(ledger)
        acme.send("1.csv", "T1 P 10")
        acme.send("2.csv", "T1 P 10", "T2 P 5")
        audit.withdraw(settings, "1.csv", "a duplicate")
        acme.define(ids="TXN, RX")
        acme.send(reread=True)
        assert audit.withdraw(settings, "1.csv", "after all", undo=True)["non_reversed_value"] == 15

    def test_ids_are_keyed_with_the_ledgers_own_secret(self, ledger, settings, new_settings):
        other = Ledger(new_settings(), ledger.folder / "other")
        for each in (ledger, other):
            Partner(each).send("1.csv", "T1 P 10")
        assert ledger.rows("SELECT id FROM analytics.claims") != other.rows("SELECT id FROM analytics.claims")

        secret = settings.home / "retained/journal/id-key"
        kept = secret.read_bytes()
        secret.unlink()
        with pytest.raises(IntegrityError, match="id-key is missing or has changed"):
            Partner(ledger).send("2.csv", "T1 P 10", "T2 P 1")
        with pytest.raises(IntegrityError, match="id-key is missing or has changed"):
            audit.rebuild(new_settings(retained_url=str(settings.home / "retained")))
        secret.write_bytes(kept)
        assert Partner(ledger).net() == 11


class TestReplacedFiles:
    def test_only_the_last_of_a_group_counts_whenever_it_comes(self, ledger, settings):
        acme = Partner(ledger, BY_MONTH)
        assert acme.net("x_202401_v2.csv", "T1 P 10", "T2 P 20") == 30
        assert acme.net("x_202401_v10.csv", "T1 P 11", "T3 P 30") == 41
        assert causes(settings, 1, 2) == {"new_claims": (1, 30), "replacements": (-1, -19)}
        assert acme.net("x_202401_v1.csv", "T1 P 5") == 41
        assert acme.net("x_202402_v1.csv", "T4 P 100") == 141
        assert audit.withdraw(settings, "x_202401_v10.csv", "recalled")["non_reversed_value"] == 130
        assert audit.verify(settings)["problems"] == []

    @pytest.mark.parametrize("rows", [20, 300])
    def test_a_row_counts_until_a_file_in_the_chain_leaves_it_out(self, ledger, settings, rows):
        acme = Partner(ledger, BY_MONTH)
        for left_out in range(4):
            assert acme.net(f"x_202401_v{left_out}.csv", *paid(range(left_out, rows))) == rows - left_out
        assert audit.withdraw(settings, "x_202401_v3.csv", "recalled")["non_reversed_value"] == rows - 2
        assert audit.verify(settings)["problems"] == []

    def test_explain_shows_a_repeated_row_once_and_tells_replaced_files_from_withdrawn_ones(
        self, ledger, settings, hippo
    ):
        acme = Partner(ledger, BY_MONTH)
        for version in (1, 2, 3):
            acme.send(f"x_202401_v{version}.csv", *paid(range(version)))
        audit.withdraw(settings, "x_202401_v3.csv", "recalled")

        found = audit.explain_in_feed(settings, "acme", ["T0"])["occurrences"]
        assert [(it["replaced"], it["withdrawn"]) for it in found] == [(True, False), (False, False), (False, True)]
        shown = hippo("explain", "--feed", "acme", "T0").stdout
        places = [line.partition("published in ")[2] for line in shown.splitlines() if line.startswith("Record")]
        assert places == ["revision 2", "revision 1, file replaced", "revision 3, file withdrawn"]
        assert shown.count("quantity") == 1

    def test_new_bytes_replace_their_own_name_and_old_ones_can_come_back(self, ledger):
        acme = Partner(ledger, "replace_files: all")
        assert [acme.net("now.csv", f"T1 P {price}") for price in (10, 20, 10, 30)] == [10, 20, 10, 30]
        assert not acme.send()["new_revision"]
        acme.define("replace_files: all\nkeep: {plan: PLAN}")
        assert acme.net(reread=True) == 30

    def test_a_replacement_that_drops_many_records_is_held(self, ledger):
        acme = Partner(ledger, BY_MONTH)
        acme.send("x_202401_v1.csv", *paid(range(40)))
        with pytest.raises(PublicationHeld, match="drops 20 of the 40 records"):
            acme.send("x_202401_v2.csv", *paid(range(20)))
        with pytest.raises(FilesQuarantined) as left_out:
            acme.send(quarantine=True)
        assert left_out.value.summary.figures["non_reversed_value"] == "40.000000"

    @pytest.mark.parametrize(("declared", "net"), [("none", 11), ("all", 10)])
    def test_a_file_that_looks_like_a_replacement_is_held_until_the_feed_says(self, ledger, declared, net):
        acme = Partner(ledger)
        acme.send("1.csv", *paid(range(10)))
        with pytest.raises(
            PublicationHeld, match=r"2\.csv repeats 9 of the 10 rows of .*1\.csv, and lacks 1 .* replace_files"
        ):
            acme.send("2.csv", *paid(range(1, 11)))
        acme.define(f"replace_files: {declared}")
        assert acme.net() == net

    def test_month_to_date_files_and_rolling_windows_are_not_held(self, ledger):
        acme, days = Partner(ledger), [f"T{day} P 1 filled=2024-01-{day}" for day in range(10, 22)]
        assert [acme.net(f"{n}.csv", *rows) for n, rows in enumerate([days[:9], days[:10], days[2:]])] == [9, 10, 12]

    def test_a_standard_file_is_held_only_when_it_was_rewritten(self, ledger):
        ledger.deliver(PHARMACIES, {"a.json": [claim(n) for n in range(10)]}, into="drop")
        ledger.deliver(claims={"b.json": [claim(n) for n in range(1, 11)]}, into="drop")
        with pytest.raises(PublicationHeld, match=r"its earlier version, and lacks 2 .* --replace"):
            ledger.deliver(claims={"a.json": [claim(n) for n in range(2, 12)]}, into="drop")


class TestDates:
    def test_a_claim_belongs_to_the_day_that_the_partner_wrote(self, ledger):
        Partner(ledger).send("1.csv", "T1 P 10 filled=2024-01-31T19:30-06:00")
        zoned = FIELDS.replace("FILLED", "{column: FILLED, timezone: America/Chicago}")
        Partner(ledger, name="apex", fields=zoned).send("1.csv", "T2 P 10 filled=2024-01-31T19:30")
        assert ledger.rows("SELECT DISTINCT claim_date::text, timestamp::text FROM analytics.claims") == [
            ("2024-01-31", "2024-02-01 01:30:00+00")
        ]

    def test_scope_and_chain_follow_the_claims_date(self, ledger):
        listed = (
            f"npi,chain,effective_date,effective_to\n{NPI},old,2024-03-02,2024-03-10\n"
            f"{NPI},new,2024-03-11,2024-03-20\n{OTHER_NPI},any,,9999-12-31\n"
        )
        days = [claim(day, timestamp=f"2024-03-{day:02}") for day in (1, 2, 10, 11, 21)]
        assert ledger.deliver(listed, days)["out_of_scope_claims"] == 2
        daily = ledger.rows("SELECT extract(day FROM claim_date), chain FROM analytics.pharmacy_daily ORDER BY 1")
        assert daily == [(2, "old"), (10, "old"), (11, "new")]
        assert ledger.rows("SELECT chain, claim_count FROM analytics.ndc_pricing") == [("new", 3)]

    @pytest.mark.parametrize(
        ("rows", "problem"),
        [
            ([",2024-03-10", "2024-03-10,"], "row 3: the dates of this NPI overlap those in .*row 2"),
            (["2024-03-10,2024-03-09"], "row 2: effective_to is before effective_from"),
            (["03/04/2024,"], "row 2: the effective_from is not written as YYYY-MM-DD"),
        ],
    )
    def test_a_list_whose_dates_are_unclear_is_refused(self, ledger, rows, problem):
        with pytest.raises(SourceError, match=problem):
            ledger.deliver("npi,chain,effective_from,effective_to\n" + "".join(f"{NPI},c,{row}\n" for row in rows))

    @pytest.mark.parametrize(
        "listed",
        [
            {"a.csv": f"NPI,Chain,Effective To\n{NPI},c,2024-02-29\n"},
            {"a.json": [{"npi": NPI, "chain": "c", "effectiveTo": "2024-02-29"}]},
        ],
    )
    def test_the_dates_count_however_their_heading_is_spelled(self, ledger, listed):
        assert ledger.deliver(listed, [claim(1)])["out_of_scope_claims"] == 1


class TestHolds:
    @pytest.mark.parametrize(
        ("rest", "rows"),
        [
            (STATUS, ["T1 P 100", "T1 R 100", "T1 P 100"]),
            (STATUS, ["T1 P 100", "T1 R 100", "T1 R 100 filled=2024-01-11"]),
            (SIGNED, ["T1 P 100", "T1 P -100", "T1 P 80"]),
        ],
    )
    def test_a_rebill_under_the_same_id_needs_an_order(self, ledger, rest, rows):
        with pytest.raises(PublicationHeld, match=r"1 IDs are paid again after a reversal.* set reversals.order"):
            Partner(ledger, rest).send("1.csv", *rows)

    def test_many_ambiguous_rows_name_the_column_that_would_settle_them(self, ledger):
        def rows(count):
            three = ("P{0} P 500 rx={0}", "S{0} P 50 rx={0} plan=second", "R{0} R - rx={0} plan=second at=10")
            return [row.format(number) for number in range(count) for row in three]

        acme = Partner(ledger, MATCHED + "keep: {plan: PLAN}")
        with pytest.raises(
            PublicationHeld, match=r"11 reversals or adjustments each fit several claims.* differ in PLAN"
        ):
            acme.send("1.csv", *rows(11))
        assert acme.net("1.csv", *rows(10)) == 5500
        acme.define(MATCHED.replace("[RX]", "[RX, PLAN]"))
        assert acme.net(reread=True) == 5000

    @pytest.mark.parametrize(
        ("price", "more", "message"),
        [(1250, "", "price is about 100 times"), ("1.25", "", "price is about 1/10 of"), (12, "qty=2000", "quantity")],
    )
    def test_a_change_of_scale_is_held(self, ledger, price, more, message):
        acme = Partner(ledger)
        acme.send("1.csv", *paid(range(12), "12.50"))
        with pytest.raises(PublicationHeld, match=message):
            acme.send("2.csv", *paid(range(20, 32), price, more))
        assert acme.net("2.csv", *paid(range(20, 32), 25), *paid(range(40, 52), 900, "ndc=11111111111")) == 11250

    def test_a_change_of_scale_is_held_within_a_first_load(self, ledger):
        write(ledger.folder / "acme/1.csv", extract(*paid(range(12), "12.50")))
        with pytest.raises(PublicationHeld, match=r"2\.csv, the price is about 100 times"):
            Partner(ledger).send("2.csv", *paid(range(20, 32), 1250))
