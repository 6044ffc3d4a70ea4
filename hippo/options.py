"""A request's fields as options, from which the CLI's flags and both orchestrators' forms are made."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel


@dataclass(frozen=True)
class Option:
    """Annotates a field. `options_of` fills in the last three."""

    help: str
    metavar: str | None = None
    source: bool = False  # names input, so that a trigger which sets it doesn't get the default folders
    name: str = ""
    type: Any = None
    default: Any = None

    @property
    def repeatable(self) -> bool:
        return get_origin(self.type) is list

    @property
    def choices(self) -> tuple[str, ...]:
        kinds = (self.type, *get_args(self.type))
        return next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())

    @property
    def negated(self) -> bool:
        return self.default is True

    @property
    def form_help(self) -> str:
        """A form's paths, unlike a command's, don't start at the working directory."""
        return self.help + " Paths are relative to the input root." * (self.metavar in ("DIR", "FILE", "PATH"))

    @property
    def flag(self) -> str:
        """`claim_dirs` is `--claim-dir`, and `export`, which is on by default, is `--no-export`."""
        word = (self.name.removesuffix("s") if self.repeatable else self.name).replace("_", "-")
        return f"--no-{word}" if self.negated else f"--{word}"


def options_of(model: type[BaseModel]) -> list[Option]:
    return [
        replace(
            next((item for item in field.metadata if isinstance(item, Option)), Option(field.description or "")),
            name=name,
            type=field.annotation,
            default=field.get_default(call_default_factory=True),
        )
        for name, field in model.model_fields.items()
    ]


def tidy(form: dict[str, Any]) -> dict[str, Any]:
    """A form's values without outer spaces and blank lines. A field that was left empty is left out."""

    def stripped(value: Any) -> Any:
        if isinstance(value, list):
            return [item for item in map(stripped, value) if item not in (None, "")]
        return value.strip() if isinstance(value, str) else value

    return {name: kept for name, value in form.items() if (kept := stripped(value)) not in (None, "")}
