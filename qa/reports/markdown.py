"""A result as Markdown: header, verdict and flags first, then the tables."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from hippo.markdown import escape
from qa.reports.cells import grid
from qa.results import Result
from qa.wording import counted


class _Code(str):
    """Markdown in which nothing needs escaping."""


def _code_block(text: str) -> _Code:
    """Indented, because no text can end such a block, as it could a fenced one."""
    return _Code("\n".join(f"    {line}" for line in text.splitlines()))


# `finalize` escapes every value, so the template can't forget one.
_templates = Environment(
    loader=PackageLoader("qa.reports", "../templates"),
    undefined=StrictUndefined,
    finalize=lambda value: value if isinstance(value, _Code) else escape(value),
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_markdown(result: Result, *, private_rows: bool) -> str:
    template = _templates.get_template("report.md")
    return template.render(result=result, private_rows=private_rows, grid=grid, code_block=_code_block, counted=counted)


def with_verdict(report: str, headline: str, causes: list[str]) -> str:
    """A checkpoint's report below its build's verdict, which other checkpoints can change."""
    return _templates.get_template("verdict.md").render(headline=headline, causes=causes) + "\n" + report
