"""Messages for someone who started a run from a form, which has fields and no flags. Imports without Prefect."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from hippo.errors import HippoError
from hippo.options import Option, options_of
from hippo.request import OPTIONS

# A command in backticks is for a terminal, and keeps its flags.
_COMMAND_OR_FLAG = re.compile(r"`hippo [^`]*`|(?:\b(?P<verb>[Pp]ass) )?(?<![^\s(`])(?P<flag>--[a-z][a-z-]*)(?![\w/-])")


def in_form_terms(message: str) -> str:
    """`pass --accept-anomalies` becomes `set "accept_anomalies"`."""

    def reworded(found: re.Match[str]) -> str:
        if not (option := _options_by_flag().get(found["flag"])):
            return found[0]
        verb = {"pass": "set ", "Pass": "Set ", None: ""}[found["verb"]]
        return f'{verb}"{option.name}"{" off" if option.negated else ""}'

    return _COMMAND_OR_FLAG.sub(reworded, message)


@contextmanager
def form_errors() -> Iterator[None]:
    try:
        yield
    except HippoError as error:
        error.reword(in_form_terms(str(error)))
        raise


@cache
def _options_by_flag() -> dict[str, Option]:
    options = list(OPTIONS)
    with suppress(ImportError):  # a team's own `qa` package may hide Hippo's, which claims runs don't need
        from qa.request import QaRequest

        options += options_of(QaRequest)
    return {option.flag: option for option in options}
