"""Taking a table's sample, and setting it beside those of earlier builds."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qa.config import SCORED
from qa.labels import LABEL_ROLES
from qa.names import PAIR, Pair
from qa.pairing import Pairing
from qa.results import Result
from qa.sample import KEY, NON_OUTLIER, Sample, Stratum, read_sample
from qa.sql import term

if TYPE_CHECKING:
    from qa.checks.scan import Scan

_OF_THE_TABLE = 40_000
# So that small networks can be checked too, they share this many rows, within these bounds for each.
_OF_THE_NETWORKS, _FEWEST, _MOST = 60_000, 150, 1_000
_AT_MOST = 300_000  # with thousands of networks, each gets fewer
_HEX_HASH = "^[0-9a-f-]{16,}$"
_NATURAL_KEY = ("payer_id", "network_id", "provider_id", "billing_code", "billing_code_type", "bill_type")


class Samples:
    def __init__(self, scan: "Scan") -> None:
        self._scan = scan

    @cached_property
    def own(self) -> Sample | None:
        """None for a table with no rows, or with nothing that identifies one."""
        counts = self._scan.networks.by_pair()
        if not counts.total() or not self._key:
            return None
        each = min(_MOST, max(_FEWEST, _OF_THE_NETWORKS // len(counts)), _AT_MOST / len(counts))
        roid = self._scan.shape.roles.get("roid")
        hashed = not roid or self._scan.shape.type_of(roid) not in ("text", "binary", "uuid")
        strata = {pair: _stratum(max(_OF_THE_TABLE / counts.total(), each / counts[pair]), hashed) for pair in counts}
        sample = self._take(strata, counts)
        if biased := _biased(sample, counts):
            sample = self._take(strata | {pair: strata[pair]._replace(hashed=True) for pair in biased}, counts)
        return _deduplicated(sample)

    @cached_property
    def earlier(self) -> list[tuple[Result, Sample]]:
        """The baseline's, then its own baseline's and so on, as far as they can be read."""
        found, baselines = [], self._scan.baselines
        for result in baselines.results if self.own else ():
            assert baselines.store and result.build
            if not (sample := read_sample(baselines.store, result.build.folder, result.checkpoint)):
                break
            found.append((result, sample))
        return found

    @cached_property
    def pairings(self) -> list[Pairing]:
        """This table beside each of the earlier ones."""
        called = self._scan.baselines.called
        return [Pairing(sample, self.own, called(result)) for result, sample in self.earlier if self.own]

    @cached_property
    def earlier_steps(self) -> list[Pairing]:
        """Each earlier build beside its own baseline."""
        return [Pairing(old, new, "") for (_, new), (_, old) in pairwise(self.earlier) if not new.only_rates]

    @cached_property
    def _key(self) -> str | None:
        roles, table = self._scan.shape.roles, self._scan.table
        if "roid" in roles:
            return table.as_text(roles["roid"])
        if not {"provider_id", "billing_code"} <= roles.keys():
            return None
        return f"({term('joined', [table.as_text(roles[role]) for role in _NATURAL_KEY if role in roles])})"

    @cached_property
    def _numbers(self) -> dict[str, str]:
        scan = self._scan
        named = [*scan.config.rate_columns, *(name for family in scan.config.families.values() for name in family)]
        named += [scan.shape.roles[role] for role in ("canonical_rate", "medicare_rate") if role in scan.shape.roles]
        found = [name for pattern in named for name in scan.matches(pattern) if scan.shape.is_numeric(name)]
        numbers = {name: scan.shape.quoted(name) for name in (*scan.main_columns, *found) if name not in LABEL_ROLES}
        if scan.stage in SCORED and scan.covered:
            numbers[NON_OUTLIER] = f"CASE WHEN {scan.covered} THEN 1 END"
        return numbers

    def _take(self, strata: Mapping[Pair, Stratum], counts: Counter[Pair]) -> Sample:
        networks: dict[Stratum, list[Pair]] = defaultdict(list)
        for pair, stratum in strata.items():
            networks[stratum].append(pair)
        usual, *others = sorted(networks, key=lambda stratum: -sum(map(counts.__getitem__, networks[stratum])))
        found = self._scan.fetch_labelled(
            "sample",
            LABEL_ROLES,
            key=self._key,
            numbers=self._numbers.values(),
            usual=usual,
            widest=max(networks) if others and not any(stratum.hashed for stratum in networks) else None,
            exceptions={stratum: self._among(networks[stratum], counts) for stratum in others},
            any_exception=others and self._among([pair for each in others for pair in networks[each]], counts),
            limit=3 * round(sum(counts[pair] * stratum.fraction for pair, stratum in strata.items())),
        )
        columns = {name: found[name].cast(pa.string()) for name in (KEY, *LABEL_ROLES) if name in found.column_names}
        columns |= {name: found[f"number_{place}"].cast(pa.float64()) for place, name in enumerate(self._numbers)}
        return Sample(pa.table(columns), strata)

    def _among(self, pairs: list[Pair], all_pairs: Iterable[Pair]) -> str:
        """The condition that a row is in one of the networks: by the network's ID alone, unless payers share IDs."""
        shape, networks = self._scan.shape, [network for _, network in all_pairs]
        roles = self._scan.pair_roles[-1:] if len(set(networks)) == len(networks) else self._scan.pair_roles
        return shape.matching([{shape.roles[role]: pair[PAIR.index(role)] for role in roles} for pair in pairs])


def _stratum(fraction: float, hashed: bool) -> Stratum:
    """Fractions go in steps, so that a few conditions select them all, and a network's seldom changes."""
    step = max(0, math.floor(-2 * math.log2(fraction)))
    return Stratum(2 ** (-step / 2), hashed and step > 0)


def _biased(sample: Sample, counts: Counter[Pair]) -> list[Pair]:
    """The networks whose keys aren't hashes, so that the lowest of them would be a biased sample."""
    codes, pairs = sample.labels.groups(PAIR)
    partial = {pair: stratum for pair, stratum in sample.strata.items() if stratum.fraction < 1 and not stratum.hashed}
    if not partial:
        return []
    keys = sample.table[KEY]
    like_a_hash = pc.and_(pc.match_substring_regex(keys, _HEX_HASH), pc.invert(pc.ascii_is_decimal(keys)))
    taken, fair = (
        dict(zip(pairs, np.bincount(codes, weights), strict=True)) for weights in (None, np.asarray(like_a_hash))
    )
    return [
        pair
        for pair, stratum in partial.items()
        if not 0.5 < taken.get(pair, 0) / (counts[pair] * stratum.fraction) < 2 or fair[pair] < 0.9 * taken[pair]
    ]


def _deduplicated(sample: Sample) -> Sample:
    """In the order of the keys. A repeated key keeps the same one of its rows on every engine."""
    table = sample.table.sort_by([(name, "ascending") for name in sample.table.column_names]).combine_chunks()
    repeated = np.asarray(pc.equal(table[KEY][1:], table[KEY][:-1]))
    return Sample(table.filter(np.append(True, ~repeated)) if repeated.any() else table, sample.strata)
