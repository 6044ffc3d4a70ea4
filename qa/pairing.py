"""Two samples side by side: the newer one's rows, followed by the rows that only the older one has."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qa.labels import Labels
from qa.sample import KEY, Sample


class Pairing:
    def __init__(self, old: Sample, new: Sample, old_name: str) -> None:
        self.old_sample, self.new_sample = old, new
        self.old_name = old_name  # what messages call the older side: January, or a stage
        partners = pc.index_in(new.table[KEY], value_set=old.table[KEY].combine_chunks()).fill_null(-1).to_numpy()
        in_old, in_new = old.overlap(new), new.overlap(old)
        lost = (in_old > 0) & (not old.only_rates)
        lost[partners[partners >= 0]] = False
        self._gone_rows = np.flatnonzero(lost)
        self._old_rows = np.concatenate([partners, self._gone_rows])
        self.gone = np.arange(len(self._old_rows)) >= len(partners)
        self.matched = (self._old_rows >= 0) & ~self.gone
        fractions = np.concatenate([in_new, in_old[self._gone_rows]])
        self.added = (self._old_rows < 0) & (fractions > 0) & (not old.only_rates)
        # How many of the table's rows each one stands for.
        self.weights = 1 / np.where(fractions > 0, fractions, 1)
        self._values: dict[tuple[str, str], np.ndarray] = {}

    @property
    def columns(self) -> list[str]:
        """The rate columns that both sides have."""
        return [name for name in self.new_sample.rate_columns if name in self.old_sample.rate_columns]

    @cached_property
    def labels(self) -> Labels:
        if not len(self._gone_rows):
            return self.new_sample.labels
        gone = self.old_sample.table.select(self._shared_roles).take(self._gone_rows)
        return Labels(pa.concat_tables([self.new_sample.table.select(self._shared_roles), gone]), len(self.gone))

    @cached_property
    def old_labels(self) -> Labels:
        """Null for the rows that only the newer side has."""
        rows = pa.array(self._old_rows, mask=self._old_rows < 0)
        return Labels(self.old_sample.table.select(self._shared_roles).take(rows), len(rows))

    def old(self, column: str) -> np.ndarray:
        if ("old", column) not in self._values:
            self._values["old", column] = np.append(self.old_sample.values(column), np.nan)[self._old_rows]
        return self._values["old", column]

    def new(self, column: str) -> np.ndarray:
        if ("new", column) not in self._values:
            self._values["new", column] = self.padded(self.new_sample.values(column))
        return self._values["new", column]

    def padded(self, values: np.ndarray) -> np.ndarray:
        """Values of the newer sample's rows, with NaN for the rows that are gone."""
        return np.concatenate([values, np.full(len(self._gone_rows), np.nan)])

    def relabelled(self, role: str) -> np.ndarray:
        old, new = self.old_labels.table[role], self.labels.table[role]
        return self.matched & np.asarray(pc.fill_null(pc.not_equal(old, new), pc.xor(old.is_null(), new.is_null())))

    @property
    def _shared_roles(self) -> list[str]:
        return [role for role in self.new_sample.labels.roles if role in self.old_sample.labels.roles]
