"""Every command and shipped query on a national ledger, the default run through Prefect, and an upgrade."""

import json
import shlex
import socket
from pathlib import Path

from benchmarks.data import NATIONAL, Delivery
from benchmarks.measure import Failed
from benchmarks.results import check_memory, ratio, show
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

QUERIES = Path(__file__).parents[2] / "queries"
# In this order, on a ledger of a year, a further day and a file that disputes one claim.
COMMANDS = [
    "--help",
    "export",
    "export --parquet",
    "metrics",
    "report",
    "qa claims --direct",
    "revisions",
    "diff 1 2",
    "diff 0 3 --month 2025-06",
    "explain {claim}",
    "conflicts",
    "resolve {claim} --keep 1 --reason benchmark",
    "resolve {claim} --undo --reason benchmark",
    "withdraw {file} --reason benchmark",
    "withdraw {file} --undo --reason benchmark",
    "verify",
]


def commands(bench: Bench) -> None:
    """Every command and shipped query."""
    year = Delivery(NATIONAL, bench.claims)
    file = bench.files(year)[0] / "claims" / "2025-06-01.json"
    claim = json.loads(file.read_text())[0]
    with bench.ledger() as ledger, bench.ledger() as restored:
        ledger.load(year, *LOAD_ONLY)
        day = year.then(bench.claims // 365, days=1)
        timings = {title: ledger.load(day, *LOAD_ONLY) for title in ("run, a further day", "run, with nothing new")}
        (dispute := ledger.home / "dispute.json").write_text(json.dumps(claim | {"price": 1}))
        ledger.hippo("run", "--claim-dir", dispute, *LOAD_ONLY)
        for title, timing in timings.items():
            show(title, timing)
        for command in COMMANDS:
            timings[command] = ledger.hippo(
                *(word.format(claim=claim["id"], file=file) for word in shlex.split(command))
            )
            show(command.removesuffix(" --reason benchmark"), timings[command])
        restored.environment["HIPPO_RETAINED_URL"] = str(ledger.home / "retained")
        timings["rebuild"] = restored.hippo("rebuild")
        show("rebuild", timings["rebuild"])
        if restored.hippo("revisions", "--json").result != ledger.hippo("revisions", "--json").result:
            raise Failed("The rebuilt ledger differs.")
        time_queries(ledger)
    check_memory("Every command", list(timings.values()))


def time_queries(ledger: Ledger) -> None:
    if not (queries := sorted(QUERIES.glob("*.sql"))):
        raise Failed(f"There are no queries in {QUERIES}.")
    period = ("-v", "ON_ERROR_STOP=1", "-v", "start_date=2025-01-01", "-v", "end_date=2026-01-01")
    for query in queries:
        options = ("-c", "SET statement_timeout = 0", "--csv", "--output", ledger.home / "rows.csv", "-f", query)
        show(f"{query.name}, the whole year", ledger.hippo("db", "psql", "--", *period, *options))


def prefect(bench: Bench) -> None:
    """The default `hippo run`, which goes through Prefect and exports, beside `--direct`."""
    year = Delivery(NATIONAL, bench.claims)
    with bench.ledger() as direct, bench.ledger() as flow, socket.create_server(("127.0.0.1", 0)) as free:
        flow.environment["HIPPO_PREFECT_PORT"] = str(free.getsockname()[1])
        free.close()
        try:
            pharmacies = bench.files(year)[0] / "pharmacies"
            show("A first run, which starts the server", flow.hippo("run", "--pharmacy-dir", pharmacies))
            direct.hippo("run", "--direct", "--pharmacy-dir", pharmacies)
            for title, delivery in {"A year": year, "A further day": year.then(bench.claims // 365, days=1)}.items():
                plain = show(f"{title}, direct", direct.load(delivery, "--direct"))
                ratio(f"{title}, seconds that Prefect adds", show(f"{title}, by default", flow.load(delivery)) - plain)
        finally:
            flow.hippo("down")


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
