"""Write docs/feed-reference.md from the JSON Schema of a feed file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hippo.feeds.definition import json_schema
from scripts.cli_reference import table

PAGE = Path(__file__).parents[1] / "docs" / "feed-reference.md"
_OPENING = """# Feed file reference

`make cli-reference` writes this page from the code. [Feeds](feeds.md) explains the keys, with examples. You can write
`npi: NPI` for `npi: {column: NPI}`, and one value for a list of one. A feed file has at most 64 KiB. Every value is
read as text, so `0123456789` and `NO` need no quotes, but `|` and `%` do. For an editor, `hippo feed schema` prints the
[JSON Schema](../contracts/feed.schema.json).
"""


def reference() -> str:
    schema = json_schema()
    keys_of: dict[str, list[str]] = {}  # for each group of keys, where it may stand
    for name, path in _groups(schema, schema["$defs"], ""):
        keys_of.setdefault(name, []).append(f"`{path}`")
    sections = [_section("Top level", schema)]
    sections += [_section(f"Under {', '.join(paths)}", schema["$defs"][name]) for name, paths in keys_of.items()]
    return "\n".join([_OPENING, *sections])


def _groups(group: dict[str, Any], definitions: dict[str, Any], above: str) -> Iterator[tuple[str, str]]:
    for key, value in group["properties"].items():
        for name in dict.fromkeys(form["$ref"].rpartition("/")[2] for form in _forms(value) if "$ref" in form):
            yield name, above + key
            yield from _groups(definitions[name], definitions, f"{above}{key}.")


def _forms(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        for inner in (*value.get("anyOf", ()), value.get("items"), *value.get("patternProperties", {}).values()):
            yield from _forms(inner)


def _section(title: str, group: dict[str, Any]) -> str:
    keys = sorted(group["properties"].items(), key=lambda it: it[0] not in group.get("required", ()))
    rows = [(f"`{key}`", _meaning(value, key in group.get("required", ()))) for key, value in keys]
    return f"## {title}\n{table(['Key', 'Meaning'], rows)}"


def _meaning(value: dict[str, Any], is_required: bool) -> str:
    words = [word for form in _forms(value) for word in form.get("enum", [form["const"]] if "const" in form else [])]
    parts = [value.get("description", "").replace("\\", "\\\\").replace("*", "\\*"), "Required." * is_required]
    parts += [f"Takes {', '.join(f'`{word}`' for word in words)}."] if words else []
    parts += [f"Default: `{value['default']}`."] if isinstance(value.get("default"), str) else []
    return " ".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(reference())
