"""Draft a feed file from a sample file. It holds column names and status codes, never a record."""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hippo.feeds.definition import presets
from hippo.feeds.guesses import Guess, Guesser
from hippo.feeds.parse import UNDECIDED
from hippo.feeds.sample_file import SampleFile, read_sample
from hippo.sources.feed import DEFAULT_FEED, Feed

_WHY_LAYOUT = {
    "encoding": "the text is not UTF-8",
    "sheet": "the largest table",
    "skip_rows": "lines above the column names",
    "trailer": "a file that doesn't end so will be refused",
}
_COMMENT_COLUMN = 58

Lines = dict[str, Any]  # a value, a Guess, or further lines


def draft_feed(sample_path: Path, files: str, name: str | None = None, saved_as: Path | None = None) -> str:
    sample = read_sample(sample_path)
    guesser = Guesser(sample.columns)
    lines: Lines = {
        "name": name or Guess(_name_of(saved_as or sample_path), "permanent, since it is part of each ID"),
        "files": Guess(files, "every file there will be read"),
    }
    lines |= {key: Guess(it, _WHY_LAYOUT[key]) if key in _WHY_LAYOUT else it for key, it in sample.layout.items()}
    lines |= _from_preset(sample, guesser) or _from_guesses(guesser)
    return "\n".join(
        [
            f"# A draft. Check each line marked `guess`, and replace each {UNDECIDED}.",
            *_yaml(lines),
            "# keep: {plan: COLUMN}",
            "# expect_every: 1 day",
            "#",
            *textwrap.wrap(
                ", ".join(map(_flow, sample.columns)), 118, initial_indent="# Columns: ", subsequent_indent="#   "
            ),
            "",
        ]
    )


def _from_preset(sample: SampleFile, guesser: Guesser) -> Lines | None:
    found = {column.lower() for column in sample.columns}
    for name, preset in presets().items():
        if Feed.model_validate(preset | {"name": name}).headings.keys() <= found:
            npi = guesser.code("npi", 10, preset["fields"]["npi"]["column"])
            own = {"fields": {"npi": npi}} if UNDECIDED in str(npi.value) else {}
            return {"preset": Guess(name, "it has all of that layout's columns")} | own
    return None


def _from_guesses(guesser: Guesser) -> Lines:
    lines: Lines = {"decimal": Guess(",", "12,50 seems to mean 12.50")} if guesser.decimal == "," else {}
    lines["id"] = guesser.id()
    lines["fields"] = {
        "npi": guesser.code("npi", 10),
        "ndc": guesser.code("ndc", 11),
        "price": guesser.price(),
        "quantity": guesser.quantity(),
        "timestamp": guesser.moment("timestamp") or Guess(UNDECIDED, "the column with the day of the fill"),
    }
    if status := guesser.status():
        lines["status"] = status
        if reversals := guesser.reversals():
            lines["reversals"] = reversals
    return lines


def _name_of(path: Path) -> str:
    words = re.findall("[a-z]{2,}", path.name.lower().partition(".")[0])
    return words[0][:63] if words and words[0] != DEFAULT_FEED else "partner"


def _yaml(lines: Lines, indent: str = "") -> Iterator[str]:
    for key, value in lines.items():
        if isinstance(value, Guess):
            line = f"{indent}{key}: {_flow(value.value)}"
            mark = "" if UNDECIDED in line else "guess: "
            yield f"{line:{_COMMENT_COLUMN}}  # {mark}{' '.join(value.why.split())}"
        elif isinstance(value, dict):
            yield f"{key}:"
            yield from _yaml(value, "  ")
        else:
            yield f"{key}: {_flow(value)}"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        if value.keys() == {"column"}:
            return _flow(value["column"])
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"(?!(?i:null)$)(\.*/|[A-Za-z_])[\w./-]*", value, re.ASCII)
    return value if is_plain else json.dumps(value, ensure_ascii=not str(value).isprintable())
