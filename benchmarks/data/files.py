"""Write a delivery: `pharmacies/`, then `claims/` and `reverts/`, or `feed/` and `feed.yaml`; and `expected.json`."""

import json
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import duckdb

from benchmarks.data.deliveries import Delivery, Expected

_HERE = Path(__file__).parent
_RECORDS_AT_ONCE = 500_000
_FEED_COLUMNS = {
    "feed": "TRANSACTION_ID|STATUS|PHARMACY_NPI|RX_NUMBER|FILL_NUMBER|DATE_OF_SERVICE|NDC|QTY|PLAN_PAID|PATIENT_PAID|"
    "DAYS_SUPPLY|GROUP_ID|ADJUDICATED_AT",
    "versioned": "TRANSACTION_ID|STATUS|CLAIM_NBR|SEQUENCE|PHARMACY_NPI|DATE_OF_SERVICE|NDC|QTY|PLAN_PAID|PATIENT_PAID|"
    "DAYS_SUPPLY|GROUP_ID|PAID_ON",
}


def cached(delivery: Delivery, cache: Path) -> tuple[Path, Expected]:
    """The delivery's folder in the cache, written unless it is there in full."""
    folder = cache / delivery.name
    if (folder / "expected.json").exists():
        return folder, Expected(**json.loads((folder / "expected.json").read_text()))
    shutil.rmtree(folder, ignore_errors=True)
    return folder, write(delivery, folder)


def write(delivery: Delivery, folder: Path) -> Expected:
    pharmacies = _write_pharmacies(delivery, folder)
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        for name, value in _variables(delivery).items():
            db.execute(f"SET VARIABLE {name} = ?", [value])
        db.execute(
            "CREATE TABLE pharmacies AS SELECT row_number() OVER (ORDER BY npi) - 1 AS pharmacy, npi "
            "FROM read_csv(?, all_varchar = true)",
            [str(pharmacies)],
        )
        for script in ("events.sql", "ndc.sql", "lines.sql"):
            db.execute((_HERE / "sql" / script).read_text())
        {"feed": _write_feed, "versioned": _write_feed, "array": _write_arrays}.get(delivery.form, _write_json)(
            db, delivery, folder
        )
        (totals,) = db.execute("SELECT expected FROM expected").fetchall()
    expected = Expected(**totals[0])
    (folder / "expected.json").write_text(json.dumps(asdict(expected)))
    return expected


def _variables(delivery: Delivery) -> dict[str, object]:
    earlier = delivery.follows or delivery
    open_days = min(delivery.shape.latest_revert_days + 1, earlier.days) if delivery.follows else 0
    return asdict(delivery.shape) | {
        "noisy_share": 1 if delivery.form == "noisy" else delivery.shape.noisy_share,
        "ndc_separator": "-" if delivery.form == "hyphenated" else "",
        "first_day": delivery.first_day,
        "seed": _seed(delivery),
        "claims": delivery.claims,
        "days": delivery.days,
        "earlier_seed": _seed(earlier),
        "earlier_claims": earlier.claims,
        "earlier_days": earlier.days,
        "earlier_first_number": earlier.claims * (earlier.days - open_days) // earlier.days,
    }


def _seed(delivery: Delivery) -> int:
    return zlib.crc32(f"{delivery.shape.name} {delivery.claims} {delivery.first_day} {delivery.days}".encode())


def _write_pharmacies(delivery: Delivery, folder: Path) -> Path:
    chains = delivery.shape.pharmacies // 40
    rows = (f"{npi(n)},chain {n % 12 if n % 3 else n % chains}\n" for n in range(delivery.shape.pharmacies))
    path = _new_file(folder / "pharmacies" / "pharmacies.csv")
    path.write_text("npi,chain\n" + "".join(rows))
    return path


def npi(number: int) -> str:
    """With a right Luhn digit, over the prefix 80840."""
    stem = str(100_000_000 + 1_597 * number)
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in stem[::2])
    return stem + str(-(24 + doubled + sum(map(int, stem[1::2]))) % 10)


def _write_json(db: duckdb.DuckDBPyConnection, delivery: Delivery, folder: Path) -> None:
    for kind, name, _, text in _files(db, delivery, "json_lines", ",\n"):
        _new_file(folder / kind / f"{name}.json").write_text(f"[{text}]\n")


def _write_arrays(db: duckdb.DuckDBPyConnection, delivery: Delivery, folder: Path) -> None:
    """One file for each kind."""
    for kind, _, _, text in _files(db, delivery, "json_lines", ",\n"):
        with _new_file(folder / kind / "all.json").open("a") as file:
            file.write((",\n" if file.tell() else "[") + text)
    for path in folder.glob("*/all.json"):
        with path.open("a") as file:
            file.write("]\n")


def _write_feed(db: duckdb.DuckDBPyConnection, delivery: Delivery, folder: Path) -> None:
    for kind, name, rows, text in _files(db, delivery, f"{delivery.form}_lines", "\n"):
        _new_file(folder / kind / f"{name}.txt").write_text(
            f"HDR|{name}\n{_FEED_COLUMNS[delivery.form]}\n{text}\nTRL|{rows}\n"
        )
    shutil.copy(_HERE / f"{delivery.form}.yaml", folder / "feed.yaml")


def _files(
    db: duckdb.DuckDBPyConnection, delivery: Delivery, lines: str, separator: str
) -> Iterator[tuple[str, str, int, str]]:
    """Each file's kind, name, count of records and text."""
    ((files,),) = db.execute("SELECT max(file) + 1 FROM sent").fetchall()
    step = max(1, files * _RECORDS_AT_ONCE // delivery.claims)
    query = (
        f"SELECT kind, file, count(*), string_agg(line, '{separator}' ORDER BY sent_second, n) FROM {lines} "
        "WHERE file >= ? AND file < ? GROUP BY kind, file ORDER BY kind, file"
    )
    for first in range(0, files, step):
        for kind, number, count, text in db.execute(query, [first, first + step]).fetchall():
            day = delivery.first_day + timedelta(number)
            yield kind, str(day) if delivery.shape.daily else f"{delivery.first_day}-{number:04d}", count, text


def _new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
