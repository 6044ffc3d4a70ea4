"""The catalog against the live views, the example queries, and what each role may do."""

import json
from decimal import Decimal
from pathlib import Path

import jsonschema
import psycopg
import pytest

from hippo import audit, contracts
from hippo.db.connection import database_url
from hippo.db.migrate import migrate
from hippo.errors import ConfigError
from hippo.model import MONEY
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, claim, revert
from tests.support.nadac import price_list, rate
from tests.support.partner import FIELDS, Partner

ROOT = Path(__file__).parents[2]
CATALOG = contracts.load("analytics.yaml")
SQL_TYPES = {
    "boolean": {"boolean"},
    "code": {"text"},
    "count": {"integer", "bigint"},
    "date": {"date"},
    "decimal": {"numeric"},
    "json": {"jsonb"},
    "rate": {"numeric"},
    "text": {"text"},
    "timestamp": {"timestamp with time zone"},
    "uuid": {"uuid"},
}


@pytest.fixture
def loaded(ledger):
    claims = [
        claim(1, price=10, quantity=2),
        claim(2, price=20, quantity=2),
        claim(3, price=99, quantity=9),
        claim(4, npi=OTHER_NPI, price=9, quantity=3),
        claim(5, npi="2222222222", price=80, quantity=1),
        claim(6, npi="3333333333", price=90, quantity=1),
        claim(7, timestamp="2024-04-01"),
    ]
    nadac = price_list(rate("2024-03-01", "2024-03-06", 4, generic_per_unit=1, classification="B"))
    ledger.deliver(PHARMACIES + "2222222222,doctor\n3333333333,doctor\n", claims, [revert(100, 3)], nadac=nadac)
    return ledger


def connect(settings, role):
    return psycopg.connect(database_url(settings, role), autocommit=True)


def test_the_catalog_is_valid():
    schema = json.loads((ROOT / "contracts/catalog.schema.json").read_text())
    jsonschema.validate(CATALOG, schema)

    assert not jsonschema.Draft202012Validator(schema).is_valid({**CATALOG, "views": {"claims": {"key": ["id"]}}})
    assert set(CATALOG["queries"]) == {path.stem for path in (ROOT / "queries").iterdir()}


def test_the_catalog_matches_the_live_views(loaded):
    shares = FIELDS.replace("}", "".join(f", {name}: COPAY" for name in MONEY if name != "price") + "}")
    Partner(loaded, fields=shares).send("1.csv", "T1 P 10 copay=1", pharmacies=None)
    audit.close(loaded.settings, "2024-03", "signed off", accept_open_items=True)
    live = loaded.rows(
        "SELECT table_name, column_name, data_type FROM information_schema.columns "
        "WHERE table_schema = 'analytics' ORDER BY table_name, ordinal_position"
    )
    views = sorted(CATALOG["views"].items())
    described = [(name, column, about["type"]) for name, view in views for column, about in view["columns"].items()]

    assert [row[:2] for row in live] == [row[:2] for row in described]
    for (view, column, sql_type), (*_, kind) in zip(live, described, strict=True):
        assert sql_type in SQL_TYPES[kind], (view, column)
        if places := {"decimal": 6, "rate": 9}.get(kind):
            assert loaded.rows(f"SELECT min(scale({column})), max(scale({column})) FROM analytics.{view}") == [
                (places, places)
            ]
    for name, view in views:
        assert loaded.rows(f"SELECT DISTINCT count(*) FROM analytics.{name} GROUP BY {', '.join(view['key'])}") == [
            (1,)
        ]


def test_the_example_queries_answer_for_their_period(loaded, hippo):
    def answer(name):
        period = ["-v", "start_date=2024-03-01", "-v", "end_date=2024-04-01", "-v", "ON_ERROR_STOP=1"]
        period += ["-v", "column=plan"]
        return hippo(
            "db", "psql", "--", "-At", *period, "-f", ROOT / f"queries/{name}.sql", own_process=True
        ).stdout.splitlines()

    answers = {name: answer(name) for name in CATALOG["queries"]}
    assert answers.pop("spend_by_pharmacy")[0] == "3333333333|doctor|1|90.000000|90.000000|0.430622010"
    assert "|209.000000|" in answers.pop("spend_by_kept_column")[0]
    assert sum(Decimal(line.split("|")[4]) for line in answers.pop("spend_by_drug")) == 209
    assert answers.pop("pharmacy_drug_summary")[0] == f"{NPI}|{NDC}|3|1|7.500000|30.000000"
    assert answers.pop("cheapest_chains") == [f"{NDC}|1|health|3.000000|1", f"{NDC}|2|saint|7.500000|2"]
    assert answers.pop("common_quantities") == [f"{NDC}|1|1.000000|2", f"{NDC}|2|2.000000|2", f"{NDC}|3|3.000000|1"]
    assert answers.pop("reversal_rates")[0] == f"{NPI}|saint|3|1|30.000000|0.333333333"
    assert answers.pop("price_outliers")[0].endswith("3333333333|doctor|1|90.000000|3|7.500000|12.000000")
    assert answers.pop("nadac_outliers")[0].startswith(f"{NDC}|A DRUG|doctor|2|85.000000|4.000000|EA|162.000000|")
    assert answers.pop("generic_savings") == [f"{NDC}|A DRUG|5|209.000000|36.000000|9.000000|27.000000"]
    assert answers.pop("spend_drivers")[0].startswith("|All drugs|0.000000|209.000000|209.000000|")
    assert answers.pop("reversal_lag")[0].startswith("2024-03-01|308.000000|1|99.000000|4|4|4|2024-03-05|")
    assert answers == {"revert_activity": ["2024-03-05|1|1|0|0"]}


