"""A team's own checks, from the `checks` of its configuration."""

from fractions import Fraction

from qa.config import Rule
from qa.flags import Segment, Size
from qa.results import Result, Row, Section, column
from qa.shape import Shape
from qa.sql import render
from qa.subject import Subject
from qa.tables.base import QueryRefused, Table, near_matches, text
from qa.user_figures import check_figures
from qa.wording import counted, listed, portion, share

_MOST_SEGMENTS = 10_000


def check_rule(rule: Rule, baseline: Result | None, subject: Subject, result: Result) -> None:
    where = f" of any {', '.join(rule.by)}" if rule.by else ""
    condition = f"for the figures{where}" if rule.figures else f"in more than {rule.max_share:%} of the rows{where}"
    result.rules.append(f"{rule.name}: {rule.fail_when.strip()}, {condition}.")
    try:
        with subject.table_for(rule) as table:
            groups = _fetch(table, rule)
        if rule.figures:
            check_figures(rule, groups, baseline, subject, table.shape, result)
            return
    except QueryRefused as refusal:
        broken = Segment(name=rule.name, finding=f"couldn't run: {refusal}")
        result.flag("broken_check", f"The check {rule.name} {broken.finding}", [broken])
        return
    groups.sort(key=lambda group: (-Fraction(group["failing"], group["rows"]), -group["rows"], str(group)))
    if over := [group for group in groups if group["failing"] > rule.max_share * group["rows"]]:
        _flag(rule, subject, table.shape, over, result)


def _fetch(table: Table, rule: Rule) -> list[Row]:
    """Each segment with its figures or, for a condition on rows, each that has a failing row."""
    table.fetch_guarded(render("columns", table=table.reference))  # a view that is absent fails this check alone
    shape = table.shape
    if absent := next((name for name in rule.by if not shape.has(name)), None):
        raise QueryRefused(f"There is no column {absent}.{near_matches(absent.lower(), shape.types)}")
    context = {"table": table.reference, "by": [*map(shape.quoted, rule.by)], "limit": _MOST_SEGMENTS + 1}
    try:
        found = table.fetch_guarded(render("user_check", rule=rule, **context))
    except QueryRefused as refusal:
        if not rule.figures and "aggregat" in str(refusal).lower():
            raise QueryRefused("Name each aggregate under `figures`, and use that name in `fail_when`.") from None
        raise
    if len(found) > _MOST_SEGMENTS:
        verb = "has" if rule.figures else "fails in"
        raise QueryRefused(f"It {verb} more than {_MOST_SEGMENTS:,} segments. Give it a coarser `by`.")
    keys = len(rule.by)
    return [
        {"values": dict(zip(rule.by, map(text, row[:keys]), strict=True)), "rows": row[-1]}
        | ({"figures": row[keys:-1]} if rule.figures else {"failing": row[keys]})
        for row in found
    ]


def _flag(rule: Rule, subject: Subject, shape: Shape, groups: list[Row], result: Result) -> None:
    segments = [subject.segment(group["values"], portion(group["failing"], group["rows"])) for group in groups]
    for segment, group in zip(segments, groups, strict=True):
        segment.rows, segment.size = group["failing"], Size(share=group["failing"] / group["rows"])
    named = subject.may_name(rule.by)
    if not rule.by:
        where = segments[0].finding
    else:
        where = listed(segments) if named else f"{counted(len(groups), 'segment')}, which the report lists"
        result.sections.append(_section(rule, segments, groups, private=not named))
    # A line of its own, in case the condition ends in a comment.
    conditions = [f"({rule.fail_when.strip()}\n)" if "--" in rule.fail_when else f"({rule.fail_when.strip()})"]
    if rule.by and named:
        conditions.append(shape.matching([group["values"] for group in groups]))
    message, rows = f"Rows fail this check in {where}.", sum(group["failing"] for group in groups)
    result.flag(
        rule.name, message, segments if rule.by and named else [], shape.select(*conditions), rule.severity, rows
    )


def _section(rule: Rule, segments: list[Segment], groups: list[Row], private: bool) -> Section:
    return Section(
        name=f"check_{rule.name}",
        title=rule.name,
        columns=[
            column("segment", "key", ", ".join(rule.by)),
            *(column(name, "number") for name in ("failing", "rows")),
            column("share", "share"),
        ],
        rows=[
            group | {"segment": segment.name, "share": share(group["failing"], group["rows"])}
            for segment, group in zip(segments, groups, strict=True)
        ],
        private=private,
    )
