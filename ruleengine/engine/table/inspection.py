"""Where each rule held and fired in a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ruleengine.engine.table.bits import Array, Bits, groups, unpack
from ruleengine.engine.table.open_kinds import joined
from ruleengine.engine.table.output import Decided
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import shown
from ruleengine.plan.classes import classes_of, probability_name
from ruleengine.plan.model import Attribute, Plan


class Inspection:
    """What `Engine.inspect_table` gives. Rules are numbered by their place from 0, and answers have an entry per row.

    Example:
        >>> from ruleengine import Engine, parse
        >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        >>> engine.inspect_table({"age": [22, 40]}).fired(0).tolist()
        [True, False]
    """

    def __init__(self, plan: Plan, parts: list[Decided], order: Array | None) -> None:
        """`order` has each row's place among the parts' rows, if that is not its own.

        :meta private:
        """
        self._plan, self._parts = plan, parts
        self._order = slice(None) if order is None else order
        self._starts = np.cumsum([0] + [part.rows for part in parts])
        self.rows = int(self._starts[-1])

    def _flags(self, bits_of: Callable[[Decided], Bits]) -> Array:
        own = (unpack(bits_of(part), part.rows) for part in self._parts if part.rows)
        return np.concatenate([np.zeros(0, bool), *own])[self._order]

    def held(self, rule: int) -> Array:
        """Whether the rule's condition held in each row. A default's always does.

        Args:
            rule: The rule's place in the ruleset, from 0.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> found = engine.inspect_table({"age": [22, 40, None]})
            >>> found.held(0).tolist()
            [True, False, False]
        """
        if self._plan.rules.rules[rule].condition is None:
            return np.ones(self.rows, bool)
        return self._flags(lambda part: part.held[rule])

    @cached_property
    def _fired(self) -> dict[int, list[Array]]:
        fired = defaultdict(list)
        for start, part in zip(self._starts, self._parts, strict=False):
            for _, rows, rules in part.fired():
                for each, among in groups(rules):
                    fired[each].append(start + rows[among])
        return fired

    def fired(self, rule: int) -> Array:
        """Whether the rule fired in each row.

        Args:
            rule: The rule's place in the ruleset, from 0.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> found = engine.inspect_table({"age": [22, 40, None]})
            >>> found.fired(1).tolist()
            [False, True, False]
        """
        flags = np.zeros(self.rows, bool)
        for rows in self._fired.get(rule, ()):
            flags[rows] = True
        return flags[self._order]

    def winner(self, attribute: str) -> Array:
        """In each row, the place of the first rule that fired for the attribute, or -1.

        Args:
            attribute: A concluded attribute.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> found = engine.inspect_table({"age": [22, 40, None]})
            >>> found.winner("risk").tolist()
            [0, 1, -1]
        """
        slot, winners = self._find(attribute).slot, np.full(self.rows, -1)
        for start, part in zip(self._starts, self._parts, strict=False):
            for fired_for, rows, rules in reversed(part.fired()):
                if fired_for == slot:
                    winners[start + rows[::-1]] = rules[::-1]
        return winners[self._order]

    def values(self, attribute: str) -> pl.Series:
        """The attribute's column, as `run_table` gives it; for an attribute of items, that of their list.

        Args:
            attribute: A concluded attribute.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> found = engine.inspect_table({"age": [22, 40, None]})
            >>> found.values("risk").to_list()
            ['high', 'low', None]
        """
        found = self._find(attribute)
        while found.owner:
            found = found.owner.attribute
        name = found.name
        columns = [part.columns[name] for part in self._parts]
        if not isinstance(self._order, slice):
            columns = [joined(columns, self._order)]
        return pl.concat([column.series() for column in columns]).alias(name)

    def undecided(self, attribute: str) -> Array:
        """Whether the attribute is undecided in each row.

        Args:
            attribute: A concluded attribute.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> found = engine.inspect_table({"age": [22, 40, None]})
            >>> found.undecided("risk").tolist()
            [False, False, True]
        """
        name = self._find(attribute).name
        return self._flags(lambda part: part.undecided.get(name, np.zeros(-(-part.rows // 64), np.uint64)))

    def probabilities(self, attribute: str) -> tuple[list[Any], Array]:
        """The attribute's classes, and their probabilities by row and class; NaN where they are not known.

        Args:
            attribute: A concluded attribute.

        Example:
            >>> from ruleengine import Engine, parse
            >>> engine = Engine(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
            >>> found = engine.inspect_table({"age": [22, 40, None]})
            >>> classes, table = found.probabilities("risk")
            >>> classes, table[0].tolist()
            (['high', 'low'], [1.0, 0.0])
        """
        found, parts = self._find(attribute), self._parts
        classes = classes_of(next(step for step in self._plan.steps if found in step.attributes))
        names = [probability_name(found, each) for each in classes]
        if not names or any(name not in parts[0].columns for name in names):
            hint = msg("probabilities are for an attribute that takes one of several constant values")
            raise RuleError(msg("{attribute} has no probabilities here", attribute=found.name), hint=hint)
        table = np.concatenate([np.column_stack([part.columns[n].values for n in names]) for part in parts])
        return [shown(found.kind, each) for each in classes], table[self._order]

    def _find(self, name: str) -> Attribute:
        attribute, concluded = self._plan.find(name), self._plan.concluded
        if attribute is None or attribute not in concluded:
            raise RuleError(
                msg("no rule concludes {name}", name=name),
                hint=did_you_mean(name, (a.name for a in concluded)),
            )
        return attribute
