"""Payers and networks: their rows at every stage, and those that lack rates, have vanished or are new."""

from collections import Counter

from qa.checks.scan import Scan
from qa.checks.tally import ranked
from qa.config import BRIT, RAW, SCORED
from qa.flags import Segment, Size
from qa.names import PAIR
from qa.results import Result, Row, Section, column
from qa.subject import NotChecked
from qa.wording import counted, listed, share


def record_networks(scan: Scan, result: Result) -> None:
    """Printed only once rows have scores. Before that, the figures are there for the comparisons."""
    for entity in ("network", "payer"):
        if scan.networks.has(f"{entity}_id"):
            result.sections.append(_coverage(scan, entity))
    known = {name for payer_id in scan.networks.by("payer_id") for name in scan.names.of_payer(payer_id)}
    if unused := sorted(scan.config.payer_thresholds.keys() - known):
        result.notes.append(f"payer_thresholds names no payer of this table: {listed(unused)}.")
    if not scan.networks.has("payer_name") and scan.stage in SCORED:
        result.notes.append(f"Not naming payers: there is no column {scan.config.columns['payer_name'][0]}.")


def _coverage(scan: Scan, entity: str) -> Section:
    key, scored = f"{entity}_id", scan.stage in SCORED
    columns = [column(key, "key", f"{entity.title()} ID"), column(f"{entity}_name", "text"), column("rows", "rows")]
    counts = scan.networks.by(key)
    rows = [row | {"rows": counts[row[key]]} for row in scan.networks.named(key)]
    if scan.stage in (RAW, BRIT, *SCORED):
        figure, title = ("non_outlier_rows", "Non-outlier rows") if scored else ("rated_rows", "Rated rows")
        columns += [column(figure, "rows", title), column("share", "share")]
        covered = scan.networks.by(key, "covered") if scan.covered else None
        for row in rows:
            row[figure] = None if covered is None else covered[row[key]]
            row["share"] = share(row[figure], row["rows"])
        rows.sort(key=lambda row: row[figure] or 0)
    return Section(
        name=f"{entity}s",
        title=f"{entity.title()} coverage",
        description=f"{entity.title()}s by ID, ranked by non-outlier rated rows, the fewest first." if scored else "",
        columns=columns,
        rows=rows,
        shown=scored,
    )


def check_networks_have_rates(scan: Scan, result: Result) -> None:
    if not scan.covered or not (section := result.section("networks")):
        return
    networks = [row for row in section.rows if row["network_id"] is not None]
    without = [
        _of_all(scan.names.network(row["network_id"], f"no non-outlier rate in {counted(row['rows'], 'row')}"), row)
        for row in networks
        if not row["non_outlier_rows"]
    ]
    result.coverage["networks"] = len(networks) - len(without)
    if without:
        names = listed([segment.name for segment in without])
        message = f"{counted(len(without), 'network')} with no non-outlier rate: {names}."
        result.flag("network_without_rates", message, without, scan.shape.rows_in(without))


def check_payers(scan: Scan, result: Result) -> None:
    if not (baseline := scan.baselines.nearest):
        return
    scan.optional("payer_id", "payer_missing")
    if not (before := baseline.section("payers")):
        raise NotChecked("Not checked for payer_missing: the baseline doesn't list its payers.")
    present, then = scan.networks.by("payer_id"), scan.baselines.called(baseline)
    gone = [
        _of_all(scan.names.payer(row["payer_id"], f"missing, after {counted(row['rows'], 'row')} in {then}"), row)
        for row in sorted(before.rows, key=lambda row: -row["rows"])
        if row["payer_id"] is not None and row["payer_id"] not in present
    ]
    if gone:
        message = f"No row for {counted(len(gone), 'payer')} of the baseline. {listed(gone)}."
        result.flag("payer_missing", message, gone, baseline.table.rows_in(gone) if baseline.table else None)


def note_newcomers(scan: Scan, result: Result) -> None:
    """A new payer, or a known payer's new network, blocks nothing. `implausible_rate` checks its prices."""
    sections = [scan.baseline.section(name) for name in ("payers", "networks")] if scan.baseline else []
    if not (listed_before := [row for section in sections if section for row in section.rows]):
        return
    known = {role: {row.get(role) for row in listed_before} for role in PAIR}
    newcomers: Counter[str] = Counter()
    for (payer_id, network_id), rows in scan.networks.by_pair().items():
        if payer_id not in known["payer_id"] and any(known["payer_id"]):
            newcomers[scan.names.payer(payer_id, "").name] += rows
        elif network_id not in known["network_id"]:
            newcomers[scan.names.pair((payer_id, network_id), "").name] += rows
    if newcomers:
        each = [f"{name}, with {counted(newcomers[name], 'row')}" for name in ranked(newcomers)]
        result.event(f"New in this build: {listed(each)}.")


def _of_all(segment: Segment, row: Row) -> Segment:
    return segment.model_copy(update={"rows": row["rows"], "size": Size(share=1)})
