"""All that a feed file says, its presets, and its JSON Schema."""

import re
from datetime import timedelta
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from hippo import contracts
from hippo.periods import retention_period
from hippo.sources.feed import Feed, RequiredFields

_HOURS = {"hour": 1, "day": 24, "week": 7 * 24, "month": 31 * 24}
_SOURCES = {"column", "sum", "constant"}


def _period(given: Any) -> timedelta:
    if not (found := re.fullmatch(rf"([1-9]\d{{0,3}}) *({'|'.join(_HOURS)})s?", str(given).strip().lower())):
        raise ValueError("give a number of hours, days, weeks or months, such as 1 day")
    return timedelta(hours=int(found[1]) * _HOURS[found[2]])


class FeedFile(Feed):
    """A partner's files, and how their columns become claims and reverts."""

    files: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = Field(
        description="A folder, a file, an s3:// prefix or a pattern such as incoming/*.txt, relative to this file. "
        "A pattern ignores case, * and ? stay within one name, and **/ is any number of folders. Each run says how "
        "many files it left out."
    )
    preset: Literal["tuva", "cms-pde"] | None = Field(default=None, description="A public layout to start from.")
    expect_every: Annotated[timedelta, BeforeValidator(_period, str)] | None = Field(
        default=None,
        description="How long may pass without a new file, such as 1 day: hours, days, weeks or months of 31 days.",
    )
    keep_files_for: Annotated[str, BeforeValidator(retention_period, str)] | None = Field(
        default=None, description="Each run purges the feed's files that were retained longer ago, such as 7 years."
    )


@cache
def presets() -> dict[str, dict[str, Any]]:
    return contracts.load("feed-presets.yaml")


def with_preset(given: dict[str, Any]) -> dict[str, Any]:
    """A field that names its own source replaces the preset's. One that only gives options adds to it."""
    preset = presets().get(str(given.get("preset")))
    if preset and "reversals" in given:  # they take the place of versions
        preset = {key: value for key, value in preset.items() if key != "versions"}
    if not preset or not isinstance(own := given.get("fields") or {}, dict):
        return (preset or {}) | given
    fields = preset["fields"] | own
    for name, value in own.items():
        if isinstance(value, dict) and not _SOURCES & value.keys():
            fields[name] = preset["fields"].get(name, {}) | value
    return preset | given | {"fields": fields}


def json_schema() -> dict[str, Any]:
    """`contracts/feed.schema.json`, for editors."""
    schema = _as_yaml_has_it(FeedFile.model_json_schema())
    del schema["$defs"]["Fields"]["required"]
    schema["properties"]["empty_values"] = {"description": schema["properties"]["empty_values"]["description"]}  # NULL
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "Hippo feed file",
        "required": ["name", "files"],
        "if": {"required": ["preset"]},
        "else": {
            "required": ["id", "fields"],
            "properties": {"fields": {"required": list(RequiredFields.model_fields)}},
        },
    }


def _as_yaml_has_it(schema: Any) -> Any:
    """Hippo reads every value as text, but to an editor `paid: [1]` holds a number."""
    if isinstance(schema, list):
        return list(map(_as_yaml_has_it, schema))
    if not isinstance(schema, dict):
        return schema
    is_text = schema.get("type") == "string" and not schema.keys() & {"enum", "const"}
    kept = {key: _as_yaml_has_it(value) for key, value in schema.items() if key != "title"}
    return kept | {"type": ["string", "number", "boolean"]} if is_text else kept
