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


def run_checks(built_in: Iterable[Check[S]], subject: S, result: Result, baseline: Result | None = None) -> None:
    """Run the built-in checks, then those that the configuration gives this checkpoint."""
    rules = [rule for rule in subject.config.checks if result.checkpoint in rule.checkpoints]
    run_each([*built_in, *(partial(check_rule, rule, baseline) for rule in rules)], subject, result)
    apply_waivers(subject.config.waivers, result)


def run_each(checks: Iterable[Check[S]], subject: S, result: Result) -> None:
    for check in checks:
        try:
            check(subject, result)
        except NotChecked as reason:
            result.notes.append(str(reason))
