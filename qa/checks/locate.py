"""Where the rows that break an exact rule are."""

import numpy as np

from qa.checks.scan import Scan
from qa.flags import Size
from qa.labels import SEGMENT_ROLES, Labels
from qa.results import Result
from qa.search import Question, search
from qa.wording import listed, portion


def flag_rows(
    scan: Scan, result: Result, code: str, fault: str, condition: str, *, query: str = "", tolerated: str = ""
) -> None:
    """Flag the segments that best explain the rows. `tolerated` names the threshold for a share that is no fault.

    `query` is the condition in a user's own session, where that differs.
    """
    counts = scan.fetch_labelled("locate", SEGMENT_ROLES, condition=condition)
    counts = counts.sort_by([(name, "ascending") for name in counts.column_names])  # the same ties on every engine
    hits, among = (counts[name].to_numpy() for name in ("hits", "among"))
    labels = Labels(counts.drop_columns(["hits", "among"]), len(counts))
    limit = scan.threshold(tolerated, labels) if tolerated else 0
    segments = []
    for found in search(labels, Question(hits, among, limit), np.ones(len(counts))):
        faulty, rows = int(hits[found.hits].sum()), int(among[labels.rows_in(found.place)].sum())
        segment = scan.names.segment(found.place, f"{fault} in {portion(faulty, rows)}", labels.shared(found.hits))
        segments.append(segment.model_copy(update={"rows": faulty, "size": Size(share=faulty / rows)}))
    if segments:
        segments.sort(key=lambda segment: -(segment.rows or 0))
        where = f" {listed(segments)}." if segments[0].place or segments[1:] else ""
        message = f"{fault[0].upper()}{fault[1:]} in {portion(int(hits.sum()), int(among.sum()))}.{where}"
        result.flag(code, message, segments, scan.shape.select(query or condition))
