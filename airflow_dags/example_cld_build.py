"""An Airflow DAG that stands in for a CLD build: it writes five synthetic tables, and triggers QA of each."""

from pathlib import Path

from airflow.sdk import DAG, Param, TaskGroup, get_current_context, task

from airflow_dags.bridge import airflow_errors
from airflow_dags.qa_trigger import trigger_qa
from hippo.errors import import_errors
from hippo.settings import Settings

with import_errors():
    from qa.request import EXAMPLE_SCHEMA, QaRequest

_FOLDER = "example_cld"  # under the input root
_VALIDATIONS = {
    "rate_object_space": "rate_object_space_validations",
    "int_combined_raw": "combined_raw_validations",
    "int_combined_brit": "accuracy_brit_validations",
    "int_combined_no_whisp": "main_no_whisp_combined_validations",
    "int_combined": "main_combined_validations",
}


@task
def build(checkpoint: str) -> str:
    from qa.synthetic import FAULTS, write_table
    from qa.tables.parquet import confine

    params = get_current_context()["params"]
    with airflow_errors():
        month = QaRequest.parse(version=params["version"], sub_version=params["sub_version"]).sub_version
        folder = confine(_FOLDER, Settings.load().confined().input_dir)
        return str(write_table(folder, checkpoint, month, faults=FAULTS if params["plant_faults"] else ()))


@task
def table_is_written(path: str) -> None:
    if not Path(path).stat().st_size:
        raise ValueError(f"{path} is empty.")


with DAG(
    "example_cld_build",
    description="Write a synthetic rate build, and trigger QA at its five checkpoints without waiting.",
    schedule=None,
    is_paused_upon_creation=False,
    params={
        "version": Param("example", "Names the build in its reports.", type="string"),
        "sub_version": Param(
            "2026_01", "The month. Build a good one first, then a later one with faults.", type="string"
        ),
        "baseline": Param(None, "none for the first month. Default: the latest good build.", type=["string", "null"]),
        "plant_faults": Param(False, "Plant the faults of `hippo qa demo`.", type="boolean"),
    },
    tags={"hippo", "qa"},
) as dag:
    previous = None
    for checkpoint, group_id in _VALIDATIONS.items():
        table = build.override(task_id=f"build_{checkpoint}")(checkpoint)
        if previous:
            previous >> table
        with TaskGroup(group_id) as previous:
            table_is_written(table)  # type: ignore[arg-type]
        trigger_qa(previous, checkpoint, schema_name=EXAMPLE_SCHEMA, parquet_dir=_FOLDER)
