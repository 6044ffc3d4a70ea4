"""Airflow DAGs, which call the flows."""

from hippo.installation import SharedPath

__path__ = SharedPath(__name__)  # type: ignore[assignment]
