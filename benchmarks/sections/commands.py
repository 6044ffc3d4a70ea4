"""Every command and shipped query on a national ledger, the default run through Prefect, and an upgrade."""

import json
import re
import shlex
import socket

from benchmarks.data import NATIONAL, Delivery
from benchmarks.data.nadac import weekly_files
from benchmarks.measure import Failed, Timing
from benchmarks.results import check_memory, ratio, show
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

_CLAIMS_A_DAY = 27_000  # of ten million a year
# In this order, on a ledger of a year, a further day, and a file with a disputed and an invalid claim.
COMMANDS = [
    "--help",
    "export",
    "export --parquet",
    "metrics",
    "metrics --month 2025-06",
    "metrics --feed default",
    "feeds",
    "report",
    "qa claims --direct",
    "revisions",
    "diff 1 2",
    "diff 1 2 --by pharmacy --csv {csv}",
    "diff 0 3 --month 2025-06",
    "explain {claim}",
    "conflicts",
    "rejects",
    "close 2025-06 {reason}",
    "resolve {claim} --keep 1 {reason}",
    "resolve {claim} --undo {reason}",
    "resolve --prefer {dispute} {reason}",
    "withdraw {file} {reason}",
    "adjustments 2025-06 --csv {csv}",
    "withdraw {file} --undo {reason}",
    "prune --keep 1",
    "verify",
]


def commands(bench: Bench) -> None:
    """Every command."""
    year = Delivery(NATIONAL, bench.claims)
    file = bench.files(year)[0] / "claims" / "2025-06-01.json"
    claim, other = json.loads(file.read_text())[:2]
    with bench.ledger() as ledger, bench.ledger() as restored:
        ledger.load(year, *LOAD_ONLY)
        day = year.then(bench.claims // 365, days=1)
        runs = {"run --dry-run": ["--dry-run"], "run": [], "run, with nothing new": []}
        timings = [ledger.load(day, *LOAD_ONLY, *options) for options in runs.values()]
        for title, timing in zip(runs, timings, strict=True):
            show(f"A further day: {title}", timing)
        (dispute := ledger.home / "dispute.json").write_text(json.dumps([claim | {"price": 1}, other | {"id": ""}]))
        ledger.hippo("run", "--claim-dir", dispute, *LOAD_ONLY)
        values = {"claim": claim["id"], "file": file, "dispute": dispute, "csv": ledger.home / "rows.csv"}
        timings += _time_each(ledger, COMMANDS, **values)
        restored.environment["HIPPO_RETAINED_URL"] = str(ledger.home / "retained")
        timings += _time_each(restored, ["rebuild"])
        if restored.hippo("revisions", "--json").result != ledger.hippo("revisions", "--json").result:
            raise Failed("The rebuilt ledger differs.")
    check_memory("Every command", timings)


def queries(bench: Bench) -> None:
    """A year of weekly NADAC rates, then every shipped query over the whole year."""
    with bench.ledger() as ledger:
        ledger.load(Delivery(NATIONAL, bench.claims), *LOAD_ONLY)
        time_queries(ledger)


def time_queries(ledger: Ledger) -> None:
    rates = weekly_files(NATIONAL.drugs, ledger.bench.folder / "data")
    timings = _time_each(ledger, ["run --direct --no-export --nadac-dir {rates}", "export"], rates=rates)
    names = ledger.hippo("query", "--json").result["queries"]
    whole_year = [f"query {name} {{period}} --csv {{csv}}" for name in names if "kept_column" not in name]
    check_memory("Rates and queries", timings + _time_each(ledger, whole_year, csv=ledger.home / "rows.csv"))


def _time_each(ledger: Ledger, templates: list[str], **values: object) -> list[Timing]:
    """One that fails doesn't stop the others."""
    words = {name: shlex.quote(str(value)) for name, value in values.items()}
    words |= {"reason": "--reason benchmark", "period": "--from 2025-01-01 --to 2026-01-01"}
    timings, failures = [], []
    for template in templates:
        try:
            timings.append(ledger.hippo(*shlex.split(template.format(**words))))
            show(re.sub(r" \{\w+\}", "", template), timings[-1])
        except Failed as failure:
            failures.append(str(failure))
    if failures:
        raise Failed("\n".join(failures))
    return timings


def prefect(bench: Bench) -> None:
    """The default `hippo run`, which goes through Prefect, beside `--direct`. Both export."""
    delivery = Delivery(NATIONAL, bench.claims)
    with bench.ledger() as direct, bench.ledger() as flow, socket.create_server(("127.0.0.1", 0)) as free:
        flow.environment["HIPPO_PREFECT_PORT"] = str(free.getsockname()[1])
        free.close()
        try:
            pharmacies = bench.files(delivery)[0] / "pharmacies"
            show("A first run, which sets up the server", flow.hippo("run", "--pharmacy-dir", pharmacies))
            direct.hippo("run", "--direct", "--pharmacy-dir", pharmacies)
            _compare("A year", [direct.load(delivery, "--direct")], [flow.load(delivery)])
            for server in ("up", "stopped"):
                plain, default = [], []
                for _ in range(bench.rounds):
                    delivery = delivery.then(_CLAIMS_A_DAY, days=1)
                    plain.append(direct.load(delivery, "--direct"))
                    if server == "stopped":
                        flow.hippo("down")
                    default.append(flow.load(delivery))
                _compare(f"A day of {_CLAIMS_A_DAY:,}, server {server}", plain, default)
        finally:
            flow.hippo("down")


def _compare(title: str, direct: list[Timing], default: list[Timing]) -> None:
    plain = show(f"{title}, direct", direct)
    ratio(f"{title}, seconds that Prefect adds", show(f"{title}, by default", default) - plain)


def upgrade(bench: Bench) -> None:
    """Migrate a ledger that the baseline wrote, and add a day to it."""
    if not bench.baseline:
        raise Failed("This section needs --baseline.")
    year = Delivery(NATIONAL, bench.claims)
    with bench.ledger(bench.baseline) as ledger:
        load = show("The baseline's load", ledger.load(year, *LOAD_ONLY))
        ledger.executable = bench.hippo
        ratio("A migration, times the baseline's load", show("db migrate", ledger.hippo("db", "migrate")) / load)
        show("A further day", ledger.load(year.then(bench.claims // 365, days=1), *LOAD_ONLY))
