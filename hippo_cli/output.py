"""Terminal output shared by the commands: results on standard output, everything else on standard error."""

import io
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from hippo.errors import HippoError

if TYPE_CHECKING:
    from hippo.settings import Settings

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]

# Without markup, `[b]` in a chain or file name stays text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_printed_json = False


def plain(value: object) -> str:
    """Escape control characters, which a terminal would act on."""
    return "" if value is None else _CONTROL_CHARACTERS.sub(lambda found: f"\\x{ord(found[0]):02x}", str(value))


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def ignore_closed_pipes() -> None:
    """Let a command finish, and exit as it would, when `head` has seen enough."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, stream.encoding, stream.errors, None, name == "stderr"))


def print_json(result: Any) -> None:
    from hippo.jsonable import json_text

    global _printed_json
    _printed_json = True
    print(json_text(result), end="")


def print_json_stream(head: Mapping[str, Any], name: str, items: Iterable[Any]) -> None:
    """One object, whose list `name` is never in memory whole. Each item takes a line."""
    import json

    from hippo.jsonable import jsonable

    global _printed_json
    _printed_json = True
    print(json.dumps(jsonable({**head, name: []})).removesuffix("]}"), end="")
    for number, item in enumerate(items):
        print("," if number else "", json.dumps(item, default=jsonable), sep="\n", end="")
    print("\n]}")


def print_json_error(error: HippoError) -> None:
    """Standard output holds one JSON object, so this prints nothing if the command has printed its result."""
    if not _printed_json:
        kind = type(error).__name__
        print_json(
            {"error": {"kind": kind, "message": str(error), "exit_code": error.exit_code, "counts": error.counts}}
        )


def show(result: Mapping[str, Any], as_json: bool, for_people: Callable[[Any], object]) -> None:
    (print_json if as_json else for_people)(result)


def load_settings() -> "Settings":
    from hippo.settings import Settings

    return Settings.load()


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], numeric: int = 0) -> None:
    """The last `numeric` columns are aligned right."""
    table = Table(box=box.SIMPLE_HEAD, show_header=any(columns))
    for index, column in enumerate(columns):
        table.add_column(column, justify="right" if index >= len(columns) - numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    if title:
        stdout.print(plain(title), style="bold", soft_wrap=True)
    stdout.print(table)
