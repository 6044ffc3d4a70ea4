"""Rows of a rate build, ways to put them on each engine, and a short way to check them."""

import json
import math
import random
import zlib
from itertools import count
from pathlib import Path

import duckdb
import psycopg
from psycopg import sql

from hippo.settings import Settings
from qa.outcome import QaFailed
from qa.run import run_direct
from tests.support.qa_oracle import FAMILIES, PROVIDER_TYPES, SCORE, expected

HOSTILE = "x'); DROP TABLE t; -- | **b** [l](http://e.test) <script>alert(1)</script>\n# {{ 7 * 7 }} ../.. `c` _i_ \\"
RATES = sorted({name for names in FAMILIES.values() for name in names})
_USUAL = {
    "roid": None,
    "payer_name": None,
    "canonical_rate": 100.0,
    "provider_id": "p1",
    "provider_type": "Hospital",
    "state": "OH",
    "payer_id": "76",
    "network_id": 1,
    "network_name": "Choice PPO",
    "billing_code": "470",
    "billing_code_type": "MS-DRG",
    "bill_type": "Inpatient",
    SCORE: 4,
    "canonical_method_rate_type": "raw: payer_negotiated_rate",
    **dict.fromkeys(RATES),
    "payer_negotiated_rate": 100.0,
}
TYPES = (
    dict.fromkeys(_USUAL, "VARCHAR")
    | dict.fromkeys([*RATES, "canonical_rate"], "FLOAT8")
    | {"network_id": "BIGINT", SCORE: "INTEGER"}
)


def without(*names):
    return {name: kind for name, kind in TYPES.items() if name not in names}


def rows(number=1, **values):
    """Each has a roid of its own, which is the same in every call with these values."""
    own = repr(sorted(values.items()))
    return [_USUAL | {"roid": f"{zlib.crc32(own.encode())}-{n}"} | values for n in range(number)]


def messy_rows(seed, number=600, finite=False):
    """Nulls everywhere, look-alike segments, extreme IDs, one code under two types, and scores out of range."""
    draw = random.Random(seed)
    choices = {
        "roid": [None, HOSTILE, *(f"{case}{n}" for case in "aZé" for n in range(3000))],
        "payer_name": [None, "Aetna", HOSTILE],
        "provider_id": [None, "", *(f"p{n}" for n in range(150))],
        "provider_type": [None, "hospital", HOSTILE, *PROVIDER_TYPES[:3]],
        "state": [None, "OH", HOSTILE],
        "payer_id": [None, "76", "076", "7", HOSTILE],
        "network_id": [None, 0, -(2**63), 2**63 - 1, 2**63 - 2, *range(1, 70)],
        "network_name": [None, "PPO", "ppo", "Ünï", HOSTILE],
        "billing_code": [None, *map(str, range(60))],
        "billing_code_type": [None, "MS-DRG", "APR-DRG"],
        "bill_type": [None, "", "Inpatient", "Outpatient"],
        SCORE: [None, -1, 6, *range(6)],
        "canonical_method_rate_type": [None, "raw: a", "Raw: a", HOSTILE],
    } | {
        name: [None] * 25 + [0.0, -5.5, 1.7e308] + ([] if finite else [math.nan, math.inf, -math.inf])
        for name in [*RATES, "canonical_rate"]
    }
    return [{name: draw.choice(values) for name, values in choices.items()} for _ in range(number)]


def write_parquet(path, table, types=TYPES):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = ", ".join(f"CAST(row ->> '{name}' AS {kind}) AS \"{name}\"" for name, kind in types.items())
    texts = [{name: None if value is None else str(value) for name, value in row.items()} for row in table]
    query = f"SELECT {values} FROM (SELECT unnest(CAST(CAST(? AS JSON) AS JSON[])) AS row)"
    duckdb.sql(query, params=[json.dumps(texts)]).write_parquet(str(path))
    return path


