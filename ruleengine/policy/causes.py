"""Traces each changed value back to the edits that caused it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.engine.table.inspection import Inspection
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Attribute, Branch, Plan, Step
from ruleengine.plan.walks import slots_in
from ruleengine.policy.dependencies import attributes_in
from ruleengine.policy.edits import rule_pairs

Array = NDArray[Any]
MOST_NAMED = 5
_ADDING = (Strategy.SUM, Strategy.ALL, Strategy.VOTE)


class _Sets:
    """Sets of names by number, so that a row's causes are one integer. The empty set is 0."""

    def __init__(self) -> None:
        self._numbers: dict[frozenset[str], int] = {frozenset(): 0}
        self._sets: list[frozenset[str]] = [frozenset()]

    def number(self, names: Iterable[str]) -> int:
        members = frozenset(sorted(names)[: MOST_NAMED + 1])
        if members not in self._numbers:
            self._numbers[members] = len(self._sets)
            self._sets.append(members)
        return self._numbers[members]

    def add(self, sets: Array, more: Array) -> None:
        """Replaces each row's set with its union with that row's set in `more`."""
        if len(rows := np.flatnonzero((sets != 0) & (more != 0) & (sets != more))):
            size = len(self._sets)
            pairs, inverse = np.unique(sets[rows] * size + more[rows], return_inverse=True)
            unions = [
                self.number(self._sets[pair // size] | self._sets[pair % size]) for pair in pairs.tolist()
            ]
            sets[rows] = np.array(unions)[inverse]
        np.copyto(sets, more, where=sets == 0)

    def texts(self, sets: Array) -> pl.Series:
        used = np.bincount(sets) > 0
        names = (sorted(self._sets[number]) for number in np.flatnonzero(used))
        labels = [
            "; ".join([*each[:MOST_NAMED], *["…"] * (len(each) > MOST_NAMED)]) or None for each in names
        ]
        return pl.Series(labels, dtype=pl.String).gather((used.cumsum() - 1)[sets])


@dataclass
class _Contest:
    """The rules for one attribute in both versions, by the number of their pair."""

    # Only one of the `rivals` fires in a row, while any number of the `adding` ones can.
    rivals: set[int] = field(default_factory=set)
    adding: set[int] = field(default_factory=set)
    is_vote: bool = False
    # For each attribute that they read: the rules that read it at all, and those whose value does.
    readers: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    calculating: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))


@dataclass(frozen=True)
class Side:
    """One version's run, and the places in it of the rows that are asked about."""

    inspection: Inspection
    rows: Array


