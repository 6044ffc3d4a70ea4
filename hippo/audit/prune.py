"""Free the disk."""

from hippo.errors import ConfigError
from hippo.exports.prune import Pruned, prune_exports
from hippo.ledger import summary
from hippo.settings import Settings


def prune(settings: Settings, keep: int) -> Pruned:
    """Delete all exports but the newest `keep` and those of closes, with the files that only they needed."""
    if keep < 0:
        raise ConfigError("--keep takes a number of exports, 0 or more.")
    summary.existing_revision(settings, None)
    return prune_exports(settings, keep)
