"""Put the sample where a DAG that is triggered without conf looks. Needs only the system's Python and Make."""

import subprocess
from pathlib import Path

raise SystemExit(subprocess.run(["make", "input"], cwd=Path(__file__).resolve().parents[1]).returncode)
