"""Prefect deployments, and the local stack."""

from hippo.installation import SharedPath

__path__ = SharedPath(__name__)  # type: ignore[assignment]