class Checked:
    """What a checkpoint left in a local report folder."""

    def __init__(self, summary):
        self.status, self.notes, self.baseline = summary.status, " ".join(summary.notes), summary.baseline
        self.summary = summary
        self.flags = {flag.code: flag.message for flag in summary.flags}
        self.folder = Path(summary.report_path).parent
        self.markdown = Path(summary.report_path).read_text()
        self.result = json.loads(Path(summary.result_path).read_text())
        self.sections = {section["name"]: section for section in self.result["sections"]}

    def flag(self, code):
        (flag,) = (flag for flag in self.result["flags"] if flag["code"] == code)
        return flag

    @property
    def figures(self):
        return {name: _figures(section) for name, section in self.sections.items()}

    def findings(self, code):
        return [f"{segment['name']}: {segment['finding']}" for segment in self.flag(code)["segments"]]


def _figures(section):
    keys = [column["name"] for column in section["columns"] if column["kind"] == "key"]
    names = [column["name"] for column in section["columns"] if column["kind"] not in ("key", "text")]
    found = {tuple(row[key] for key in keys): {name: row[name] for name in names} for row in section["rows"]}
    assert len(found) == len(section["rows"])
    return found | ({(): section["total"]} if section["total"] else {})


class OnParquet:
    _numbers = count()

    def __init__(self, folder):
        self.folder, self.settings = folder, Settings(home=folder / "home")

    def load(self, name, table, types):
        """Returns the parameters that find the table."""
        return {"parquet_dir": str(write_parquet(self.folder / "tables" / f"{name}.parquet", table, types).parent)}

    def query(self, text):
        return duckdb.sql(text).fetchall()

    def check(self, checkpoint, table, types=TYPES, **parameters):
        """Each call is a build of its own, unless it names one. With `table` None, the table doesn't exist."""
        parameters = {"sub_version": f"m{next(self._numbers)}"} | parameters
        name = "other" if table is None else f"tmp_{checkpoint}_{parameters['sub_version']}"
        source = self.load(f"{name}{next(self._numbers)}" if table is None else name, table or [], types)
        return self.run(checkpoint, **source | parameters)

    def run(self, checkpoint, **parameters):
        try:
            outcome = run_direct(self.settings, **{"checkpoint": checkpoint, "version": "v1"} | parameters)
        except QaFailed as failure:
            outcome = failure.outcome
        return Checked(*outcome.summaries)


class OnPostgres(OnParquet):
    def __init__(self, folder, url, monkeypatch):
        super().__init__(folder)
        self.url = url
        monkeypatch.setenv("HIPPO_CONN_WAREHOUSE", url)

    def load(self, name, table, types):
        target = sql.Identifier("cld_v1", name)
        columns = sql.SQL(", ".join(f'"{column}" {kind}' for column, kind in types.items()))
        with psycopg.connect(self.url) as db:
            db.execute(sql.SQL("CREATE SCHEMA IF NOT EXISTS cld_v1; CREATE TABLE {} ({})").format(target, columns))
            with db.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(target)) as copy:
                for row in table:
                    copy.write_row([row[column] for column in types])
        return {"db_conn_name": "warehouse", "schema_name": "cld_"}

    def query(self, text):
        with psycopg.connect(self.url) as db:
            return db.execute(text).fetchall()


class OnTrino(OnParquet):
    def __init__(self, folder, server, monkeypatch):
        super().__init__(folder)
        self.server = server
        monkeypatch.setenv("HIPPO_CONN_TRINO_DEFAULT", server.url)

    def load(self, name, table, types):
        self.server.attach("cld_v1", name, write_parquet(self.folder / name / "part.parquet", table, types).parent)
        return {"schema_name": "tq_dev.cld_"}

    def query(self, text):
        return self.server.query(text)


def assert_equals_the_oracle(engine, checkpoint, table, payers=()):
    checked = engine.check(checkpoint, table, filter_payer_ids=list(payers), baseline="none")
    figures, flags = expected(checkpoint, table, payers)
    assert checked.figures == figures
    assert checked.flags.keys() == flags
    assert checked.result["row_count"] == len(table)
    return checked
