"""The lake's files follow the ledger, cost by what changed, and are never trusted."""

import json
import random
import stat
from datetime import date
from decimal import Decimal
from fractions import Fraction

import duckdb
import pytest

from hippo import analytics, audit, lake
from hippo.analytics.catalog import CATALOG
from hippo.errors import ConfigError, IntegrityError, TransientError
from hippo.lake.answers import answer
from hippo.lake.files import open_lake
from qa.claims.suite import run_direct as check_claims
from tests.support.lake import assert_same_as_views, files_computed, month_files
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, Ledger, claim, revert, uuid
from tests.support.nadac import price_list, rate
from tests.support.partner import VERSIONS, Partner

QUARTER = [claim(1, timestamp="2024-01-15"), claim(2, timestamp="2024-02-15", npi=OTHER_NPI), claim(3)]


def net_value(settings, revision=None):
    return lake.sql(settings, "SELECT sum(price) FROM transactions", revision)[0][0].as_py()


def test_duckdb_divides_as_exact_fractions_do():
    chance, engine = random.Random(1), duckdb.connect()
    engine.execute(analytics.for_duckdb(views=False))
    pairs = [(1, 2 * 10**6), (5, 2 * 10**6), (-5, 2 * 10**6), (5, 2 * 10**9), (10**26 - 1, 1), (10**26 - 1, 10**26 - 2)]
    pairs += [
        (chance.randrange(10 ** chance.randint(1, 26)), chance.randint(1, 10 ** chance.randint(1, 20)))
        for _ in range(300)
    ]
    for _ in range(300):  # a half exactly, or as near to one as can be
        divisor = 2 * 10**6 * chance.randint(1, 10**9)
        pairs.append((divisor * (2 * chance.randrange(10**8) + 1) // (2 * 10**6) + chance.randint(-1, 1), divisor))
    texts = [[f"{number}e-6" for number in side] for side in zip(*pairs, strict=True)]
    query = "SELECT analytics.{}(a::DECIMAL(38, 6), b::DECIMAL(38, 6)) FROM (SELECT unnest(?) AS a, unnest(?) AS b)"

    for function, unit in (("divide", 10**6), ("rate", 10**9)):
        found = [Fraction(value) * unit for (value,) in engine.execute(query.format(function), texts).fetchall()]
        assert found == [(2 * abs(a) * unit + b) // (2 * b) * (1 if a > 0 else -1) for a, b in pairs]


@pytest.mark.slow
def test_both_engines_agree_on_every_view_at_the_ends_of_what_is_valid(ledger):
    chance, largest = random.Random(2), "99999999999999.999999"
    npis = [f"{number:010d}" for number in range(9)]
    amounts = ["0.000001", "1", "2.5", "7.000003", largest]
    claims = [
        claim(
            number,
            npi=chance.choice(npis),
            ndc=chance.choice("123") * 11,
            timestamp=f"2024-0{chance.randint(1, 3)}-1{number % 9}",
        )
        | {"price": f"<{chance.choice([*amounts, '0'])}>", "quantity": f"<{chance.choice(amounts)}>"}
        for number in range(400)
    ]
    listed = "npi,chain,effective_from,effective_to\n" + "".join(
        f"{npi},c{npi[-1]},,2024-02-13\n{npi},d,2024-02-14,\n" for npi in npis
    )
    rates = [
        rate("2024-01-01", "2024-02-10", largest, ndc="1" * 11),
        rate("2024-02-01", "2024-03-20", 0.33333, ndc="2" * 11),
    ]
    text = json.dumps(claims).replace('"<', "").replace('>"', "")
    ledger.deliver(listed, text, [revert(1000 + number, number) for number in range(40)], accept_anomalies=True)
    assert ledger.deliver(nadac=price_list(*rates))["in_scope_claims"] == 400

    for revision in (1, 2):  # PostgreSQL first computes its own middle prices, and then reads the lake's
        before = ledger.rows("SELECT * FROM analytics.ndc_pricing ORDER BY 1, 2, 3", revision)
        assert_same_as_views(ledger, revision, list(CATALOG.views))
        assert ledger.rows("SELECT * FROM analytics.ndc_pricing ORDER BY 1, 2, 3", revision) == before


def test_a_revision_writes_only_its_months_into_a_private_folder(ledger, settings):
    ledger.deliver(PHARMACIES, QUARTER, export=True)
    before = month_files(settings)
    ledger.deliver(reverts=[revert(100, 2)], export=True)

    assert {key.split("/")[1] for key in month_files(settings) - before} == {"2024-02"}
    assert (net_value(settings, 1), net_value(settings)) == (30, 20)
    assert stat.S_IMODE((settings.home / "lake").stat().st_mode) == 0o700
    assert not list((settings.home / "output").rglob("*.parquet"))


@pytest.mark.slow
def test_a_change_that_moves_no_figure_still_reaches_the_lake(ledger):
    ledger.deliver(PHARMACIES, [claim(1)], [revert(100, 1)], export=True)
    ledger.deliver(reverts=[revert(101, 1, timestamp="2024-03-02")])
    assert_same_as_views(ledger, 2)

    partner = Partner(ledger, VERSIONS)
    partner.send("a.csv", "T2 P 10 seq=2", export=True)
    assert_same_as_views(ledger, partner.send("b.csv", "T1 P 7 seq=1")["revision"])


def test_the_lake_may_not_lie_among_the_exports(new_settings, tmp_path):
    settings = new_settings(output_url=str(tmp_path / "out"), lake_url=str(tmp_path / "out" / "lake"))
    with pytest.raises(ConfigError, match="single claims"):
        Ledger(settings, tmp_path / "input").deliver(PHARMACIES, QUARTER, export=True)


@pytest.mark.slow
@pytest.mark.parametrize("on_s3", [False, True])
def test_a_lost_or_edited_file_is_noticed_and_written_again(new_settings, tmp_path, request, on_s3):
    settings = new_settings(lake_url=request.getfixturevalue("s3_url") if on_s3 else None)
    Ledger(settings, tmp_path / "input").deliver(PHARMACIES, [*QUARTER, claim(4, price=5)], export=True)
    store = settings.lake_store()
    january, february, march = sorted(key for key in month_files(settings) if "/transactions-" in key)

    store.delete(january)
    store.write(march, store.read(february))
    store.write(february, store.read(february))  # the same bytes are no damage
    problems = audit.verify(settings)["problems"]
    with files_computed() as computed:
        assert net_value(settings) == 35

    assert [problem.split()[2:5] for problem in problems] == [["transactions", "of", f"2024-0{n}"] for n in (1, 3)]
    assert computed == {("transactions", "2024-01"), ("transactions", "2024-03")}
    assert audit.verify(settings)["ok"]


@pytest.mark.slow
def test_verify_holds_the_files_to_the_ledger_and_not_only_to_their_hashes(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1), claim(2, timestamp="2024-04-01")], export=True)
    swap = """
        UPDATE lake_files AS file SET (key, sha256, version) = (other.key, other.sha256, other.version)
        FROM lake_files AS other
        WHERE (file.name, other.name, file.month, other.month) = ('claims', 'claims', '2024-03-01', '2024-04-01')
    """
    ledger.rows(swap)

    assert "claims of 2024-03" in audit.verify(settings)["problems"][0]
    assert audit.verify(settings, repair=True)["ok"]
    assert_same_as_views(ledger, 1)


def test_claims_that_no_longer_add_up_never_reach_the_lake(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)])
    ledger.rows("UPDATE records SET price = 11", role="owner")
    with pytest.raises(IntegrityError, match="2024-03"):
        net_value(settings)
    assert not month_files(settings)


