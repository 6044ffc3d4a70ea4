"""Jinja SQL templates. Only quoted names and values, and the configuration's SQL, are ever written into them."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("qa.sql", "."), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(template: str, /, **context: Any) -> str:
    return _templates.get_template(f"{template}.sql").render(context)


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def term(name: str, *arguments: Any) -> str:
    """One expression of `terms.sql`."""
    return getattr(_templates.get_template("terms.sql").module, name)(*arguments)
