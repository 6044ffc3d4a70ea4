"""The delimited feed's rows in each other layout that a feed file can describe."""

import bz2
import shutil
import zipfile
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pyarrow as pa
import yaml

from benchmarks.data import NATIONAL, Delivery
from benchmarks.measure import Failed, Timing
from benchmarks.results import ratio, show
from benchmarks.sections.loads import Contender, race
from benchmarks.workbench import LOAD_ONLY, Bench, Ledger

Rows = list[list[str]]  # the header first
_WIDTH = 20
_MONEY = ("PLAN_PAID", "PATIENT_PAID")


class Layout(NamedTuple):
    write: Callable[[Path, Rows], object]
    keys: Callable[[list[str], dict[str, Any]], dict[str, Any]] = lambda header, feed: {}


def _text(rows: Rows, records: int | None = None) -> bytes:
    lines = ["HDR", *map("|".join, rows), f"TRL|{len(rows) - 1 if records is None else records}", ""]
    return "\n".join(lines).encode()


def _changed(rows: Rows, columns: tuple[str, ...], how: Callable[[str], str]) -> Rows:
    places = {rows[0].index(column) for column in columns}
    return [rows[0], *([how(cell) if at in places else cell for at, cell in enumerate(row)] for row in rows[1:])]


def _punched(amount: str) -> str:
    cents = f"{abs(Decimal(amount)) * 100:08.0f}"
    return cents[:-1] + ("}JKLMNOPQR" if amount.startswith("-") else "{ABCDEFGHI")[int(cents[-1])]


def _fixed(path: Path, rows: Rows) -> None:
    lines = ("".join(cell.ljust(_WIDTH) for cell in row) for row in _changed(rows, _MONEY, _punched)[1:])
    path.write_text("\n".join(["HDR", *lines, f"TRL{len(rows) - 1:09d}", ""]))


def _fixed_keys(header: list[str], feed: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": "fixed",
        "columns": {name: f"{at * _WIDTH + 1}-{(at + 1) * _WIDTH}" for at, name in enumerate(header)},
        "trailer": {"starts_with": "TRL", "count_field": "4-12"},
        "fields": feed["fields"] | {"price": {"sum": list(_MONEY), "implied_decimals": 2, "overpunch": True}},
    }


def _database_export(path: Path, rows: Rows) -> None:
    header, *records = _changed(rows, _MONEY, lambda cell: cell if Decimal(cell) else "NULL")
    path.write_bytes(_text([[name.replace("PATIENT", "PAT") for name in header], *records]))


def _database_keys(header: list[str], feed: dict[str, Any]) -> dict[str, Any]:
    fields = feed["fields"] | {"price": {"sum": list(_MONEY), "default": "0"}}
    return {"empty_values": ["NULL"], "aliases": {"PATIENT_PAID": ["PAT_PAID"]}, "fields": fields}


def _with_control_file(path: Path, rows: Rows) -> None:
    places = [rows[0].index(column) for column in _MONEY]
    path.write_text("\n".join(["HDR", *map("|".join, rows), ""]))
    path.with_suffix(".ctl").write_text(f"{len(rows) - 1}|{sum(Decimal(row[at]) for row in rows[1:] for at in places)}")


def _zip(path: Path, rows: Rows) -> None:
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr(path.name, _text(rows))


def _partitioned(path: Path, rows: Rows) -> None:
    at = rows[0].index("STATUS")
    for status in {row[at] for row in rows[1:]}:
        (folder := path.with_name(f"STATUS={status}")).mkdir(exist_ok=True)
        own = [row[:at] + row[at + 1 :] for row in rows if row[at] in (status, "STATUS")]
        (folder / path.name).write_bytes(_text(own))


def _with_cells(how: Callable[[str], str]) -> Callable[[Path, Rows], object]:
    return lambda path, rows: path.write_bytes(_text(_changed(rows, ("GROUP_ID",), how)))


LAYOUTS = {
    "delimited": Layout(lambda path, rows: path.write_bytes(_text(rows))),
    "fixed-width, overpunched": Layout(_fixed, _fixed_keys),
    "no header": Layout(
        lambda path, rows: path.write_bytes(_text(rows[1:], len(rows) - 1)), lambda header, feed: {"columns": header}
    ),
    "quoting none": Layout(_with_cells(lambda cell: f'"{cell}'), lambda header, feed: {"quoting": "none"}),
    "quoting backslash": Layout(_with_cells(lambda cell: f'"{cell}\\""'), lambda *_: {"quoting": "backslash"}),
    "empty values and an alias": Layout(_database_export, _database_keys),
    "control totals": Layout(
        _with_control_file, lambda *_: {"trailer": {"file": "{stem}.ctl", "count_field": 1, "amount_field": 2}}
    ),
    "partitions": Layout(_partitioned, lambda *_: {"files": "feed/*/*.txt"}),
    "zip": Layout(_zip),
    "zstd": Layout(lambda path, rows: path.with_suffix(".zst").write_bytes(pa.compress(_text(rows), "zstd"))),
    "bzip2": Layout(lambda path, rows: path.with_suffix(".bz2").write_bytes(bz2.compress(_text(rows)))),
}


def feed_in(layout: str, source: Path) -> Path:
    """The feed file of a copy of this delivery's feed, written unless it is there."""
    folder = source / "layouts" / layout.replace(" ", "-")
    if not (definition := folder / "feed.yaml").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "feed").mkdir(parents=True)
        for path in (source / "feed").iterdir():
            rows = [line.split("|") for line in path.read_text().splitlines()[1:-1]]
            LAYOUTS[layout].write(folder / "feed" / path.name, rows)
        feed = yaml.safe_load((source / "feed.yaml").read_text())
        definition.write_text(yaml.safe_dump(feed | LAYOUTS[layout].keys(rows[0], feed)))
    return definition


def layouts(bench: Bench) -> None:
    """The delimited feed as fixed-width text, without a header, packed, and so on."""
    source, expected = bench.files(Delivery(NATIONAL, bench.claims, "feed"))
    right = expected.figures() | {"invalid_records": 0, "conflicted_ids": 0}

    def loading(definition: Path) -> Contender:
        def load(ledger: Ledger) -> Timing:
            timing = ledger.hippo(
                "run", "--json", "--pharmacy-dir", source / "pharmacies", "--feed", definition, *LOAD_ONLY
            )
            if (figures := {name: timing.result[name] for name in right}) != right:
                raise Failed(f"Wrong figures for {definition}: expected {right}, got {figures}")
            return timing

        return load

    timings = dict(zip(LAYOUTS, race(bench, {name: loading(feed_in(name, source)) for name in LAYOUTS}), strict=True))
    seconds = {name: show(name, rounds) for name, rounds in timings.items()}
    cpu = {name: median(one.cpu_seconds for one in rounds) for name, rounds in timings.items()}
    for name in list(LAYOUTS)[1:]:
        ratio(f"{name}, times the delimited feed", seconds[name] / seconds["delimited"], at_most=1.3)
        ratio(f"{name}, times its CPU time", cpu[name] / cpu["delimited"])
