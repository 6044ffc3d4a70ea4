"""Time a command, and take the peak memory of its largest process."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str

    @property
    def result(self) -> dict[str, Any]:
        return json.loads(self.output)


def timed(command: Sequence[object], environment: Mapping[str, str]) -> Timing:
    """Through a small process of its own, because a child's peak starts from its parent's."""
    done = subprocess.run(
        [sys.executable, __file__, *map(str, command)], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return Timing(*json.loads(done.stdout))


if __name__ == "__main__":
    start = time.perf_counter()
    output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(json.dumps([seconds, peak * (1 if sys.platform == "darwin" else 1024) / 10**6, output]))
