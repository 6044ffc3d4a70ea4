"""Seeded JSON files whose records go to the edge of every rule."""

import json
from random import Random
from uuid import UUID

FIELDS = ("id", "npi", "ndc", "price", "quantity", "timestamp")
_PADDING = ["", " ", "\t", "\xa0", "\x1f", "\u2003", "\x85", "\u200b", "\ufeff", "\0"]
_ODD = [
    *("null", "true", "[]", "{}", '""', '" "', "1", '"1"', "[ 1 ,\n2]", '[1,{"a":2.50,"a":"é"}]', '{"id":"x"}'),
    *(r'"\ud800"', r'"\ud83d\ude00"', r'"a}b{,\"["', f'"{"é" * 300}"'),
]
_SPLINTERS = [*'[]{},:"\\ \n\r\t\0.-+eE019é', "null", "NaN", '"price":1,', "\\u00", "\ufeff", "\x0c", "", ""]


class OddRecords:
    def __init__(self, seed):
        self.random = Random(seed)

    def pick(self, *choices):
        return choices[int(self.random.random() * len(choices))]

    def sometimes(self, share):
        return self.random.random() < share

    def file(self, broken=0.2):
        odd, crowded = self.pick(0.02, 0.2, 0.5), self.sometimes(0.1)
        repeats = self.pick(0, 0, 0, 0.01, 0.1)
        records = [self.record(odd, repeats, crowded) for _ in range(self.pick(0, 1, 2, 9, 25))]
        array = "[" + self.pick(",", ",\n").join(records) + "]"
        text = self.pick(array, self.pick("\n", "\r\n\n", "").join(records))
        return self.damaged(text, _SPLINTERS) if self.sometimes(broken) else text

    def record(self, odd, repeats, crowded):
        if self.sometimes(repeats / 3):
            return self.pick(*_ODD)
        members = []
        for field in (field for field in FIELDS if not self.sometimes(odd / 10)):
            value = self.pick(*_ODD) if self.sometimes(odd / 5) else self.value(field, self.sometimes(odd))
            members.append((self.pick(field.upper(), f" {field}") if self.sometimes(repeats) else field, value))
            if self.sometimes(repeats):
                members.append((field, self.pick(value, value, "null", self.value(field, True))))
        names = [f"k{number}" for number in range(130)] if crowded else ["payer", "lines", "a@b", "x,y"]
        others = [(self.pick(*names), self.pick(*_ODD)) for _ in range(self.pick(0, 1, 25 if crowded else 2))]
        members += others if repeats else dict(others).items()
        texts = (json.dumps(name) + self.pick(":", " : ") + value for name, value in members)
        return "{" + self.pick(", ", ",", ",\n ").join(texts) + "}"

    def value(self, field, odd):
        if field in ("price", "quantity"):
            return self.number() if odd else self.pick("1.5", "7", "0.30000000000000004")
        id_ = str(UUID(int=self.random.getrandbits(128)))
        if not odd:
            return json.dumps({"id": id_, "npi": "0123456789", "ndc": "00002323401"}.get(field, "2024-01-01T00:00:00"))
        text = {
            "id": lambda: self.pick(id_.upper(), self.damaged(id_, "g-")),
            "npi": lambda: self.damaged("0123456789", ["1", "x", ""]),
            "ndc": self.ndc,
            "timestamp": self.timestamp,
        }[field]()
        text = self.pick(*_PADDING) + text + self.pick(*_PADDING) if self.sometimes(0.2) else text
        return json.dumps(text, ensure_ascii=self.sometimes(0.5))

    def number(self):
        text = self.pick("", "", "", "-") + self.pick("0", "0", "1", "9" * 14, "1" + "0" * 14, "12345678901234")
        runs = ("0", "9", "000000", "999999", "5", "00", "99", "1", "0" * 20, "9" * 20, "000001")
        if self.sometimes(0.8):
            text += "." + "".join(self.pick(*runs) for _ in range(self.pick(1, 2, 3, 4)))
        if self.sometimes(0.15):
            text += self.pick("e", "E+", "e-") + self.pick("0", "1", "6", "7", "14", "30", "400", "9" * 25)
        return text

    def ndc(self):
        lengths = self.pick(3, 4, 5, 5, 6), self.pick(3, 4, 4, 5), self.pick(1, 2, 2, 3)
        hyphenated = "-".join("".join(self.pick(*"0012") for _ in range(length)) for length in lengths)
        return self.pick("0002323401", "012345678901", hyphenated, hyphenated)

    def timestamp(self):
        dash, colon = self.pick("-", "-", "-", ""), self.pick(":", ":", ":", "")
        year = self.pick("2024", "2023", "1900", "2000", "0001", "0000", "9999", "2100")
        text = dash.join([year, self.pick("01", "02", "02", "04", "12", "13"), self.pick("01", "28", "29", "30", "31")])
        clock = [self.pick("00", "12", "23", "24"), self.pick("00", "59", "30", "60"), self.pick("00", "59", "60")]
        if parts := self.pick(0, 1, 2, 3, 3, 3, 3):
            text += self.pick(*"TTT t") + colon.join(clock[:parts]) + self.pick("", "", "", ".5", ",123456", ".1234567")
            text += self.pick("", "", "Z", "z", "+01:00", "-05", "+0530", "-23:59", "+24:00", "+00:60", " UTC")
        return self.damaged(text, "0:-T .+") if self.sometimes(0.2) else text

    def damaged(self, text, splinters):
        at = int(self.random.random() * (len(text) + 1))
        return text[:at] + self.pick(*splinters) + text[at + self.pick(0, 1, 1, 9) :]
