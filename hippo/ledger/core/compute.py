"""Decide what each record counts for. This is DuckDB alone, so it needs no server.

`declare` makes the empty tables that `fetch` fills. The steps then leave their results in tables, which `store` copies.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hippo.db.engine import Engine, EngineStatements, Rows, open_parquet
from hippo.ledger.core import netting
from hippo.ledger.core.columns import LISTS, declared
from hippo.model import RECONCILED, RECORD, STATE
from hippo.sources.id_key import IdKey

TABLES, TRUST, OUTCOMES, MOVEMENTS, BALANCES = (
    EngineStatements(Path(__file__).with_name(name), **LISTS)
    for name in ("tables", "trust", "outcomes", "movements", "balances")
)
_ROWS_AT_ONCE = 20_000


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
    TRUST.run(engine, "repeats")


def find_lone_claims(engine: Engine, occasion: Occasion) -> None:
    """Decide which records are trusted. After that the view `lone_claims` is final, and can be stored."""
    TRUST.run(engine, "trust")
    OUTCOMES.run(engine, "choose_rows_to_net", is_run=occasion.only_cause is None)


def net_and_add_up(engine: Engine, occasion: Occasion) -> None:
    OUTCOMES.run(engine, "gather_rows_to_net")
    _net(engine, occasion.id_key)
    OUTCOMES.run(engine, "outcomes")
    MOVEMENTS.run(engine, "movements", only_cause=occasion.only_cause, today=occasion.today)
    BALANCES.run(engine, "balances")


def _staged(folder: Path, name: str) -> list[str]:
    return sorted(map(str, folder.rglob(f"*{name}.parquet")))


def _net(engine: Engine, id_key: IdKey | None) -> None:
    """Fill the table `netted`, a key at a time."""
    batches = engine.cursor().sql(OUTCOMES.text("rows_to_net")).to_arrow_reader(_ROWS_AT_ONCE)
    done: list[netting.Row] = []
    for (_, rules), group in groupby(chain.from_iterable(_rows(batch, id_key) for batch in batches), itemgetter(0)):
        netting.net(rules, rows := [row for *_, row in sorted(group)])
        done += rows
        if len(done) >= _ROWS_AT_ONCE:
            _insert(engine, done)
            done = []
    _insert(engine, done)


def _rows(batch: pa.RecordBatch, id_key: IdKey | None) -> Iterator[tuple[Any, ...]]:
    """Each row after its key and what it sorts by. Ties go by the unkeyed ID, which all ledgers share."""
    keys, rules, ids, places, actions, orders, prices, *rest = (column.to_pylist() for column in batch.columns)
    if id_key and any(rules):
        unkeyed = id_key.decrypt(b"".join(ids))
        ids = [unkeyed[16 * n : 16 * n + 16] if rules[n] else id_ for n, id_ in enumerate(ids)]
    rows = map(netting.Row, places, actions, orders, [price and Decimal(price) for price in prices], *rest)
    return zip(zip(keys, rules, strict=True), orders, ids, places, rows, strict=True)


def _insert(engine: Engine, rows: list[netting.Row]) -> None:
    columns = {
        "place": pa.array([row.place for row in rows], pa.int64()),
        "outcome": pa.array([row.outcome for row in rows], pa.string()),
        "other": pa.array([row.other and row.other.place for row in rows], pa.int64()),
    }
    engine.from_arrow(pa.table(columns)).insert_into("netted")
