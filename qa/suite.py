"""The one interface of all checks: those of a rate build, those of the claims ledger, and a team's own.

A check is a function of a subject and a result. It reads the subject, and adds flags and sections to the result.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from qa.results import Result
from qa.subject import NotChecked, Subject
from qa.user_checks import check_rule
from qa.waivers import apply_waivers

S = TypeVar("S", bound=Subject)
Check = Callable[[S, Result], None]


def run_checks(built_in: Iterable[Check[S]], subject: S, result: Result) -> None:
    """Run the built-in checks, then those that the configuration gives this checkpoint."""
    rules = [rule for rule in subject.config.checks if result.checkpoint in rule.checkpoints]
    checks: list[Check[S]] = [*built_in, *(partial(check_rule, rule) for rule in rules)]
    for check in checks:
        try:
            check(subject, result)
        except NotChecked as reason:
            result.notes.append(str(reason))
    apply_waivers(subject.config.waivers, result)
