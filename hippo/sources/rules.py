"""What a file is read under: a contract and, for a feed's file, its mapping. Both are data, retained by hash."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from hippo import contracts
from hippo.sources.contract import CONTRACT, Contract

DEFAULT_FEED = "default"


@dataclass(frozen=True)
class Rules:
    text: str  # canonical JSON
    contract: Contract = field(compare=False, repr=False)
    feed: Any = field(compare=False, repr=False)

    @staticmethod
    @cache
    def parse(text: str) -> "Rules":
        return Rules(text, Contract.model_validate(json.loads(text)["contract"]), None)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def feed_name(self) -> str:
        return self.feed.name if self.feed else DEFAULT_FEED


def current_rules(feed: Any = None) -> Rules:
    """The rules for a file that no revision has admitted yet."""
    return _rules(CONTRACT.model_dump(include=set(Contract.model_fields)) | {"version": 2})


@cache
def contract_1() -> Rules:
    """The rules of journal entries that name none."""
    return _rules(contracts.load("sources-1.yaml"))


def _rules(contract: dict[str, Any]) -> Rules:
    # Not sorted: the order of a record's fields decides which problem is its first.
    return Rules.parse(json.dumps({"contract": contract}, separators=(",", ":")))
