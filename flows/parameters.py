"""What Prefect's and Airflow's trigger forms say about each field of a `RunRequest`."""

from collections.abc import Callable, Mapping
from typing import TypeVar

F = TypeVar("F", bound=Callable)

DESCRIPTIONS = {
    "pharmacy_dirs": "Folders of pharmacy files, relative to the input root. Together they are one complete snapshot.",
    "claim_dirs": "Folders of claim files. With no source named, the run reads pharmacies, claims and reverts.",
    "revert_dirs": "Folders of revert files, relative to the input root.",
    "sample": "Publish the synthetic sample in place of any folder.",
    "archive": "A .tar.gz, relative to the input root, that holds the three folders.",
    "export": "Write the revision's CSV and JSON files.",
    "parquet": "Write Parquet files beside the CSVs.",
    "accept_anomalies": "Publish even if the run would be held for an anomaly. The revision records this.",
    "replace": "Known paths whose new bytes replace the published version.",
    "pharmacy_files": "When pharmacy files overlap: keep the last by name (latest), or all of them (union).",
}


def described(descriptions: Mapping[str, str | None]) -> Callable[[F], F]:
    """Prefect's form takes a parameter's description from the flow's docstring, and from nowhere else."""

    def decorate(function: F) -> F:
        lines = "".join(f"\n    {name}: {text}" for name, text in descriptions.items())
        function.__doc__ = f"{function.__doc__}\n\nArgs:{lines}"
        return function

    return decorate
