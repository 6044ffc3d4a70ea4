"""Write docs/cli-reference.md from the commands' own help."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from hippo.request import OPTIONS
from hippo_cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "cli-reference.md"
_OPENING = """# Command reference

`make cli-reference` writes this page from the code. [Commands and settings](cli.md) explains output and exit codes.
"""


def reference() -> str:
    return "\n".join([_OPENING, *_sections(typer.main.get_command(app), "hippo"), _trigger_parameters()])


def _sections(command: Any, path: str) -> Iterator[str]:
    children = getattr(command, "commands", {})
    shown = [parameter for parameter in command.params if not getattr(parameter, "hidden", False)]
    if shown or not children:
        rows = [(f"`{_spelling(parameter)}`", _meaning(parameter)) for parameter in shown]
        listed = table(["Argument or option", "Meaning"], rows) if rows else ""
        yield f"## {path}\n\n{command.help or ''}\n{listed}"
    for name, child in children.items():
        if not child.hidden:
            yield from _sections(child, f"{path} {name}")


def _spelling(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value + ("..." if parameter.nargs == -1 else "")
    return " / ".join([*parameter.opts, *parameter.secondary_opts]) + ("" if parameter.is_flag else f" {value}")


def _meaning(parameter: Any) -> str:
    default = f"Default: `{parameter.default}`." if parameter.default else ""
    return " ".join(filter(None, [parameter.help, "Required." if parameter.required else default]))


def _trigger_parameters() -> str:
    rows = [(f"`{it.name}`", f"`{it.default}`".lower(), f"`{it.flag}`", it.help) for it in OPTIONS]
    listed = table(["Parameter", "Default", "Flag of `hippo run`", "Meaning"], rows)
    return (
        f"## Trigger parameters\n\nOf the deployment `claims-pipeline` and the DAG `hippo_claims_pipeline`.\n{listed}"
    )


def table(columns: list[str], rows: list[Any]) -> str:
    lines = [columns, ["---"] * len(columns), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


if __name__ == "__main__":
    PAGE.write_text(reference())
