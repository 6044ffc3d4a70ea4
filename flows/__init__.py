"""Prefect flows over the plain steps of `hippo` and `qa`. `settings` and `parameters` import without Prefect."""

from hippo.installation import SharedPath

__path__ = SharedPath(__name__)  # type: ignore[assignment]
