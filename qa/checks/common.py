"""Checks that several checkpoints share."""

from qa.checks.tally import Distinct, Tally, ranked, totals
from qa.request import QaRequest
from qa.results import Result, Section, column
from qa.wording import counted, label, listed


def spine_coverage(entities: dict[str, Distinct | None], which: str) -> Section:
    return Section(
        name="spine_coverage",
        title="Spine coverage",
        description=f"Distinct entities {which}. A code is a billing code with its type.",
        columns=[column("entity", "key"), column("distinct", "distinct")],
        rows=[{"entity": name, "distinct": total} for name, total in totals(entities).items()],
    )


def record_networks(tally: Tally, result: Result) -> None:
    """Not printed: it is there for the comparisons."""
    if tally.has("network_id"):
        counts = tally.by("network_id")
        result.sections.append(
            Section(
                name="networks",
                title="Networks",
                columns=[column("network_id", "key"), column("rows", "rows")],
                rows=[{"network_id": network, "rows": counts[network]} for network in ranked(counts)],
                shown=False,
            )
        )


def check_filters(request: QaRequest, result: Result, *tallies: Tally) -> None:
    for role, built in (("provider_type", request.provider_types), ("payer_id", request.filter_payer_ids)):
        tally = next((tally for tally in tallies if tally.has(role)), None)
        if tally is None or not built:
            continue
        counts, allowed = tally.by(role), set(built)
        if outside := [value for value in ranked(counts) if value not in allowed]:
            rows = counted(sum(counts[value] for value in outside), "row")
            values = listed([f"{label(value)} ({counts[value]:,})" for value in outside])
            result.flag("outside_filter", f"{rows} with a {role} outside the build's filter: {values}.")
