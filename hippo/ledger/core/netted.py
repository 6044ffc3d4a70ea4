"""Pass the engine's rows through the rules of `netting.py`, and hand their outcomes back."""

from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from hippo.db.engine import Engine
from hippo.ledger.core import netting
from hippo.sources.id_key import IdKey

_ROWS_AT_ONCE = 20_000


def fill(engine: Engine, rows_to_net: str, id_key: IdKey | None) -> None:
    """Fill the table `netted`, a key at a time."""
    batches = engine.cursor().sql(rows_to_net).to_arrow_reader(_ROWS_AT_ONCE)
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
    rows = map(netting.Row, places, actions, orders, [price and int(price) for price in prices], *rest)
    return zip(zip(keys, rules, strict=True), orders, ids, places, rows, strict=True)


def _insert(engine: Engine, rows: list[netting.Row]) -> None:
    columns = {
        "place": pa.array([row.place for row in rows], pa.int64()),
        "outcome": pa.array([row.outcome for row in rows], pa.string()),
        "other": pa.array([row.other and row.other.place for row in rows], pa.int64()),
    }
    engine.from_arrow(pa.table(columns)).insert_into("netted")