@pytest.mark.slow
def test_lake_only_skips_the_csvs_until_they_are_asked_for(ledger, settings, hippo):
    ledger.deliver(PHARMACIES, QUARTER, export=True, lake_only=True)
    assert sorted(ledger.exported(1)) == ["manifest.json", "quality.json"]
    assert len(month_files(settings)) == 12
    assert audit.verify(settings)["ok"]
    assert check_claims(settings).summaries[0].status == "pass"
    hippo("metrics", "--lake-only")
    assert len(ledger.exported(1)) == 2

    with files_computed() as computed:
        hippo("metrics")
    assert (len(ledger.exported(1)), computed) == (4, set())
    hippo("export", "--lake-only")
    assert len(ledger.exported(1)) == 4
    assert "neither" in hippo("run", "--direct", "--sample", "--lake-only", "--parquet", expect=2).stderr


@pytest.mark.slow
def test_prune_frees_the_files_that_only_pruned_revisions_need(ledger, settings):
    ledger.deliver(PHARMACIES, QUARTER, export=True, lake_only=True)
    closed = audit.close(settings, "2024-03", "signed off")["revision"]
    for number in (4, 5):
        ledger.deliver(claims=[claim(number)], export=True, lake_only=True)

    with open_lake(settings), pytest.raises(TransientError, match="in use"):
        audit.prune(settings, keep=1)
    assert audit.prune(settings, keep=1)["lake_files"] == 4
    with files_computed() as computed:
        assert (net_value(settings, closed), net_value(settings)) == (30, 50)
    assert not computed
    assert audit.verify(settings)["ok"]
    assert net_value(settings, 3) == 40


