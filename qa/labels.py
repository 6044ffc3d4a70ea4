"""The payer, state, provider type and other labels of rows, as small numbers that NumPy can count."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qa.flags import Place

# The roles that rows are broken down by, and those that identify their provider and service.
SEGMENT_ROLES = ("payer_id", "network_id", "state", "provider_type", "billing_code_type", "bill_type")
LABEL_ROLES = (*SEGMENT_ROLES, "provider_id", "billing_code")


class Groups(NamedTuple):
    codes: np.ndarray  # each row's group
    values: Sequence[tuple[str | None, ...]]  # each group's value of every role


class _Encoded(NamedTuple):
    codes: np.ndarray
    dictionary: pa.Array


class Labels:
    def __init__(self, table: pa.Table, rows: int | None = None) -> None:
        self.table, self.roles, self.count = table, table.column_names, len(table) if rows is None else rows
        self._encoded: dict[str, _Encoded] = {}
        self._codes: dict[tuple[str, ...], np.ndarray] = {}

    def codes(self, roles: Sequence[str]) -> np.ndarray:
        """A number for each row, which rows share when they agree in these roles. An absent role counts as null."""
        if (key := tuple(role for role in roles if role in self.roles)) not in self._codes:
            codes = self.codes(key[:-1]) if key else np.zeros(self.count, np.intp)
            if key:
                last = self._encode(key[-1])
                codes = codes * len(last.dictionary) + last.codes
                if codes.max(initial=0) > 4 * self.count:
                    codes = np.unique(codes, return_inverse=True)[1]
            self._codes[key] = codes
        return self._codes[key]

    def groups(self, roles: Sequence[str]) -> Groups:
        codes = self.codes(roles)
        example = np.full(codes.max(initial=-1) + 1, -1)
        example[codes] = np.arange(self.count)
        rows = example[example >= 0]
        values = [
            self.table[role].take(rows).to_pylist() if role in self.roles else [None] * len(rows) for role in roles
        ]
        return Groups((np.cumsum(example >= 0) - 1)[codes], list(zip(*values, strict=True)))

    def place(self, roles: Sequence[str], row: int) -> Place:
        return {role: self.table[role][row].as_py() for role in roles if role in self.roles}

    def rows_in(self, place: Place) -> np.ndarray:
        inside = np.full(self.count, place.keys() <= set(self.roles))
        for role in place.keys() & set(self.roles):
            codes, dictionary = self._encode(role)
            values = dictionary.to_pylist()
            inside &= codes == (values.index(place[role]) if place[role] in values else -1)
        return inside

    def shared(self, rows: np.ndarray) -> Place:
        """The labels that all of these rows have in common."""
        alike = [role for role in SEGMENT_ROLES if np.ptp(self.codes([role])[rows]) == 0]
        return self.place(alike, rows[0])

    def _encode(self, role: str) -> _Encoded:
        if role not in self._encoded:
            encoded = self.table[role].combine_chunks().dictionary_encode(null_encoding="encode")
            self._encoded[role] = _Encoded(encoded.indices.to_numpy().astype(np.intp), encoded.dictionary)
        return self._encoded[role]
