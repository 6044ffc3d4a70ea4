"""Lopsided ledgers, each beside an ordinary one of the same size. A cost that grows badly shows as a large ratio."""

import json
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from benchmarks.data.files import npi
from benchmarks.measure import Failed, Timing
from benchmarks.results import check_memory, ratio, show
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

_PATIENCE = 60


def _id(number: int) -> str:
    return str(UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def _claim(number: int, **fields: object) -> dict[str, object]:
    usual = {"npi": npi(number % 500), "ndc": f"{number % 199:011}", "price": 10, "quantity": 2}
    return {"id": _id(number), **usual, "timestamp": "2025-03-01T12:00:00", **fields}


def _run(ledger: Ledger, expected: dict[str, int], **kinds: Iterable[dict[str, Any]]) -> Timing:
    """Adds a file of each kind to the ledger's inbox, and runs the inbox."""
    inbox = ledger.home / "inbox"
    for kind in ("claims", "reverts"):
        (inbox / kind).mkdir(parents=True, exist_ok=True)
    for kind, records in kinds.items():
        (inbox / kind / f"{len(list((inbox / kind).iterdir()))}.json").write_text(json.dumps(list(records)))
    (inbox / "pharmacies.csv").write_text("npi,chain\n" + "".join(f"{npi(n)},chain {n % 9}\n" for n in range(500)))
    sources = {"pharmacy": "pharmacies.csv", "claim": "claims", "revert": "reverts"}
    options = [
        f"--{kind}-dir={inbox / name}" for kind, name in sources.items() if kind != "revert" or "reverts" in kinds
    ]
    timing = ledger.hippo("run", "--json", "--accept-anomalies", *options, *LOAD_ONLY, timeout=_PATIENCE)
    if not expected.items() <= timing.result.items():
        raise Failed(f"Wrong figures: expected {expected}, got {timing.result}")
    return timing


def reverts(bench: Bench) -> None:
    """Invalid records after 50,000 reverts of one claim, beside the same after reverts of 50,000 claims."""
    count, seconds = bench.claims // 20, []
    for targets in (count, 1):
        with bench.ledger() as ledger:
            sent = ({"id": _id(n), "claim_id": _id(n % targets), "timestamp": "2025-03-02"} for n in range(count))
            _run(ledger, {"reversed_claims": targets}, claims=map(_claim, range(count)), reverts=sent)
            ledger.as_admin("ANALYZE")
            total = 0
            for invalid in (count // 25, 2 * count):
                records = (_claim(count + total + n, price="10") for n in range(invalid))
                timing = _run(ledger, {"invalid_records": total + invalid}, claims=records)
                seconds.append(show(f"{invalid:,} invalid records, with {targets:,} reversed claims", timing))
                total += invalid
    worst = max(lopsided / even for even, lopsided in zip(seconds[:2], seconds[2:], strict=True))
    ratio(f"Invalid records after {count:,} reverts of one claim, times the ordinary", worst, at_most=1.5)


def variants(bench: Bench) -> None:
    """One ID with 50,000 variants, beside one with a tenth as many."""
    commands = [("conflicts",), ("explain", _id(1)), ("resolve", _id(1), "--keep", "2", "--reason", "benchmark")]
    seconds: dict[str, list[float]] = {}
    for count in (bench.claims // 200, bench.claims // 20):
        with bench.ledger() as ledger:
            timings = {"run": _run(ledger, {"conflicted_ids": 1}, claims=(_claim(1, price=n) for n in range(count)))}
            timings |= {command[0]: ledger.hippo(*command, timeout=_PATIENCE) for command in commands}
        for name, timing in timings.items():
            seconds.setdefault(name, []).append(show(f"{name}, with {count:,} variants", timing))
    for name, (few, many) in seconds.items():
        ratio(f"{name} with ten times the variants, times as long", many / few, at_most=10)
    check_memory(f"One ID with {count:,} variants", list(timings.values()))


def conflicts(bench: Bench) -> None:
    """Listing 100,000 conflicts, beside listing 100."""
    peaks: dict[str, list[float]] = {}
    for count in (100, bench.claims // 10):
        with bench.ledger() as ledger:
            _run(ledger, {"conflicted_ids": count}, claims=(_claim(n // 2, price=n % 2) for n in range(2 * count)))
            for command in ("conflicts", "conflicts --json"):
                show(f"{command}, with {count:,}", timing := ledger.hippo(*command.split(), timeout=_PATIENCE))
                peaks.setdefault(command, []).append(timing.peak_megabytes)
    for command, (few, many) in peaks.items():
        ratio(f"{command} with {count:,}, times the memory with 100", many / few, at_most=1.5)


def old_files(bench: Bench) -> None:
    """What five runs store when their folder keeps 5,000 old files, beside the same with one."""
    grown = []
    for count in (1, bench.claims // 200):
        with bench.ledger() as ledger:
            (inbox := ledger.home / "inbox" / "claims").mkdir(parents=True)
            for number in range(count):
                (inbox / f"old-{number}.json").write_text(json.dumps(_claim(number)))
            _run(ledger, {"in_scope_claims": count})
            before = ledger.database_megabytes()
            runs = [_run(ledger, {"in_scope_claims": count + n + 1}, claims=[_claim(count + n)]) for n in range(5)]
            show(f"One new file beside {count:,} old ones", runs)
            grown.append(ledger.database_megabytes() - before)
    ratio("Bytes that a run stores for each old file", (grown[1] - grown[0]) * 10**6 / 5 / count, at_most=10)


def months(bench: Bench) -> None:
    """The export of claims in 1,200 months, beside as many in 12."""
    count, seconds = bench.claims // 50, []
    for span in (12, 1200):
        with bench.ledger() as ledger:
            days = (f"{1995 + n % span // 12}-{1 + n % 12:02}-{1 + n % 23:02}" for n in range(count))
            _run(ledger, {"in_scope_claims": count}, claims=(_claim(n, timestamp=day) for n, day in enumerate(days)))
            seconds.append(show(f"export of {count:,} claims in {span:,} months", ledger.hippo("export")))
    ratio("An export of 1,200 months, times one of 12", seconds[1] / seconds[0], at_most=1.5)
