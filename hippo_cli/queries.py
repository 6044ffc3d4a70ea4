"""The commands that run the shipped queries, and a user's own."""

import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hippo.errors import ConfigError
from hippo.figures import ROWS_SHOWN
from hippo_cli.output import JsonOption, load_settings, plain, print_json_stream, print_table, show, stderr, stdout

if TYPE_CHECKING:
    from hippo.lake.answers import Answer

app = typer.Typer()
Cell = Callable[[str, object], str]  # a value as text, given its column's name
# By the end of a column's name. Other decimals are money, and show cents.
_PERCENT = ("_rate", "_share")
_EVERY_DIGIT = ("_per_unit", "_unit_price", "_ratio", "quantity")


def _day(flag: str, meaning: str) -> Any:
    return typer.Option(flag, formats=["%Y-%m-%d"], metavar="DATE", help=meaning)


RevisionOption = Annotated[int | None, typer.Option(metavar="N", help="By default the latest.")]
CsvOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write every row here; - is standard output.")]


@app.command()
def query(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the queries.")] = None,
    start: Annotated[datetime | None, _day("--from", "The period's first day, as 2025-04-01.")] = None,
    end: Annotated[datetime | None, _day("--to", "The day after its last.")] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="For spend_by_kept_column.")] = None,
    revision: RevisionOption = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a common question about a period."""
    from hippo.queries import QUERIES, ask

    if name is None:
        show({"queries": QUERIES}, as_json, lambda _: print_table("Queries", ["Name", "Answers"], QUERIES.items()))
        return
    if not (start and end):
        raise ConfigError("Give the period: --from DATE --to DATE. It ends before the second day.")
    with ask(load_settings(), name, start.date(), end.date(), revision, column) as answer:
        head = {"query": name, "revision": answer.revision, "from": start.date(), "to": end.date()}
        title = f"{name}, {start:%Y-%m-%d} through {end - timedelta(days=1):%Y-%m-%d}, revision {answer.revision}"
        _deliver(answer, head, title, csv, as_json, _cell)


@app.command()
def sql(
    select: Annotated[str, typer.Argument(help="One SELECT, in DuckDB's dialect.")],
    revision: RevisionOption = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run your own query on the lake. Its tables are named like the analytics views, such as claims."""
    from hippo.lake.answers import answer

    with answer(load_settings(), select, revision) as found:
        _deliver(found, {"revision": found.revision}, f"Revision {found.revision}", csv, as_json, _exact_cell)


def _deliver(answer: "Answer", head: dict[str, Any], title: str, csv: Path | None, as_json: bool, cell: Cell) -> None:
    if str(csv) == "-":
        if as_json:
            raise ConfigError("--json and --csv - both want standard output. Give --csv a file's name.")
        answer.copy_csv(sys.stdout.buffer)
    elif csv:
        path, rows = answer.write_csv(csv)
        written = head | {"csv_path": path, "row_count": rows}
        show(written, as_json, lambda it: print(plain(f"{title}: {it['row_count']:,} rows in {csv}")))
    elif as_json:
        from hippo.jsonable import jsonable

        print_json_stream(head, "rows", map(jsonable, answer.rows()))
    else:
        _print(title, answer.first_rows(ROWS_SHOWN + 1), cell)


def _print(title: str, rows: list[dict[str, Any]], cell: Cell) -> None:
    """A table where the terminal is wide enough, else one row below the other. No number is cut or folded."""
    if not rows:
        print(f"{title}: no rows.")
        return
    names = list(rows[0])
    lines = [[cell(name, value) for name, value in row.items()] for row in rows[:ROWS_SHOWN]]
    widths = [max(map(len, column)) for column in zip(names, *lines, strict=True)]
    sides = [">" if any(isinstance(row[name], int | Decimal) for row in rows) else "<" for name in names]
    names = [plain(name) for name in names]
    table = ["  ".join(map("{:{}{}}".format, line, sides, widths)) for line in (names, *lines)]
    stdout.print(title, style="bold", soft_wrap=True)
    if stdout.is_terminal and len(table[0]) > stdout.width:
        labels = [name.ljust(max(map(len, names)) + 2) for name in names]
        table = [text for line in lines for text in ("", *map(str.__add__, labels, line))]
    print(*map(str.rstrip, table), sep="\n")
    if rows[ROWS_SHOWN:]:
        stderr.print(f"These are the first {ROWS_SHOWN} rows. --csv FILE and --json give all, with every digit.")


def _exact_cell(_name: str, value: object) -> str:
    return plain(format(value, "f") if isinstance(value, Decimal) else value).replace("\n", " ")


def _cell(name: str, value: object) -> str:
    if not isinstance(value, int | Decimal):
        return _exact_cell(name, value)
    if isinstance(value, int) or name.endswith(_EVERY_DIGIT):
        return f"{value:,}"
    with localcontext(rounding=ROUND_HALF_UP):
        return format(value, "z,.2%" if name.endswith(_PERCENT) else "z,.2f")
