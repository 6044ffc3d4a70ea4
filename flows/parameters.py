"""A request's options as a flow's parameters, and so as the fields of Prefect's form."""

import inspect
from collections.abc import Callable
from typing import TypeVar

from hippo.options import Option

F = TypeVar("F", bound=Callable)


def with_parameters(options: list[Option]) -> Callable[[F], F]:
    """Give a function of `**values` one parameter for each option."""

    def decorate(function: F) -> F:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(it.name, kind, default=it.default, annotation=it.type) for it in options]
        signature = inspect.signature(function).replace(parameters=parameters)

        def call(*args: object, **kwargs: object) -> object:
            return function(**signature.bind(*args, **kwargs).arguments)

        call.__module__, call.__name__, call.__qualname__ = function.__module__, function.__name__, function.__name__
        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__annotations__ = {option.name: option.type for option in options}
        # Prefect's form takes a parameter's description from the docstring, and from nowhere else.
        call.__doc__ = f"{function.__doc__}\n\nArgs:" + "".join(f"\n    {it.name}: {it.help}" for it in options)
        return call  # type: ignore[return-value]

    return decorate
