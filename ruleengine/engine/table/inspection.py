"""Where each rule held and fired in a table."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import polars as pl

from ruleengine.engine.table.bits import Array, groups, unpack
from ruleengine.engine.table.chunk import Chunk
from ruleengine.engine.table.open_kinds import joined
from ruleengine.engine.table.output import take_column
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.plan.model import Plan


class Matches:
    """What an inspection keeps of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        self.rows, self.held = chunk.rows, chunk.held
        self.firings = chunk.lasting_firings()
        self.undecided = {a.slot: chunk.cells[a.slot].undecided for a in chunk.plan.concluded}
        self.columns = {a.slot: take_column(a, chunk) for a in chunk.plan.concluded}


class Inspection:
    """Rules go by their place in the ruleset, from 0. Every answer has one entry per row."""

    def __init__(self, plan: Plan, parts: list[Matches], order: Array | None = None) -> None:
        """`order` has each row's place among the parts' rows, if that is not its own."""
        self._plan, self._parts = plan, parts
        self._order = slice(None) if order is None else order
        self._starts = np.cumsum([0] + [part.rows for part in parts])
        self.rows = int(self._starts[-1])
        self._fired: dict[int, list[Array]] | None = None

    def held(self, rule: int) -> Array:
        """Whether the rule's condition held. A default's always does."""
        if self._plan.rules.rules[rule].condition is None:
            return np.ones(self.rows, bool)
        return np.concatenate(
            [np.zeros(0, bool), *(unpack(part.held[rule], part.rows) for part in self._parts if part.rows)]
        )[self._order]

    def fired(self, rule: int) -> Array:
        if self._fired is None:
            self._fired = defaultdict(list)
            for start, part in zip(self._starts, self._parts, strict=False):
                for _, rows, rules in part.firings:
                    for each, among in groups(rules):
                        self._fired[each].append(start + rows[among])
        flags = np.zeros(self.rows, bool)
        for rows in self._fired.get(rule, ()):
            flags[rows] = True
        return flags[self._order]

    def winner(self, attribute: str) -> Array:
        """The first rule that fired for the attribute, or -1."""
        slot, winners = self._slot(attribute), np.full(self.rows, -1)
        for start, part in zip(self._starts, self._parts, strict=False):
            for fired_for, rows, rules in reversed(part.firings):
                if fired_for == slot:
                    winners[start + rows[::-1]] = rules[::-1]
        return winners[self._order]

    def values(self, attribute: str) -> pl.Series:
        """The attribute's column, as `run_table` gives it."""
        slot = self._slot(attribute)
        columns = [part.columns[slot] for part in self._parts]
        if not isinstance(self._order, slice):
            columns = [joined(columns, self._order)]
        return pl.concat([column.series() for column in columns]).alias(self._plan.slots[slot].name)

    def undecided(self, attribute: str) -> Array:
        slot, flags = self._slot(attribute), np.zeros(self.rows, bool)
        for start, part in zip(self._starts, self._parts, strict=False):
            if (undecided := part.undecided[slot]) is not None:
                flags[start : start + part.rows] = undecided
        return flags[self._order]

    def _slot(self, name: str) -> int:
        attribute, concluded = self._plan.find(name), self._plan.concluded
        if attribute is None or attribute not in concluded:
            raise RuleError(f"no rule concludes {name}", hint=did_you_mean(name, (a.name for a in concluded)))
        return attribute.slot
