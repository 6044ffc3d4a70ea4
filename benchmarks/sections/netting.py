"""What netting costs: a first load beside the baseline, a feed of versions, and month-to-date files."""

from dataclasses import replace
from pathlib import Path

from benchmarks.data import NATIONAL, Delivery
from benchmarks.measure import Failed, Timing
from benchmarks.results import check_memory, ratio, say, show
from benchmarks.sections.loads import against_usual
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

_REPEATED_SHARE = 0.97


def against_baseline(bench: Bench) -> None:
    """A first load of national claims, in turns with the baseline."""
    if not bench.baseline:
        raise Failed("This section needs --baseline.")
    timings: dict[Path, list[Timing]] = {bench.hippo: [], bench.baseline: []}
    for _ in range(bench.rounds):
        for executable, rounds in timings.items():
            with bench.ledger(executable) as ledger:
                rounds.append(ledger.load(Delivery(NATIONAL, bench.claims), *LOAD_ONLY))
    ours, theirs = show("Files to published", timings[bench.hippo]), show("  the baseline", timings[bench.baseline])
    ratio("A first load, times as fast as the baseline", theirs / ours, at_least=1.15)


def versions(bench: Bench) -> None:
    """The same claims as a feed of versions, in which one in 20 replaces an earlier one."""
    against_usual(bench, "A feed of versions", "versioned", 1.4)


def month_to_date(bench: Bench) -> None:
    """A file that repeats 97% of its rows from the day before, beside as many new rows on the same ledger."""
    month = Delivery(NATIONAL, bench.claims, "versioned", days=30)
    folder, other = (
        bench.files(month)[0],
        bench.files(replace(month, first_day=month.end_day, claims=bench.claims + 1))[0],
    )
    (header, rows), (_, other_rows) = _rows(folder), _rows(other)

    def after_yesterday(today: list[str], name: str, more_keys: str) -> tuple[Timing, float]:
        with bench.ledger() as ledger:
            (ledger.home / "feed.yaml").write_text((folder / "feed.yaml").read_text() + more_keys)
            for days_ago in (2, 1):  # so that yesterday's file is mostly repeats too, as on most days of a month
                earlier = rows[: int(_REPEATED_SHARE**days_ago * len(rows))]
                _deliver(ledger, folder, f"202501_{30 - days_ago}", header, earlier)
            before = ledger.database_megabytes()
            return _deliver(ledger, folder, name, header, today), ledger.database_megabytes() - before

    cases = {
        "As many new rows": (other_rows, "202502_28", ""),
        "A month-to-date file": (rows, "202501_30", ""),
        "The same, replacing the one before": (rows, "202501_30", "replace_files: {same: '^[0-9]{6}'}\n"),
    }
    rounds = [[after_yesterday(*case) for case in cases.values()] for _ in range(bench.rounds)]
    measured = {title: [each[place] for each in rounds] for place, title in enumerate(cases)}
    seconds = {title: show(title, [timing for timing, _ in results]) for title, results in measured.items()}
    new, *repeating = cases
    for title in repeating:
        say(f"{title} adds {measured[title][0][1]:,.0f} MB to the database, and new rows {measured[new][0][1]:,.0f}")
        ratio(f"{title}, times as many new rows", seconds[title] / seconds[new], at_most=1)
        ratio(f"{title}, times their disk", measured[title][0][1] / measured[new][0][1], at_most=1)
    if len({measured[title][0][0].result["non_reversed_value"] for title in repeating}) > 1:
        raise Failed("Replacing the earlier file gives another net value than repeating it.")
    check_memory("Month-to-date files", [timing for results in measured.values() for timing, _ in results])


def _rows(folder: Path) -> tuple[str, list[str]]:
    """The header, and the rows of all the feed's files."""
    files = [path.read_text().splitlines() for path in sorted((folder / "feed").iterdir())]
    return files[0][1], [row for lines in files for row in lines[2:-1]]


def _deliver(ledger: Ledger, folder: Path, name: str, header: str, rows: list[str]) -> Timing:
    (ledger.home / "feed").mkdir(exist_ok=True)
    (ledger.home / "feed" / f"{name}.txt").write_text("\n".join(["HDR", header, *rows, f"TRL|{len(rows)}\n"]))
    sources = ("--feed", ledger.home / "feed.yaml", "--pharmacy-dir", folder / "pharmacies")
    return ledger.hippo("run", "--json", *sources, *LOAD_ONLY)