class Causes:
    """An edit causes a change if its rule fires on one side only, or on both with another value.

    A rule that does so because what it reads has changed passes on the causes of that. Where neither explains a change,
    as after a new order or strategy, the rules that fire on one side only are named.
    """

    def __init__(self, plans: tuple[Plan, Plan], names: Mapping[Attribute, str]) -> None:
        """`names` has one name for each concluded attribute of both plans."""
        self._plans, self._sets = plans, _Sets()
        strategies = {step.strategy for plan in plans for step in plan.steps}
        self.needs_held = Strategy.VOTE in strategies
        weighed = self.needs_held or Strategy.CONFIDENCE in strategies
        self._pairs = pairs = rule_pairs(plans[0].rules, plans[1].rules, weighed)
        # Each of these ends with an entry for -1, which is no rule.
        self._pair_of = [np.full(len(plan.rules) + 1, -1) for plan in plans]
        for number, pair in enumerate(pairs):
            for own, place in zip(self._pair_of, (pair.old, pair.new), strict=True):
                own[[] if place is None else place] = number
        self._edits = np.array([*(self._sets.number(pair.edits) for pair in pairs), 0])
        self._edits_of_value = np.array([*(self._sets.number(pair.edits_of_value) for pair in pairs), 0])
        self._names = np.array([*(self._sets.number([pair.name]) for pair in pairs), 0])
        self._contests: dict[str, _Contest] = defaultdict(_Contest)
        for plan, pair_of in zip(plans, self._pair_of, strict=True):
            for step in plan.steps:
                for branch in (each for each in step.branches if plan.slots[each.slot] in names):
                    alone = (
                        isinstance(step, Step)
                        and step.strategy not in _ADDING
                        and branch not in step.updates
                        and not (step.attribute.owner or step.attribute.items)
                    )
                    self._enter(plan, names, branch, int(pair_of[branch.rule]), alone)
                    self._contests[names[plan.slots[branch.slot]]].is_vote |= step.strategy is Strategy.VOTE

    def _enter(
        self, plan: Plan, names: Mapping[Attribute, str], branch: Branch, pair: int, alone: bool
    ) -> None:
        contest = self._contests[names[plan.slots[branch.slot]]]
        (contest.rivals if alone else contest.adding).add(pair)
        for slots, users in ((branch.reads, contest.readers), (slots_in(branch.value), contest.calculating)):
            for attribute in attributes_in(plan, slots):
                if attribute in names and self._contests[names[attribute]] is not contest:
                    users[names[attribute]].add(pair)

    def find(
        self, sides: tuple[Side, Side], changed: Mapping[str, Array], in_doubt: Mapping[str, Array]
    ) -> tuple[dict[str, pl.Series], pl.Series]:
        """The causes of each attribute's changes, and all those of each row. Attributes come in the order of the run.

        `changed` tells the rows where each changed, and `in_doubt` those where one side leaves it undecided.
        """
        found: dict[str, Array] = {}
        overall = np.zeros(len(sides[0].rows), np.int64)
        for name, rows in changed.items():
            found[name] = self._of(name, sides, rows, in_doubt[name], found)
            self._sets.add(overall, found[name])
        return {name: self._sets.texts(sets) for name, sets in found.items()}, self._sets.texts(overall)

    def _of(
        self, name: str, sides: tuple[Side, Side], changed: Array, in_doubt: Array, found: dict[str, Array]
    ) -> Array:
        contest, rows = self._contests[name], np.flatnonzero(changed)
        sides = Side(sides[0].inspection, sides[0].rows[rows]), Side(sides[1].inspection, sides[1].rows[rows])
        upstream = [each for each in contest.readers if each in found]
        readers = {
            each: (self._flags(contest.readers[each]), self._flags(contest.calculating[each]))
            for each in upstream
        }
        causes, doubt = np.zeros(len(rows), np.int64), in_doubt[rows]
        passed = {each: doubt.copy() for each in upstream}

        for old, new in self._turns(name, contest, sides, upstream, edited_only=True):
            differs = old != new
            for rules in (old, new):
                self._sets.add(causes, self._edits[rules] * differs)
            self._sets.add(causes, self._edits_of_value[new])
            for each, (reads, calculates) in readers.items():
                passed[each] |= (differs & (reads[old] | reads[new])) | calculates[new]
        for each in upstream:
            self._sets.add(causes, found[each][rows] * passed[each])
        if (unexplained := doubt & (causes == 0)).any():
            # A rule in doubt fires on neither side.
            edits = (edit for pair in contest.rivals | contest.adding for edit in self._pairs[pair].edits)
            causes[unexplained] = self._sets.number(set(edits))
        for one_sided in (True, False):
            if (unexplained := causes == 0).any():
                for old, new in self._turns(name, contest, sides, upstream, edited_only=False):
                    for rules in (old, new):
                        self._sets.add(
                            causes, self._names[rules] * (unexplained & ((old != new) | (not one_sided)))
                        )
        spread = np.zeros(len(changed), np.int64)
        spread[rows] = causes
        return spread

    def _flags(self, pairs: set[int]) -> Array:
        flags = np.zeros(len(self._pairs) + 1, bool)
        flags[list(pairs)] = True
        return flags

    def _turns(
        self, name: str, contest: _Contest, sides: tuple[Side, Side], upstream: list[str], edited_only: bool
    ) -> Iterator[tuple[Array, ...]]:
        """For each chance that a rule has to act: the rule that takes it in each row, on each side."""
        if contest.rivals:
            is_rival, winners = self._flags(contest.rivals), []
            for plan, side, pair_of in zip(self._plans, sides, self._pair_of, strict=True):
                concludes = plan.find(name) in plan.concluded
                first = (
                    pair_of[side.inspection.winner(name)[side.rows]]
                    if concludes
                    else np.full(len(side.rows), -1)
                )
                winners.append(np.where(is_rival[first], first, -1))
            yield tuple(winners)
        for number in contest.adding:
            pair = self._pairs[number]
            if not edited_only or pair.edits or any(number in contest.readers[each] for each in upstream):
                acts = (
                    self._acts(side, place, contest)
                    for side, place in zip(sides, (pair.old, pair.new), strict=True)
                )
                yield tuple(np.where(each, number, -1) for each in acts)

    def _acts(self, side: Side, rule: int | None, contest: _Contest) -> Array:
        if rule is None:
            return np.zeros(len(side.rows), bool)
        acts: Array = (side.inspection.held if contest.is_vote else side.inspection.fired)(rule)[side.rows]
        return acts
