"""Charts as inline SVG, drawn by pygal and styled by the page. Hovering over a mark shows its value."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pygal
from markupsafe import Markup
from pygal.style import Style

from hippo.pages.formats import Number, compact, number

Series = Mapping[str, Sequence[Number | None]]
Format = Callable[[Any], str]

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class _Screen(NamedTuple):
    """Text shrinks with a drawing, so each chart is drawn for both, and the style sheet shows one."""

    name: str
    width: int
    axis_characters: int
    label_characters: int
    ticks: int
    legend_columns: int


_SCREENS = (_Screen("wide", 960, 110, 48, 6, 8), _Screen("narrow", 360, 42, 24, 3, 1))


def column_chart(labels: Sequence[str], series: Series, show: Format = number, axis: Format = compact) -> Markup:
    """Stacked columns. `show` formats a value's tooltip, and `axis` the scale."""
    return _for_each_screen(lambda screen: pygal.StackedBar(**_timeline(labels, screen)), labels, series, show, axis)


def line_chart(labels: Sequence[str], series: Series, show: Format = number, axis: Format = compact) -> Markup:
    """Lines, broken where a value is None."""

    def chart(screen: _Screen) -> pygal.Graph:
        return pygal.Line(**_timeline(labels, screen), allow_interruptions=True, dots_size=2.5)

    return _for_each_screen(chart, labels, series, show, axis)


def bar_chart(labels: Sequence[str], series: Series, show: Format = number, axis: Format = compact) -> Markup:
    """Stacked horizontal bars, the first label at the top."""

    def chart(screen: _Screen) -> pygal.Graph:
        size = {"height": 80 + 28 * len(labels), "truncate_label": screen.label_characters}
        return pygal.HorizontalStackedBar(**size, min_scale=min(4, screen.ticks - 1), max_scale=screen.ticks)

    return _for_each_screen(chart, labels[::-1], {name: values[::-1] for name, values in series.items()}, show, axis)


def _timeline(labels: Sequence[str], screen: _Screen) -> dict[str, Any]:
    every = max(1, math.ceil(sum(len(label) + 2 for label in labels) / screen.axis_characters))
    return {
        "height": 260,
        "x_labels_major_every": every,
        "show_minor_x_labels": False,
        "truncate_label": -1,
        "max_scale": 6,
    }


def _for_each_screen(chart: Callable[[_Screen], pygal.Graph], *drawn: Any) -> Markup:
    frame = Markup('<div class="{}">{}</div>')
    return Markup().join(frame.format(screen.name, _draw(chart(screen), screen, *drawn)) for screen in _SCREENS)


def _draw(
    chart: pygal.Graph, screen: _Screen, labels: Sequence[str], series: Series, show: Format, axis: Format
) -> Markup:
    chart.x_labels = [_plain(label) for label in labels]
    for name, values in series.items():
        marks = [
            None if value is None else {"value": float(value), "tooltip": _plain(f"{name}, {label}: {show(value)}")}
            for label, value in zip(labels, values, strict=True)
        ]
        chart.add(_plain(name), marks)
    chart.add_xml_filter(_drawing_only)
    svg = chart.render(
        width=screen.width,
        margin=10,
        margin_right=30,
        margin_bottom=20,
        style=Style(label_font_size=12, major_label_font_size=12, legend_font_size=13),
        value_formatter=axis,
        include_x_axis=True,
        show_legend=len(series) > 1,
        legend_at_bottom=True,
        legend_at_bottom_columns=min(len(series), screen.legend_columns),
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
