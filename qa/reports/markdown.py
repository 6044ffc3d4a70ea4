"""A result as Markdown: header, verdict and flags first, then the tables."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from qa.reports.cells import grid
from qa.results import Result, counted

# An underscore inside a word means nothing to Markdown, and column names read better without a backslash.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@", re.IGNORECASE)
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LINE_BREAKS_AND_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape(value: object) -> str:
    text = _LINE_BREAKS_AND_CONTROLS.sub(" ", str(value))
    return _MARKUP.sub(r"\\\g<0>", text).translate(_HTML)


# `finalize` escapes every value, so the template can't forget one.
_templates = Environment(
    loader=PackageLoader("qa"), undefined=StrictUndefined, finalize=escape, trim_blocks=True, lstrip_blocks=True
)


def render_markdown(result: Result) -> str:
    return _templates.get_template("report.md").render(result=result, grid=grid, counted=counted)