def test_the_reader_travels_in_time(loaded, settings):
    later = price_list(rate("2024-03-01", "2024-03-13", 5, description="RENAMED"))
    loaded.deliver(claims=[claim(1, price=1)], reverts=[revert(101, 2)], nadac=later)
    audit.close(settings, "2024-03", "signed off", accept_open_items=True)
    queries = [f"SELECT * FROM analytics.{name} ORDER BY {', '.join(v['key'])}" for name, v in CATALOG["views"].items()]

    with connect(settings, "reader") as reader:
        latest = [reader.execute(query).fetchall() for query in queries]
        reader.execute("SET hippo.revision = 1")
        assert all(reader.execute(query).fetchall() != rows for query, rows in zip(queries, latest, strict=True))
        assert reader.execute("SELECT count(*), sum(reversed::int) FROM analytics.claims").fetchone() == (7, 1)
        reader.execute("SET hippo.revision = 4")
        with pytest.raises(psycopg.Error, match="there is no revision 4"):
            reader.execute(queries[0])
        reader.execute("RESET hippo.revision")
        assert [reader.execute(query).fetchall() for query in queries] == latest


def test_the_reader_sees_only_analytics_and_counts_and_cannot_write(loaded, settings):
    relations = loaded.rows(
        "SELECT table_schema || '.' || table_name FROM information_schema.tables "
        "WHERE table_schema IN ('evidence', 'ledger', 'quality')",
        role="owner",
    )
    allowed = {"quality.summary", "quality.run_summaries"}
    denied = [f"TABLE {name}" for (name,) in relations if name not in allowed] + [
        "DELETE FROM ledger.records",
        "DELETE FROM analytics.dataset_status",
        "CREATE TABLE analytics.mine ()",
        "CREATE TABLE public.mine ()",
        "CREATE TEMPORARY TABLE mine ()",
        "SELECT ledger.refresh_statistics()",
        "SET ROLE hippo_writer",
    ]

    with connect(settings, "reader") as reader:
        defaults = "SELECT current_setting('transaction_read_only'), current_setting('statement_timeout')"
        assert reader.execute(defaults).fetchone() == ("on", "1min")
        reader.execute("SET default_transaction_read_only = off")
        assert all(reader.execute(f"TABLE {name}").fetchall() for name in allowed)
        for statement in denied:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(statement)


def test_the_writer_cannot_rewrite_records(loaded, settings):
    with connect(settings, "writer") as writer:
        for statement in (
            "UPDATE ledger.records SET price = 0",
            "UPDATE ledger.revisions SET actor = ''",
            "UPDATE evidence.repeats SET block = 0",
            "DELETE FROM evidence.repeats",
            "DROP VIEW analytics.claims",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                writer.execute(statement)


@pytest.mark.parametrize("missing", ["USAGE ON SCHEMA ledger", "SELECT ON ALL TABLES IN SCHEMA ledger"])
def test_the_loser_of_a_race_to_set_up_the_database_grants_only_what_is_missing(ledger, settings, missing):
    last_written = "SELECT xmin::text FROM pg_class WHERE oid = 'ledger.records'::regclass"
    before = ledger.rows(last_written)

    migrate(settings, convert=False)
    assert ledger.rows(last_written) == before

    ledger.rows(f"REVOKE {missing} FROM hippo_writer", role="owner")
    migrate(settings, convert=False)
    assert ledger.deliver(PHARMACIES)["revision"] == 1


@pytest.mark.empty_database
def test_migrations_run_once_and_a_newer_database_is_refused(ledger, settings):
    assert migrate(settings) == ["schema 11"]
    assert migrate(settings) == []

    ledger.rows("INSERT INTO ledger.migrations VALUES ('9999_future')", role="owner")
    with pytest.raises(ConfigError, match="Upgrade hippo-pipeline"):
        ledger.deliver(PHARMACIES)
