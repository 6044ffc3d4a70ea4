"""QA checkpoints for rate builds, and the claims suite."""

from hippo.installation import SharedPath

__path__ = SharedPath(__name__)  # type: ignore[assignment]
