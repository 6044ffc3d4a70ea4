"""A request's options as a flow's parameters, and so as the fields of Prefect's form."""

import inspect
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Annotated, Any, TypeVar, get_args

from pydantic import Field

from hippo.options import Option

F = TypeVar("F", bound=Callable)


def with_parameters(options: list[Option], required: Collection[str] = ()) -> Callable[[F], F]:
    """Give a function of `**values` one parameter for each option. The form still fills in a required one's default."""

    def decorate(function: F) -> F:
        parameters: list[Parameter] = []
        kind: Any = Parameter.POSITIONAL_OR_KEYWORD
        for option in options:
            default, annotation = option.default, _form_type(option)
            if option.name in required:  # only a keyword can lack a default after a parameter that has one
                kind, default = Parameter.KEYWORD_ONLY, Parameter.empty
                annotation = _prefilled(annotation, option.default)
            parameters.append(Parameter(option.name, kind, default=default, annotation=annotation))
        signature = inspect.signature(function).replace(parameters=parameters)

        def call(*args: object, **kwargs: object) -> object:
            return function(**signature.bind(*args, **kwargs).arguments)

        call.__module__, call.__name__, call.__qualname__ = function.__module__, function.__name__, function.__name__
        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        # Prefect's form takes a parameter's description from the docstring, and from nowhere else.
        call.__doc__ = f"{function.__doc__}\n\nArgs:" + "".join(f"\n    {it.name}: {it.form_help}" for it in options)
        return call  # type: ignore[return-value]

    return decorate


def _form_type(option: Option) -> Any:
    if not option.repeatable:
        return option.type
    # Without a default, an item that is added and left blank is null, and the form won't submit.
    return list[_prefilled(get_args(option.type)[0], "")]  # type: ignore[misc]


def _prefilled(annotation: Any, value: Any) -> Any:
    return Annotated[annotation, Field(json_schema_extra={"default": value})]
