"""Templates to HTML."""

from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hippo.installation import ROOT
from hippo.pages import formats
from hippo.pages.cards import with_cards


def render_page(package: str, template: str, /, **context: Any) -> str:
    """Render a template from a package's `templates` folder. It extends `base.html` and may import `parts.html`."""
    return with_cards(_environment(package).get_template(template).render(context))


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([ROOT.joinpath(*name.split("."), "templates") for name in (package, "hippo.pages")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=formats.number, money=formats.money, percent=formats.percent)
    return environment
