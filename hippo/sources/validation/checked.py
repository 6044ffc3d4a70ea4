"""A field's column, once a rule has validated it."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from hippo.sources.columns import only

_NO_REASON = pa.scalar(None, pa.string())


class Checked(NamedTuple):
    values: pa.Array  # null where invalid
    reasons: pa.Array | None = None  # null where valid; None if all are
    noise: pa.Array | None = None  # whether a number had float noise, as 12.340000000000002 has

    def refuse(self, mask: pa.Array, reason: str | pa.Array) -> "Checked":
        """Make these values invalid. This reason replaces any that they had."""
        if not mask.true_count:
            return self
        mask = mask.fill_null(False)
        reasons = pc.if_else(mask, reason, _NO_REASON if self.reasons is None else self.reasons)
        return Checked(only(pc.invert(mask), self.values), reasons, self.noise)

    def take(self, indices: pa.Array) -> "Checked":
        return Checked(*(None if column is None else column.take(indices) for column in self))


def invalid_where_null(values: pa.Array, reason: str) -> Checked:
    return Checked(values).refuse(values.is_null(), reason)
