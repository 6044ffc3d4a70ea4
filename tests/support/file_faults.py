"""Intercept this process's file operations below a folder.

`python -m tests.support.file_faults FOLDER N ARGUMENTS...` is `hippo ARGUMENTS...`, killed at the N-th of them.
"""

import fcntl
import io
import itertools
import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

_ON_PATHS = ("open", "mkdir", "chmod", "rename", "replace", "link", "unlink", "rmdir", "scandir", "lstat")


@contextmanager
def file_operations(folder, before):
    """Calls `before(operation)`, which may raise, ahead of each open, read, write, sync, lock, rename and so on."""

    def is_ours(target):
        return isinstance(target, int) or str(target).startswith(str(folder))

    def watched(function):
        def call(target=".", *arguments, **options):
            if is_ours(target):
                before(f"{function.__name__} {target}")
            return function(target, *arguments, **options)

        return call

    class WatchedFile(io.FileIO):
        def readinto(self, buffer):
            before(f"read {self.name}")
            return super().readinto(buffer)

        def readall(self):
            before(f"read {self.name}")
            return super().readall()

        def write(self, data):
            before(f"write {self.name}")
            return super().write(data)

    def open_watched(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, real=io.open, **options):
        if not is_ours(file) or options:
            return real(file, mode, buffering, encoding, errors, newline, **options)
        before(f"open {file}")
        buffered = (io.BufferedReader if "r" in mode else io.BufferedWriter)(WatchedFile(file, mode.replace("t", "")))
        return buffered if "b" in mode else io.TextIOWrapper(buffered, encoding, errors, newline)

    with ExitStack() as patches:
        for module, name in [(fcntl, "flock"), (os, "fsync"), *((os, name) for name in _ON_PATHS)]:
            patches.enter_context(mock.patch.object(module, name, watched(getattr(module, name))))
        patches.enter_context(mock.patch.object(io, "open", open_watched))
        yield


if __name__ == "__main__":
    from hippo_cli.main import main

    _, watched_folder, fatal, *sys.argv[1:] = sys.argv
    numbers = itertools.count(1)
    with file_operations(watched_folder, lambda _: next(numbers) == int(fatal) and signal.raise_signal(signal.SIGKILL)):
        main()
