"""A spinner for the step that is running, and a line for each that has finished."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.status import Status

from hippo_cli.output import stderr


class Steps:
    def __init__(self, spinner: Status) -> None:
        self.seconds: dict[str, float] = {}
        self._spinner = spinner
        self._current: str | None = None
        self._since = 0.0

    def start(self, step: str) -> None:
        self.finish()
        self._current, self._since = step, time.monotonic()
        self._spinner.update(step)

    def finish(self) -> None:
        if self._current:
            self.seconds[self._current] = round(time.monotonic() - self._since, 2)
            if stderr.is_terminal:
                stderr.print(f"  {self._current:<28}{self.seconds[self._current]:6.1f} s", style="dim")


@contextmanager
def step_progress() -> Iterator[Steps]:
    with stderr.status("starting") as spinner:
        yield (steps := Steps(spinner))
        steps.finish()
