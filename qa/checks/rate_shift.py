"""The rates themselves, against the same `roid`s in earlier builds."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from hippo.pages.formats import percent
from qa.checks.scan import SCORED, Scan
from qa.names import Pair
from qa.results import Result, Row, Section, column
from qa.sample import NetworkRates, Sample
from qa.wording import listed, times

# Rates sampled of each column: the networks share this many, within these bounds for each.
_BUDGET, _FEWEST, _MOST = 80_000, 200, 1_000
_ROUNDING = 1e-9  # in binary, a rise of exactly a tenth may come out just over it


@dataclass(frozen=True)
class Comparison:
    column: str
    since: str
    compared: int
    moved: list[float]  # the ratios of the rates that moved

    @property
    def share(self) -> float:
        return len(self.moved) / self.compared


def check_rate_shift(scan: Scan, result: Result) -> None:
    scan.sample = _take_sample(scan)
    limits = scan.config.thresholds
    result.rules.append(
        f"rate_shift: of a network's sampled rates that both builds have, more than {limits.rate_shift_share:%} "
        f"moved by more than {limits.rate_shift_change:%}."
    )
    compared: set[Pair] = set()
    shifted: dict[Pair, list[Comparison]] = {}
    for earlier in scan.baselines.results:
        found = _compare(scan, scan.sample, scan.baselines.sample(earlier), earlier.month)
        if not found:
            result.notes.append(f"Not checked for rate_shift since {earlier.month}: it keeps no rate of these roids.")
        compared.update(found)
        for pair, comparisons in found.items():
            most = scan.config.thresholds_for(*scan.names.of_payer(pair[0])).rate_shift_share
            if over := [each for each in comparisons if len(each.moved) > most * each.compared]:
                shifted.setdefault(pair, over)
    if shifted:
        segments = scan.names.rolled_up(shifted, compared, _describe)
        result.flag("rate_shift", f"Rates moved. {listed(segments)}.", segments, scan.shape.rows_in(segments))
        result.sections.insert(0, _section(scan, shifted))


def _take_sample(scan: Scan) -> Sample:
    scan.optional("roid", "rate_shift")
    if scan.stage in SCORED:
        rates = {"canonical_rate": scan.optional("canonical_rate", "rate_shift")}
    else:
        rates = {name.lower(): scan.shape.quoted(name) for name in scan.config.rated_columns if scan.shape.has(name)}
    if not rates or not scan.pair_roles:
        return Sample(networks=[])
    size = min(_MOST, max(_FEWEST, _BUDGET // max(1, len(scan.networks.by_pair()))))
    key = scan.table.as_text(scan.shape.roles["roid"])
    groups = scan.fetch("lowest_keys", scan.expressions(scan.pair_roles), key=key, rates=rates.values(), size=size + 1)
    return Sample(
        networks=[
            _network_rates(name, group, group[f"keys_{index}"], group[f"rates_{index}"], size)
            for group in groups
            for index, name in enumerate(rates)
            if group[f"keys_{index}"]
        ]
    )


def _network_rates(name: str, group: Row, roids: list[str], rates: list[float], size: int) -> NetworkRates:
    by_roid = dict(zip(roids, rates, strict=True))
    if len(by_roid) < len(roids):
        by_roid = dict(sorted(zip(roids, rates, strict=True)))  # a repeated roid keeps its highest rate
    if len(roids) > size:
        del by_roid[roids[-1]]  # it may have further rows, and the engine chose among them
    return NetworkRates.model_construct(
        column=name,
        payer_id=group.get("payer_id"),
        network_id=group.get("network_id"),
        roids=list(by_roid),
        rates=list(by_roid.values()),
    )


def _compare(scan: Scan, sample: Sample, earlier: Sample | None, since: str) -> dict[Pair, list[Comparison]]:
    before = {(old.column, old.payer_id, old.network_id): old for old in (earlier.networks if earlier else [])}
    found = defaultdict(list)
    for new in sample.networks:
        if not (old := before.get((new.column, new.payer_id, new.network_id))):
            continue
        was = dict(zip(old.roids, old.rates, strict=True))
        # A rate that was zero or less gives no ratio.
        ratios = [
            rate / then for roid, rate in zip(new.roids, new.rates, strict=True) if (then := was.get(roid, 0)) > 0
        ]
        change = float(scan.config.thresholds_for(*scan.names.of_payer(new.payer_id)).rate_shift_change) + _ROUNDING
        if ratios:
            moved = [ratio for ratio in ratios if abs(ratio - 1) > change]
            found[new.payer_id, new.network_id].append(Comparison(new.column, since, len(ratios), moved))
    return found


def _describe(networks: list[list[Comparison]]) -> tuple[float, str]:
    comparisons = [each for network in networks for each in network]
    moved = [ratio for each in comparisons for ratio in each.moved]
    part, ratio = len(moved) / sum(each.compared for each in comparisons), median(moved)
    return _weight(part, ratio), f"{'' if part == 1 else f'{percent(part, 0)} of '}rates {times(ratio)}"


def _weight(part: float, ratio: float) -> float:
    """A rate that halves is as bad as one that doubles."""
    return part * (max(ratio, 1 / ratio) if ratio > 0 else 1 / _ROUNDING)


def _section(scan: Scan, shifted: dict[Pair, list[Comparison]]) -> Section:
    rows: list[Row] = [
        {
            "network": scan.names.pair(pair, "").name,
            "payer_id": pair[0],
            "network_id": pair[1],
            "column": each.column,
            "since": each.since,
            "compared": each.compared,
            "moved": len(each.moved),
            "share": each.share,
            "median_ratio": median(each.moved),
        }
        for pair, comparisons in shifted.items()
        for each in comparisons
    ]
    return Section(
        name="rate_shift",
        title="Rates that moved",
        description="Of the sampled rates that both builds have. The median ratio is of those that moved.",
        columns=[
            *(column("network", "key"), column("column", "key"), column("since", "text")),
            *(column("compared", "number"), column("moved", "number")),
            *(column("share", "share"), column("median_ratio", "ratio")),
        ],
        rows=sorted(rows, key=lambda row: (-_weight(row["share"], row["median_ratio"]), row["network"], row["column"])),
    )
