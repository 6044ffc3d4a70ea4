"""What a file is read under: a contract and, for a feed's file, its mapping and its control file.

All are data, retained together by hash.
"""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from hippo import contracts
from hippo.sources.contract import CONTRACT, Contract
from hippo.sources.feed import DEFAULT_FEED, Feed
from hippo.sources.identity import Identity


@dataclass(frozen=True)
class Rules:
    text: str  # canonical JSON
    contract: Contract = field(compare=False, repr=False)
    feed: Feed | None = field(compare=False, repr=False)
    control: bytes | None = field(compare=False, repr=False)

    @staticmethod
    @cache
    def parse(text: str) -> "Rules":
        data = json.loads(text)
        feed = Feed.model_validate(data["feed"]) if "feed" in data else None
        control = data["control"].encode("latin-1") if "control" in data else None
        return Rules(text, Contract.model_validate(data["contract"]), feed, control)

    def with_control(self, control: bytes | None) -> "Rules":
        """For a file that came with this control file, or with none."""
        if control == self.control:
            return self
        data = {key: value for key, value in json.loads(self.text).items() if key != "control"}
        return _rules(data if control is None else data | {"control": control.decode("latin-1")})

    @cached_property
    def without_control(self) -> "Rules":
        """What the files of one feed have in common."""
        return self.with_control(None)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @cached_property
    def identity(self) -> Identity:
        assert self.feed
        return Identity(self.feed, self.contract.reading.netting)

    def with_netting(self) -> "Rules":
        """The same parse options, but with the current rules for identity, dates and netting."""
        data = json.loads(self.text)
        data["contract"].setdefault("reading", {})["netting"] = True
        return _rules(data)

    @property
    def feed_name(self) -> str:
        return self.feed.name if self.feed else DEFAULT_FEED


def current_rules(feed: Feed | None = None) -> Rules:
    """The rules for a file that no revision has admitted yet."""
    data = {"contract": CONTRACT.model_dump(exclude_defaults=True)}
    if feed:
        mapping = feed.model_dump(include=set(Feed.model_fields), exclude_defaults=True)
        data["feed"] = json.loads(json.dumps(mapping, sort_keys=True))
    return _rules(data)


@cache
def contract_1() -> Rules:
    """The rules of journal entries that name none."""
    return _rules({"contract": contracts.load("sources-1.yaml")})


def _rules(data: dict[str, Any]) -> Rules:
    # Not sorted: the order of a record's fields decides which problem is its first.
    return Rules.parse(json.dumps(data, separators=(",", ":")))
