"""Charts as inline SVG, drawn by pygal and styled by the page. Hovering over a mark shows its value."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pygal
from markupsafe import Markup
from pygal.style import Style

from hippo.pages.formats import Number, compact, number

Series = Mapping[str, Sequence[Number | None]]
Format = Callable[[Any], str]

_WIDTH = 960
_AXIS_CHARACTERS = 110
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def column_chart(labels: Sequence[str], series: Series, show: Format = number, axis: Format = compact) -> Markup:
    """Stacked columns. `show` words a value when it is hovered over, and `axis` the scale."""
    return _draw(pygal.StackedBar(**_timeline(labels)), labels, series, show, axis)


def line_chart(labels: Sequence[str], series: Series, show: Format = number, axis: Format = compact) -> Markup:
    """Lines, broken where a value is None."""
    chart = pygal.Line(**_timeline(labels), allow_interruptions=True, dots_size=2.5)
    return _draw(chart, labels, series, show, axis)


def bar_chart(labels: Sequence[str], series: Series, show: Format = number, axis: Format = compact) -> Markup:
    """Stacked horizontal bars, the first label at the top."""
    chart = pygal.HorizontalStackedBar(height=80 + 28 * len(labels), truncate_label=48)
    return _draw(chart, labels[::-1], {name: values[::-1] for name, values in series.items()}, show, axis)


def _timeline(labels: Sequence[str]) -> dict[str, Any]:
    every = max(1, math.ceil(sum(len(label) + 2 for label in labels) / _AXIS_CHARACTERS))
    return {"height": 260, "x_labels_major_every": every, "show_minor_x_labels": False, "truncate_label": -1}


def _draw(chart: pygal.Graph, labels: Sequence[str], series: Series, show: Format, axis: Format) -> Markup:
    chart.x_labels = [_plain(label) for label in labels]
    for name, values in series.items():
        marks = [
            None if value is None else {"value": float(value), "tooltip": _plain(f"{name}, {label}: {show(value)}")}
            for label, value in zip(labels, values, strict=True)
        ]
        chart.add(_plain(name), marks)
    chart.add_xml_filter(_drawing_only)
    svg = chart.render(
        width=_WIDTH,
        margin=10,
        margin_right=40,
        margin_bottom=20,
        style=Style(label_font_size=12, major_label_font_size=12, legend_font_size=13),
        value_formatter=axis,
        include_x_axis=True,
        max_scale=6,
        show_legend=len(series) > 1,
        legend_at_bottom=True,
        legend_at_bottom_columns=len(series),
        truncate_legend=-1,
        no_prefix=True,
        disable_xml_declaration=True,
    )
    return Markup(svg)


def _drawing_only(svg: Any) -> Any:
    """Drop pygal's scripts, style sheet, dated comments and the data that only its scripts read."""
    for parent in list(svg.iter()):
        for child in list(parent):
            if child.tag == "desc" or (parent is svg and child.tag != "g"):
                parent.remove(child)
    del svg.attrib["id"]
    return svg


def _plain(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
