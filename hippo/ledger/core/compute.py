"""Decide what each record counts for. This is DuckDB alone, so it needs no server.

`declare` makes the empty tables that `fetch` fills. The steps then leave their results in tables, which `store` copies.
"""

from datetime import date
from pathlib import Path

import pyarrow.parquet as pq

from hippo.db.engine import Engine, EngineStatements, Rows, open_parquet
from hippo.ledger.core import netted
from hippo.ledger.core.columns import LISTS
from hippo.sources.id_key import IdKey

TABLES, TRUST, OUTCOMES, MOVEMENTS, BALANCES = (
    EngineStatements(Path(__file__).with_name(name), **LISTS)
    for name in ("tables", "trust", "outcomes", "movements", "balances")
)


def staged_rows(staged: Path) -> list[Rows]:
    files = (pq.read_metadata(path) for path in _staged(staged, "claims", "reverts"))
    groups = (file.row_group(number) for file in files for number in range(file.num_row_groups))
    return [Rows(group.num_rows, group.total_byte_size) for group in groups]


def declare(engine: Engine, staged: Path) -> None:
    """The delivered rows are those of the new files, in the Parquet files below `staged`."""
    TABLES.run(engine, "declare")
    for view, names in (("staged_records", ("claims", "reverts")), ("staged_ignored", ("ignored",))):
        if paths := _staged(staged, *names):
            open_parquet(engine, view, paths)


def find_repeats(engine: Engine) -> None:
    if TRUST.all(engine, "repeats")[0]["mostly_repeats"]:
        TRUST.run(engine, "copy_new_records")


def find_lone_claims(engine: Engine, is_run: bool) -> None:
    """Decide which records are trusted. After that the view `lone_claims` is final, and can be stored."""
    TRUST.run(engine, "trust")
    OUTCOMES.run(engine, "choose_rows_to_net", is_run=is_run)


def net(engine: Engine, id_key: IdKey | None) -> None:
    """After this the tables `versions` and `ended` are final too."""
    OUTCOMES.run(engine, "gather_rows_to_net")
    netted.fill(engine, OUTCOMES.text("rows_to_net"), id_key)
    TRUST.run(engine, "id_causes")
    OUTCOMES.run(engine, "outcomes")


def add_up(engine: Engine, only_cause: str | None, today: date) -> None:
    """A decision is the `only_cause` of all that it moves."""
    MOVEMENTS.run(engine, "movements", only_cause=only_cause, today=today)
    BALANCES.run(engine, "balances")


def _staged(folder: Path, *names: str) -> list[str]:
    return [str(path) for name in names for path in sorted(folder.rglob(f"*{name}.parquet"))]
