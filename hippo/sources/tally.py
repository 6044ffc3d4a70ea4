"""What is counted of a file while it is read."""

import re
from collections import Counter
from typing import Any

from hippo.sources.file import Count, File, FileResult
from hippo.sources.readers.cells import OtherNames

_SIMPLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_ .-]{0,63}")
_UNSTORABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_LONGEST_NAME = 64
_MOST_NOTES = 100


class Tally:
    def __init__(self, file: File) -> None:
        self.file = file
        self.error: str | None = None
        self.valid: Counter[str] = Counter()
        self.reasons: Counter[tuple[str, str, str]] = Counter()
        self.ignored = 0
        self.first_invalid: dict[str, Any] | None = None
        self.has_a_likely_record = False
        self.others: list[OtherNames] = []  # waiting for `count_notes`, as is the noise
        self.noise: list[tuple[int, str, int]] = []  # first position, field, records
        self._notes: Counter[tuple[str, str]] = Counter()

    def add_invalid(self, record: dict[str, Any]) -> None:
        self.reasons[record["kind"], record["reason"], record["field"] or ""] += 1
        self.first_invalid = self.first_invalid or record
        own = self.file.rules.contract.sources[record["kind"]].fields.keys() & record["fields"].keys()
        self.has_a_likely_record |= bool(own) and 2 * len(own - record["problems"].keys()) >= len(own)

    def count_notes(self) -> None:
        """A file's notes are limited, so take them in record order: `verify` must get the same ones in any batches."""
        events = [(position, 0, names, records) for position, names, records in self.others]
        events += [(position, 1, frozenset([field]), records) for position, field, records in self.noise]
        for _, is_noise, names, records in sorted(events, key=lambda event: event[:2]):
            if is_noise:
                self._notes["float_noise", *names] += records  # type: ignore[index]
            else:
                self._note_unknown(names, records)
        self.others, self.noise = [], []

    def result(self) -> FileResult:
        if self.error:
            return FileResult(self.file.id, self.error, [])
        kind = self.file.kind
        counts = [Count(kind, "valid_records", "", False, records) for kind, records in self.valid.items()]
        counts += [Count(*key, True, records) for key, records in self.reasons.items()]
        counts += [Count(kind, *key, False, records) for key, records in self._notes.items()]
        counts += [Count(kind, "ignored_rows", "", False, self.ignored)] if self.ignored else []
        return FileResult(self.file.id, None, counts)

    def _note_unknown(self, names: frozenset[str], records: int) -> None:
        any_name, unnamed = self.file.rules.contract.version > 1, False
        for name in sorted(set(map(_storable, names)) if any_name else names):
            has_room = ("unknown_field", name) in self._notes or len(self._notes) < _MOST_NOTES
            if has_room and (any_name or _SIMPLE_NAME.fullmatch(name)):
                self._notes["unknown_field", name] += records
            else:
                unnamed = True
        if unnamed:
            self._notes["unknown_field", "(other)"] += records


def _storable(name: str) -> str:
    return _UNSTORABLE.sub("\ufffd", name[:_LONGEST_NAME])