class TestSql:
    @pytest.fixture(autouse=True)
    def delivered(self, ledger):
        ledger.deliver(f'npi,chain\n{NPI},"=a, ""b"" #1"\n{OTHER_NPI},Store #2\n', QUARTER)
        ledger.deliver(reverts=[revert(100, 1)])

    def test_gives_a_table_json_csv_and_arrow(self, hippo, settings, tmp_path):
        query = "SELECT chain, id, claim_date, price, reversed, [1, 2] AS list, NULL AS nothing"
        query += " FROM analytics.claims ORDER BY id"

        assert hippo("sql", "FROM claims SELECT sum(price) WHERE NOT reversed").stdout.split()[-1] == "20.000000"
        assert hippo("sql", query, "--revision", 1, "--json").json["rows"][0] == {
            "chain": '=a, "b" #1',
            "id": uuid(1),
            "claim_date": "2024-01-15",
            "price": "10.000000",
            "reversed": False,
            "list": [1, 2],
            "nothing": None,
        }
        assert hippo("sql", query, "--csv", tmp_path / "a.csv", "--json").json["row_count"] == 3
        assert (tmp_path / "a.csv").read_text().splitlines()[:3] == [
            "chain,id,claim_date,price,reversed,list,nothing",
            f'"\'=a, ""b"" #1",{uuid(1)},2024-01-15,10.000000,true,"[1, 2]",',
            f'Store #2,{uuid(2)},2024-02-15,10.000000,false,"[1, 2]",',
        ]
        assert lake.sql(settings, "SELECT month, ndc, total_price FROM ndc_pricing ORDER BY 1").to_pylist()[0] == {
            "month": date(2024, 2, 1),
            "ndc": NDC,
            "total_price": Decimal(10),
        }
        odd = "SELECT timestamp, now()::TIMESTAMP, INTERVAL 1 DAY, 'a'::BLOB, '10:00'::TIME, 'nan'::DOUBLE"
        assert (
            hippo("sql", f"{odd} FROM claims ORDER BY id", "--json").json["rows"][0]["timestamp"]
            == "2024-01-15T00:00:00+00:00"
        )

    def test_a_csv_replaces_an_earlier_one_only_when_whole(self, settings, tmp_path):
        def write_csv(query):
            with answer(settings, query) as found:
                return found.write_csv(link)[1]

        (folder := tmp_path / "lists").mkdir()
        (target := folder / "a.csv").write_text("earlier")
        target.chmod(0o600)
        (link := folder / "link.csv").symlink_to(target)

        with pytest.raises(ConfigError, match="Conversion"):
            write_csv("SELECT if(n < 3000000, repeat('0', 40), 'x')::INTEGER FROM range(3000001) AS numbers (n)")
        assert target.read_text() == "earlier"

        assert write_csv("SELECT n, n::VARCHAR AS text FROM range(5000) AS numbers (n)") == 5000
        assert target.read_text() == "n,text\n" + "".join(f"{n},{n}\n" for n in range(5000))
        assert (stat.S_IMODE(target.stat().st_mode), set(folder.iterdir())) == (0o600, {target, link})

    @pytest.mark.slow
    def test_says_what_is_wrong_and_touches_no_other_file(self, hippo, tmp_path):
        (other := tmp_path / "other.csv").write_text("a\n1\n")
        mistakes = {
            "SELEC 1": "syntax error",
            "FROM claim": "The tables: claims",
            "SELECT chain::INTEGER FROM claims": "Conversion",
            "DELETE FROM claims": "one SELECT",
            "SELECT 1; SELECT 2": "one SELECT",
            f"COPY claims TO '{other}'": "one SELECT",
            f"FROM '{other}'": "Permission",
        }
        for query, message in mistakes.items():
            assert message in hippo("sql", query, "--json", expect=2).json["error"]["message"]
        assert other.read_text() == "a\n1\n"
