"""Time a command, and take its processor time and the peak memory of its largest process."""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple


class Failed(Exception):
    """A command failed, ran out of time or gave a wrong result."""


class Timing(NamedTuple):
    seconds: float
    peak_megabytes: float
    cpu_seconds: float
    output: str
    server_megabytes: float = 0

    @property
    def result(self) -> dict[str, Any]:
        return json.loads(self.output)


def timed(
    command: Sequence[object],
    environment: Mapping[str, str],
    timeout: float | None = None,
    exit_codes: Collection[int] = (0,),
) -> Timing:
    """Through a small process of its own, because a child's peak starts from its parent's."""
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, __file__, str(output.fileno()), *words],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[output.fileno()],
            start_new_session=True,
        )
        try:
            measured, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Failed(f"{' '.join(words[:3])} was stopped after {timeout} s") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        errors.seek(0)
        if process.returncode not in exit_codes:
            raise Failed(f"{' '.join(words[:3])} exited with {process.returncode}: {errors.read()[-2000:].strip()}")
        seconds, peak_megabytes, cpu_seconds = json.loads(measured)
        return Timing(seconds, peak_megabytes, cpu_seconds, output.read())


if __name__ == "__main__":
    start = time.perf_counter()
    exit_code = subprocess.run(sys.argv[2:], stdout=int(sys.argv[1])).returncode
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 10**6
    print(json.dumps([seconds, peak, usage.ru_utime + usage.ru_stime]))
    sys.exit(exit_code)
