"""A request's options as a command's flags."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from hippo.options import Option, options_of


def with_flags(model: type[BaseModel]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's first parameter, a request, with one flag for each of its fields."""
    options = options_of(model)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**values: Any) -> None:
            command(model(**{option.name: _value(option, values.pop(option.name)) for option in options}), **values)

        parameters = [*map(_parameter, options), *list(inspect.signature(command).parameters.values())[1:]]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    text, kind, default = option.help, option.type, option.default
    if option.repeatable:
        text, kind, default = f"{text} Repeatable.", kind | None, None
    elif option.negated:
        text, default = f"Don't {text[0].lower()}{text[1:]}", False
    elif option.choices:
        kind = StrEnum(option.name, {choice: choice for choice in option.choices}) | None  # type: ignore[operator]
    metavar = option.metavar or "|".join(option.choices) or None
    annotation = Annotated[kind, typer.Option(option.flag, metavar=metavar, help=text)]  # type: ignore[valid-type]
    return inspect.Parameter(
        option.name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=annotation
    )


def _value(option: Option, given: Any) -> Any:
    if given is None:
        return option.default
    return not given if option.negated else str(given) if option.choices else given
