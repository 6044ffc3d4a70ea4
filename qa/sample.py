"""A sample of a table's rows, chosen by key so that two tables keep the same ones. It outlives the table.

Each key has a position: itself if it is a hexadecimal hash, as in CLD, and otherwise its MD5. A network keeps the rows
whose position is below its cut, and a small network keeps a larger fraction than a large one.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hippo.storage import Store
from qa.labels import Labels
from qa.names import PAIR, Pair

KEY = "roid"
NON_OUTLIER = "non_outlier"  # 1 or null, so that losing a good score reads like losing a rate
_CUT_DIGITS = 8


class Stratum(NamedTuple):
    """How one network is sampled."""

    fraction: float = 1
    hashed: bool = False

    @property
    def cut(self) -> str:
        return format(int(self.fraction * 16**_CUT_DIGITS), f"0{_CUT_DIGITS}x")


@dataclass
class Sample:
    table: pa.Table  # the key and the labels as text, and the rates as doubles
    strata: Mapping[Pair, Stratum]
    only_rates: bool = False  # it holds some rates of each network, so a row that it lacks may still exist

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.table.select(self._columns(pa.string())))

    @property
    def rate_columns(self) -> list[str]:
        return [name for name in self._columns(pa.float64()) if name != NON_OUTLIER]

    def values(self, column: str) -> np.ndarray:
        """NaN stands for no value, and for one that isn't finite."""
        if column not in self.table.column_names:
            return np.full(len(self.table), np.nan)
        values = self.table[column].to_numpy()
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    def overlap(self, other: "Sample") -> np.ndarray:
        """For each row, the fraction of its network that both samples cover, or 0 if the other leaves its key out."""
        codes, pairs = self.labels.groups(PAIR)
        own, others = ([side.strata.get((pair[0], pair[1]), Stratum()) for pair in pairs] for side in (self, other))
        fractions = np.array([min(one.fraction, two.fraction) for one, two in zip(own, others, strict=True)])[codes]
        # Where a network's keys changed their form, none should match, so all of them count.
        narrower = [
            two.fraction < one.fraction and (one.fraction == 1 or one.hashed == two.hashed)
            for one, two in zip(own, others, strict=True)
        ]
        for hashed in (False, True):
            chosen = np.array(narrower, bool) & np.array([each.hashed == hashed for each in others], bool)
            if len(rows := np.flatnonzero(chosen[codes])):
                keys = self.table[KEY].take(rows)
                cuts = pa.array([each.cut for each in others]).take(codes[rows])
                outside = pc.greater_equal(_md5(keys.to_pylist()) if hashed else keys, cuts)
                fractions[rows[np.asarray(outside)]] = 0
        return fractions

    def _columns(self, kind: pa.DataType) -> list[str]:
        return [field.name for field in self.table.schema if field.type == kind and field.name != KEY]


def _md5(keys: Iterable[str]) -> pa.Array:
    return pa.array([hashlib.md5(key.encode(), usedforsecurity=False).hexdigest() for key in keys])


def write_sample(store: Store, folder: str, checkpoint: str, sample: Sample | None) -> None:
    """With none, an empty file replaces an earlier attempt's."""
    written = pa.BufferOutputStream()
    if sample:
        strata = json.dumps([[*pair, *stratum] for pair, stratum in sample.strata.items()])
        table = sample.table.replace_schema_metadata({"strata": strata})
        pq.write_table(table, written, use_dictionary=sample.labels.roles, write_statistics=False)
    store.write(f"{folder}/data/{checkpoint}_sample.parquet", written.getvalue().to_pybytes())


def read_sample(store: Store, folder: str, checkpoint: str) -> Sample | None:
    """None if it is absent or damaged."""
    stem = f"{folder}/data/{checkpoint}_sample"
    try:
        if (content := store.read(f"{stem}.parquet")) is None:
            return _from_json(json.loads(store.read(f"{stem}.json") or b""))
        table = pq.ParquetFile(pa.BufferReader(content)).read().combine_chunks()
        strata = json.loads(table.schema.metadata[b"strata"])
    except (ValueError, KeyError):
        return None
    return Sample(table, {(payer, network): Stratum(*rest) for payer, network, *rest in strata})


def _from_json(stored: dict) -> Sample:
    """As 0.3.0 stored it: for each network and column, the lowest keys that had a rate."""
    columns = sorted({network["column"] for network in stored["networks"]})
    rows: dict[str, dict] = {}
    for network in stored["networks"]:
        for key, rate in zip(network["roids"], network["rates"], strict=True):
            rows.setdefault(key, {KEY: key})[network["column"]] = rate
    schema = pa.schema([(KEY, pa.string()), *((name, pa.float64()) for name in columns)])
    return Sample(pa.Table.from_pylist(list(rows.values()), schema), {}, only_rates=True)
