"""Adds Trino and Postgres to Airflow's form for a connection, which offers only the types of installed providers."""

from importlib.metadata import PackageNotFoundError, distribution
from typing import Any

_TYPES = {"trino": ("Trino", {}), "postgres": ("Postgres", {"schema": "Database"})}


def provider_info() -> dict[str, Any]:
    offered = [
        {
            "connection-type": kind,
            "hook-class-name": f"airflow_dags.qa_connection.{title}Hook",
            "hook-name": title,
            "ui-field-behaviour": {"hidden-fields": [], "relabeling": labels, "placeholders": {}},
        }
        for kind, (title, labels) in _TYPES.items()
        if not _has_own_provider(kind)
    ]
    about = {"package-name": "hippo-pipeline", "name": "Hippo", "description": "Connections for Hippo's QA"}
    return about | {"connection-types": offered}


def _has_own_provider(kind: str) -> bool:
    try:
        return bool(distribution(f"apache-airflow-providers-{kind}"))
    except PackageNotFoundError:
        return False
