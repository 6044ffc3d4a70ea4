"""The subject of a build's checks: one table, asked by role for rows and distinct entities by segment."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from qa.checks.sampling import Samples
from qa.checks.tally import ENTITIES, Distinct, Tally
from qa.config import CHECKPOINTS, SCORED, SPINE, Config, Rule
from qa.flags import Segment
from qa.history import Baselines
from qa.labels import Labels
from qa.names import PAIR, Names, named_rows
from qa.request import QaRequest
from qa.results import Result, Row
from qa.sql import render, term
from qa.subject import NotChecked
from qa.tables.base import Table, TableProblem, near_matches, text

MOST_SEGMENTS = 1_000_000
SCORE = "canonical_rate_score"
_A_USUAL_RATE = 500


class Scan:
    """Remembers each column that it needed and didn't find, and the queries that several checks share."""

    def __init__(self, table: Table, config: Config, request: QaRequest, stage: str, baselines: Baselines) -> None:
        self.table, self.config, self.request, self.stage = table, config, request, stage
        self._baselines = baselines
        self.shape = table.shape
        self.shape.roles = self.shape.find_roles(config.columns)
        self.missing: dict[str, str] = {}
        self.samples = Samples(self)
        self.key_proof = table.start_key_proof(roid) if (roid := self.shape.roles.get("roid")) else None

    def lacks(self, name: str) -> None:
        self.missing[name] = near_matches(name.lower(), self.shape.types)

    def columns(self, names: Sequence[str]) -> list[str] | None:
        """The quoted names, or None unless the table has them all."""
        absent = [name for name in names if not self.shape.has(name)]
        for name in absent:
            self.lacks(name)
        return None if absent else [self.shape.quoted(name) for name in names]

    def roles(self, roles: Sequence[str]) -> list[str] | None:
        return self.columns([self.shape.roles.get(role, self.config.columns[role][0]) for role in roles])

    def optional(self, role: str, needed_by: str) -> str:
        """The role's quoted column. Without it the check is skipped, and fails too if the team named that column."""
        if role in self.shape.roles:
            return self.shape.quoted(self.shape.roles[role])
        if role in self.config.own_roles:
            self.roles([role])
        raise NotChecked(f"Not checked for {needed_by}: there is no column {self.config.columns[role][0]}.")

    def matches(self, name: str) -> list[str]:
        """The columns that a family's name or pattern stands for, in lower case."""
        if self.shape.has(name):
            return [name.lower()]
        return [each for each in self.shape.types if fnmatchcase(each, name.lower()) and self.shape.is_numeric(each)]

    @property
    def baselines(self) -> Baselines:
        return self._baselines if self.networks.total() else Baselines(why_none="this table gave no figures")

    @cached_property
    def covered(self) -> str | None:
        """The condition that a row counts at this stage: it exists, is rated, or has a non-outlier rate."""
        if self.stage in SCORED:
            score = self.roles([SCORE])
            return term("score_among", *score, self.non_outlier_scores) if score else None
        if self.stage == SPINE or self.stage not in CHECKPOINTS:
            return "true"
        rates = self.columns(self.config.rated_columns)
        return term("any_finite", rates) if rates else None

    @property
    def non_outlier_scores(self) -> range:
        return range(self.config.thresholds.non_outlier_score, 6)

    @cached_property
    def faulty_rows(self) -> dict[str, str]:
        """Conditions on a scored row, by name."""
        if self.stage not in SCORED or not (score := self.roles([SCORE])):
            return {}
        conditions = {"no_rate": term("score_among", *score, [0]), "invalid_score": term("invalid_score", *score)}
        if rate := self.shape.roles.get("canonical_rate"):
            conditions["invalid_rate"] = term("invalid_rate", *score, self.shape.quoted(rate))
        return conditions

    @cached_property
    def main_columns(self) -> list[str]:
        """The rates in dollars that this stage is about, in lower case."""
        canonical = [self.shape.roles["canonical_rate"]] if "canonical_rate" in self.shape.roles else []
        if self.stage in SCORED or (canonical and self.stage not in CHECKPOINTS):
            return [name.lower() for name in canonical]
        return [name.lower() for name in self.config.rated_columns if self.shape.has(name) and self.stage != SPINE]

    @cached_property
    def ordinary_rates(self) -> tuple[float, float]:
        """Bounds with no placeholder between them. Two comparisons then clear nearly every rate."""
        values = [*self.config.placeholder_rates, 0, sys.float_info.max]
        low, high = max(it for it in values if it < _A_USUAL_RATE), min(it for it in values if it >= _A_USUAL_RATE)
        return low * 1.001, high * 0.999  # a rate stored in 32 bits is a little off

    def placeholder(self, columns: Sequence[str]) -> str | None:
        """The condition that a row has a placeholder for a rate. Scoring may deal with one by a score below 2."""
        values = self.config.placeholder_rates
        if not columns or not self.covered:
            return None
        if "real" in map(self.shape.type_of, columns):
            values = [*values, *(float(np.float32(value)) for value in values)]
        score = self.roles([SCORE]) if self.stage in SCORED else None
        # Once there are scores, a rate of zero or less is an invalid one.
        counts = term("score_among", *score, range(2, 6)) if score else "true"
        values = [value for value in values if value > 0 or not score]
        return term("placeholder", [*map(self.shape.quoted, columns)], values, *self.ordinary_rates, counts, not score)

    @cached_property
    def networks(self) -> Tally:
        """By payer and network, with their names. The figures: `covered`, `placeholder`, `no_rate`, `invalid_rate`."""
        if self.stage in SCORED:
            needed = {"network_id", "network_name", *self.config.own_roles}
            needed |= {"payer_id"} if self.request.filter_payer_ids else set()
        else:
            needed = set(PAIR) if self.stage in CHECKPOINTS else set()
        roles = [role for role in (*PAIR, "payer_name", "network_name") if role in needed or role in self.shape.roles]
        counted = {name: condition for name, condition in self.faulty_rows.items() if name != "invalid_score"}
        others = {"covered": self.covered, "placeholder": self.placeholder(self.main_columns)}
        return self.tally(roles, counted | {name: condition for name, condition in others.items() if condition})

    @cached_property
    def names(self) -> Names:
        own = [*self.networks.named("payer_id"), *self.networks.named("network_id")]
        return Names([*own, *named_rows(self.baselines.results)], by_payer=self.networks.has("payer_id"))

    def prepare_comparisons(self) -> None:
        """Send the queries that the comparisons of samples need, so that another thread can make those."""
        _ = self.names, self.samples.own

    @property
    def pair_roles(self) -> list[str]:
        return [role for role in PAIR if role in self.shape.roles]

    def tally(
        self, roles: Sequence[str], counted: Mapping[str, str] = {}, where: str = "", probed: Sequence[str] = ()
    ) -> Tally:
        """Leaves out the roles that the table lacks. `counted` names conditions.

        For each quoted column of `probed`, the figure `probe_<index>` is zero only if all its values are finite.
        """
        segments = self.expressions(roles)
        return Tally(list(segments), self.fetch("count_rows", segments, counted=counted, where=where, probed=probed))

    def distinct(self, roles: Sequence[str] = ()) -> dict[str, Distinct | None]:
        """Providers and codes of the covered rows, in total and, if the table has those roles, by them.

        An entity gets None where one of its columns, or of the condition's, is missing.
        """
        found: dict[str, Distinct | None] = dict.fromkeys(("providers", "codes"))
        whole = {name: ENTITIES[name] for name in found if self.roles(ENTITIES[name])}
        if not whole or not self.covered:
            return found
        roles = roles if self.roles(roles) else ()
        columns = self.expressions([role for own in whole.values() for role in own])
        context = {"entities": whole, "columns": columns, "condition": self.covered}
        counts = Tally(roles, self.fetch("count_distinct", self.expressions(roles), **context))
        for name in whole:
            own = counts.where("entity", [name])
            by_segment = own.where("in_total", [0]).by_segment(roles, "entities")
            found[name] = Distinct(by_segment, own.where("in_total", [1]).total("entities"))
        return found

    def expressions(self, roles: Sequence[str]) -> dict[str, str]:
        found = {role: columns[0] for role in roles if (columns := self.roles([role]))}
        return {role: term("number", column) if role == SCORE else column for role, column in found.items()}

    def fetch(self, template: str, segments: dict[str, str], **context: Any) -> list[Row]:
        context |= {"table": self.table.reference, "engine": self.table.engine, "limit": MOST_SEGMENTS + 1}
        groups = self.table.fetch(render(template, segments=segments, **context))
        if len(groups) > MOST_SEGMENTS:
            problem = f"{', '.join(segments)} make more than {MOST_SEGMENTS:,} segments. Check those columns."
            raise TableProblem("unreadable_table", problem)
        for role in segments:
            if role != SCORE and self.shape.type_of(self.shape.roles[role]) != "text":
                for group in groups:
                    group[role] = text(group[role])
        return groups

    def fetch_labelled(self, template: str, roles: Sequence[str], **context: Any) -> pa.Table:
        """As columns, with those of the roles that the table has as text."""
        columns = {role: self.shape.roles[role] for role in roles if role in self.shape.roles}
        labels = {
            role: self.shape.quoted(name) if self.shape.is_numeric(name) else self.table.as_text(name)
            for role, name in columns.items()
        }
        context |= {"table": self.table.reference, "engine": self.table.engine}
        found = self.table.fetch_columns(render(template, labels=labels, **context))
        for place, role in enumerate(labels):
            values = found[role].combine_chunks()
            if self.shape.is_numeric(columns[role]) and not pa.types.is_integer(values.type):
                values = pa.array(map(text, values.to_pylist()), pa.string())
            found = found.set_column(place, role, values.cast(pa.string()))
        return found

    def threshold(self, name: str, labels: Labels) -> np.ndarray | float:
        """Its value or, where payers have their own, its value for each row."""
        if not any(name in own.model_fields_set for own in self.config.payer_thresholds.values()):
            return float(getattr(self.config.thresholds, name))
        codes, payers = labels.groups(["payer_id"])
        own = (self.config.thresholds_for(*self.names.of_payer(payer_id)) for (payer_id,) in payers)
        return np.array([float(getattr(thresholds, name)) for thresholds in own])[codes]

    def table_for(self, rule: Rule) -> AbstractContextManager[Table]:
        return nullcontext(self.table)

    def may_name(self, columns: list[str]) -> bool:
        return True

    def segment(self, values: dict[str, str | None], finding: str) -> Segment:
        role_of = {column.lower(): role for role, column in reversed(self.shape.roles.items())}
        keys = {role_of.get(column.lower(), column): value for column, value in values.items()}
        return self.names.segment(keys, finding)

    @property
    def baseline(self) -> Result | None:
        return self.baselines.nearest
