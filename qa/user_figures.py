"""A team's own check of aggregates. The figures are kept with the result, so the next build can compare its own."""

import math

import duckdb
import pyarrow as pa

from qa.config import Rule
from qa.flags import Size
from qa.results import Result, Row, Section, column
from qa.shape import Shape
from qa.sql import render
from qa.subject import Subject
from qa.tables.base import QueryRefused
from qa.wording import counted, listed

_THEN = "baseline_"


def check_figures(
    rule: Rule, groups: list[Row], baseline: Result | None, subject: Subject, shape: Shape, result: Result
) -> None:
    named = subject.may_name(rule.by)
    section = _section(rule, groups, private=not named)
    result.sections.append(section)
    # Figures with another definition aren't the same figures.
    before = baseline.section(section.name) if baseline else None
    if not (before and before.description == section.description):
        before = None
        if _THEN in rule.fail_when.lower():
            result.notes.append(f"Not checked against the baseline: it has no figures of {rule.name}.")
    segments = _side_by_side(rule, section.rows, before.rows if before else [])
    if not (failing := sorted(_failing(rule, segments), key=lambda row: -row["#rows"])):
        return
    used = [name for figure in rule.figures for name in (figure, _THEN + figure) if name in rule.fail_when.lower()]
    places = [{name: row[name] for name in rule.by} for row in failing]
    found = []
    for place, row in zip(places, failing, strict=True):
        segment = subject.segment(place, ", ".join(f"{name} is {_shown(row[name])}" for name in used))
        found.append(segment.model_copy(update={"rows": row["#rows"], "size": _size(rule, row)}))
    where = listed(found) if named else f"{counted(len(found), 'segment')}; the report lists the figures"
    query = shape.select(shape.matching(places)) if named and rule.by else None
    result.flag(rule.name, f"Figures fail this check. {where}.", found if named else [], query, rule.severity)


def _section(rule: Rule, groups: list[Row], private: bool) -> Section:
    rows = [
        group["values"]
        | {"#rows": group["rows"]}
        | {
            name: value if value is not None and math.isfinite(value) else None
            for name, value in zip(rule.figures, group["figures"], strict=True)
        }
        for group in sorted(groups, key=lambda group: (-group["rows"], str(group["values"])))
    ]
    definitions = "; ".join(f"{name} is {aggregate.strip()}" for name, aggregate in rule.figures.items())
    return Section(
        name=f"check_{rule.name}",
        title=rule.name,
        description=f"By {', '.join(rule.by) or 'table'}: {definitions}.",
        columns=[*(column(name, "key", name) for name in rule.by), *(column(it, "decimal", it) for it in rule.figures)],
        rows=rows,
        private=private,
    )


def _side_by_side(rule: Rule, now: list[Row], before: list[Row]) -> list[Row]:
    """A segment that only one side has gets null figures on the other."""
    nulls = {prefix + name: None for name in rule.figures for prefix in ("", _THEN)}
    segments: dict[tuple, Row] = {}
    for prefix, rows in ((_THEN, before), ("", now)):
        for row in rows:
            keys = {name: row[name] for name in rule.by}
            segment = segments.setdefault(tuple(keys.values()), keys | nulls)
            segment |= {"#rows": row["#rows"]} | {prefix + name: row[name] for name in rule.figures}
    return list(segments.values())


def _failing(rule: Rule, segments: list[Row]) -> list[Row]:
    """On a DuckDB that holds only the figures, and can open no file."""
    types = {"#": pa.int64()} | dict.fromkeys(rule.by, pa.string())
    types |= {prefix + name: pa.float64() for name in rule.figures for prefix in ("", _THEN)}
    figures = pa.Table.from_pylist([row | {"#": place} for place, row in enumerate(segments)], pa.schema(types.items()))
    query, planned = render("user_condition", fail_when=rule.fail_when), False
    with duckdb.connect(config={"enable_external_access": False, "lock_configuration": True}) as db:
        try:
            if len(db.register("figures", figures).extract_statements(query)) != 1:
                raise QueryRefused("fail_when must be one condition, with no further statement.")
            relation, planned = db.sql(query), True
            places = {place for place, *_ in relation.fetchall()}
        except duckdb.Error as error:
            reason = type(error).__name__ if planned else " ".join(str(error).partition("\n\nLINE ")[0].split())
            raise QueryRefused(f"{reason}. With `figures`, fail_when reads those and the columns of `by`.") from None
    return [row for place, row in enumerate(segments) if place in places]


def _size(rule: Rule, row: Row) -> Size | None:
    ratios = [row[name] / row[_THEN + name] for name in rule.figures if row[name] and row[_THEN + name]]
    factor = max((ratio for ratio in ratios if ratio > 0), key=lambda ratio: abs(math.log(ratio)), default=1)
    return Size(factor=factor) if factor != 1 else None


def _shown(value: float | None) -> str:
    return "null" if value is None else f"{value:,.10g}"
