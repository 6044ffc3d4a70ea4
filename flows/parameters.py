"""A request's options as a flow's parameters, and so as the fields of Prefect's form."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args

from pydantic import Field

from hippo.options import Option

F = TypeVar("F", bound=Callable)


def with_parameters(options: list[Option]) -> Callable[[F], F]:
    """Give a function of `**values` one parameter for each option."""

    def decorate(function: F) -> F:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(it.name, kind, default=it.default, annotation=_form_type(it)) for it in options]
        signature = inspect.signature(function).replace(parameters=parameters)

        def call(*args: object, **kwargs: object) -> object:
            return function(**signature.bind(*args, **kwargs).arguments)

        call.__module__, call.__name__, call.__qualname__ = function.__module__, function.__name__, function.__name__
        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        # Prefect's form takes a parameter's description from the docstring, and from nowhere else.
        call.__doc__ = f"{function.__doc__}\n\nArgs:" + "".join(f"\n    {it.name}: {it.help}" for it in options)
        return call  # type: ignore[return-value]

    return decorate


def _form_type(option: Option) -> Any:
    if not option.repeatable:
        return option.type
    # Without a default, an item that is added and left blank is null, and the form won't submit.
    return list[Annotated[get_args(option.type)[0], Field(json_schema_extra={"default": ""})]]  # type: ignore[misc]
