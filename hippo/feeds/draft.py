"""Draft a feed file from a sample file. It holds column names, status codes and totals, never a record."""

import json
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hippo.feeds.definition import presets
from hippo.feeds.guess import Guess, Lines
from hippo.feeds.guesses import Guesser
from hippo.feeds.parse import UNDECIDED
from hippo.feeds.positions import fixed_mapping
from hippo.feeds.sample_file import SampleFile, read_sample
from hippo.sources.contract import CONTRACT
from hippo.sources.discover import FEED_SUFFIXES
from hippo.sources.feed import DEFAULT_FEED, Feed
from hippo.sources.selection import Selection

_WHY_LAYOUT = {
    "encoding": "the text is not UTF-8",
    "quoting": "the sample's quotes can't be read in the usual way",
    "sheet": "the largest table",
    "skip_rows": "lines above the table",
    "columns": "the file has no header. Rename these as the partner's specification has them",
    "trimmed_lines": "the lines differ in length, and none ends with a space",
    "empty_values": "they seem to stand for an empty cell",
    "trailer": "a file without this trailer will be refused",
}
_COMMENT_COLUMN = 58
_PERSONAL = re.compile(
    r"(member|mbr|patient|pat|person|subscriber|cardholder|bene)[\W_]*(id|no|nbr|num|name|key)|(?<![a-z])(ssn|dob|mbi|hicn)"
    r"|birth|(first|last)[\W_]*name",
    re.IGNORECASE,
)


def draft_feed(sample_path: Path, name: str | None = None, saved_as: Path | None = None) -> str:
    sample = read_sample(sample_path)
    if sample.lines:
        mapping = fixed_mapping(sample.lines)
    else:
        guesser = Guesser(sample.columns, has_names="columns" not in sample.layout)
        mapping = _from_preset(sample, guesser) or _from_guesses(sample, guesser)
    lines: Lines = {
        "name": name or Guess(_name_of(saved_as or sample_path), "part of each claim's ID, so don't change it later"),
        "files": _files(sample_path.resolve(), sample, saved_as),
    }
    for key, value in sample.layout.items():
        lines[key] = Guess(value, _WHY_LAYOUT[key]) if key in _WHY_LAYOUT and not isinstance(value, Guess) else value
    columns = ", ".join(map(_flow, sample.columns))
    return "\n".join(
        [
            f"# A draft. Check each line marked `guess`, and replace each {UNDECIDED}.",
            *_yaml(lines | mapping),
            "# keep: {plan: COLUMN}",
            *_personal(sample),
            "# expect_every: 1 day",
            "# keep_files_for: 7 years",
            *textwrap.wrap(columns, 118, initial_indent="# Columns: ", subsequent_indent="#   "),
            "",
        ]
    )


def _personal(sample: SampleFile) -> Iterator[str]:
    if columns := [column for column in sample.columns if _PERSONAL.search(column)]:
        yield f"# These look personal: {', '.join(map(_flow, columns))}. To group by one without storing it:"
        yield f"# keep: {{member: {{column: {_flow(columns[0])}, pseudonym: true}}}}"


def _files(path: Path, sample: SampleFile, saved_as: Path | None) -> Guess:
    def written(target: Path) -> str:
        return os.path.relpath(target, saved_as.resolve().parent) if saved_as else str(target)

    folder = next(it for it in path.parents if "=" not in it.name)  # above a table's partitions
    if Path.cwd().is_relative_to(folder):  # the working folder will hold more than the partner's files
        return Guess(
            written(path), "only this file. A folder, or a pattern such as incoming/*.txt, also reads later ones"
        )
    controls = Selection(control_file=sample.layout.get("trailer", {}).get("file"))
    names = (it for it in folder.iterdir() if it.is_file() and not CONTRACT.skips(it.name))
    suffixes = {it.suffix.lower() for it in names if not controls.is_control(it.name)} - {*FEED_SUFFIXES}
    if re.fullmatch(r"\.[A-Za-z]\w*", path.suffix) and (others := suffixes - {path.suffix.lower()}):
        pattern = f"{'' if folder == path.parent else '**/'}*{path.suffix}"
        return Guess(
            written(folder / pattern), f"this leaves out the folder's other files ({' '.join(sorted(others))})"
        )
    return Guess(written(folder), "every file there will be read")


def _from_preset(sample: SampleFile, guesser: Guesser) -> Lines | None:
    found = {column.lower() for column in sample.columns}
    for name, preset in presets().items():
        if Feed.model_validate(preset | {"name": name}).headings.keys() <= found:
            npi = guesser.code("npi", 10, preset["fields"]["npi"]["column"])
            own = {"fields": {"npi": npi}} if UNDECIDED in str(npi.value) else {}
            return {"preset": Guess(name, "it has all of that layout's columns")} | own
    return None


def _from_guesses(sample: SampleFile, guesser: Guesser) -> Lines:
    amounts = guesser.amounts
    fields = {
        "npi": guesser.code("npi", 10),
        "ndc": guesser.code("ndc", 11),
        "price": amounts.price(),
        "quantity": amounts.quantity(),
        "timestamp": guesser.timestamp(),
    }
    totals = {
        sum(amounts.rows),
        sum(-abs(it) if back else it for it, back in zip(amounts.rows, guesser.is_reversal, strict=True)),
    }
    for number, cell in enumerate(sample.trailer, start=1):
        if (
            (total := amounts.total_of(cell))
            and total in totals
            and number != sample.layout["trailer"].get("count_field")
        ):
            sample.layout["trailer"].setdefault("amount_field", number)
    return amounts.mark() | {"id": guesser.id(), "fields": fields} | guesser.netting()


def _name_of(path: Path) -> str:
    words = re.findall("[a-z]{2,}", path.name.lower().partition(".")[0])
    return words[0][:63] if words and words[0] != DEFAULT_FEED else "partner"


def _yaml(lines: Lines, indent: str = "") -> Iterator[str]:
    for key, value in lines.items():
        if isinstance(value, Guess):
            line = f"{indent}{key}: {_flow(value.value)}"
            mark = "" if UNDECIDED in line else "guess: "
            yield f"{line:{_COMMENT_COLUMN}}  # {mark}{' '.join(value.why.split())}"
            written = ["(delete this key)" if it.value is None else _flow(it.value) for it in value.candidates]
            for text, candidate in zip(written, value.candidates, strict=True):
                yield f"{indent}#   {text:{max(map(len, written))}}   {candidate.result}"
        elif isinstance(value, dict):
            yield f"{key}:"
            yield from _yaml(value, "  ")
        else:
            yield f"{indent}{key}: {_flow(value)}"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        if value.keys() == {"column"}:
            return _flow(value["column"])
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"(?!(?i:null)$)(\.*/|[A-Za-z_])[\w./-]*", value, re.ASCII)
    return value if is_plain else json.dumps(value, ensure_ascii=not str(value).isprintable())
