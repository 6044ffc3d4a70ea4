"""Decide what each record counts for. This is DuckDB alone, so it needs no server.

`declare` makes the empty tables that `fetch` fills. The steps then leave their results in tables, which `store` copies.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq

from hippo.db.engine import Engine, EngineStatements, Rows, open_parquet
from hippo.ledger.core import netted
from hippo.ledger.core.columns import LISTS, declared
from hippo.model import RECONCILED, RECORD, STATE
from hippo.sources.id_key import IdKey

TABLES, TRUST, OUTCOMES, MOVEMENTS, BALANCES = (
    EngineStatements(Path(__file__).with_name(name), **LISTS)
    for name in ("tables", "trust", "outcomes", "movements", "balances")
)


@dataclass(frozen=True)
class Occasion:
    """What the steps need to know of the revision."""

    revision: int
    today: date
    only_cause: str | None  # a decision is the one cause of all that it moves
    id_key: IdKey | None


def staged_rows(staged: Path) -> list[Rows]:
    files = (pq.read_metadata(path) for name in ("claims", "reverts") for path in _staged(staged, name))
    groups = (file.row_group(number) for file in files for number in range(file.num_row_groups))
    return [Rows(group.num_rows, group.total_byte_size) for group in groups]


def declare(engine: Engine, staged: Path, new_files: list[int]) -> None:
    """The delivered rows are those of the new files, in the Parquet files below `staged`."""
    columns = {"record": RECORD, "state": STATE, "reconciled": RECONCILED}
    TABLES.run(engine, "declare", **{f"declared_{name}": declared(listed) for name, listed in columns.items()})
    engine.execute("INSERT INTO new_files SELECT unnest(?)", [new_files])
    for view, paths in {
        "staged_records": _staged(staged, "claims") + _staged(staged, "reverts"),
        "staged_ignored": _staged(staged, "ignored"),
    }.items():
        if paths:
            open_parquet(engine, view, paths)


def find_repeats(engine: Engine) -> None:
    if TRUST.all(engine, "repeats")[0]["mostly_repeats"]:
        TRUST.run(engine, "copy_new_records")


def find_lone_claims(engine: Engine, occasion: Occasion) -> None:
    """Decide which records are trusted. After that the view `lone_claims` is final, and can be stored."""
    TRUST.run(engine, "trust")
    OUTCOMES.run(engine, "choose_rows_to_net", is_run=occasion.only_cause is None)


def net(engine: Engine, occasion: Occasion) -> None:
    """After this the tables `versions` and `ended` are final too."""
    OUTCOMES.run(engine, "gather_rows_to_net")
    netted.fill(engine, OUTCOMES.text("rows_to_net"), occasion.id_key)
    TRUST.run(engine, "id_causes")
    OUTCOMES.run(engine, "outcomes")


def add_up(engine: Engine, occasion: Occasion) -> None:
    MOVEMENTS.run(engine, "movements", only_cause=occasion.only_cause, today=occasion.today)
    BALANCES.run(engine, "balances")


def _staged(folder: Path, name: str) -> list[str]:
    return sorted(map(str, folder.rglob(f"*{name}.parquet")))
