"""Rows that the build's own filters should have kept out."""

from qa.checks.scan import Scan
from qa.checks.tally import Tally, ranked
from qa.results import Result
from qa.wording import counted, listed


def check_filters(scan: Scan, by_provider_type: Tally, result: Result) -> None:
    built = scan.request.provider_types
    provider_types = {value for kind in built for value in (kind, *scan.config.provider_types.get(kind, ()))}
    for role, tally, allowed in (
        ("provider_type", by_provider_type, provider_types),
        ("payer_id", scan.networks, set(scan.request.filter_payer_ids)),
    ):
        counts = tally.by(role)
        outside = [value for value in ranked(counts) if value not in allowed]
        if not (tally.has(role) and allowed and outside):
            continue
        segments = [
            scan.segment({scan.shape.roles[role]: value}, f"{counted(counts[value], 'row')} outside the build's filter")
            for value in outside
        ]
        for segment, value in zip(segments, outside, strict=True):
            segment.rows = counts[value]
        rows = counted(sum(counts[value] for value in outside), "row")
        values = listed([f"{each.name} ({counts[value]:,})" for each, value in zip(segments, outside, strict=True)])
        message = f"{rows} with a {role} outside the build's filter: {values}."
        result.flag("outside_filter", message, segments, scan.shape.rows_in(segments))
