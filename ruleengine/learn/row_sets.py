"""Sets of training rows as the bits of an integer, for the plain tests that learners write."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.language import ast
from ruleengine.language.values import to_days
from ruleengine.learn.problem import Problem
from ruleengine.plan.operators import RELATION_OF, RELATIONS

_MOST_CACHED_BITS = 2**30


class RowSets:
    def __init__(self, problem: Problem) -> None:
        self._columns = {column.name: column for column in problem.table.columns}
        self._rows = problem.table.rows
        self._weights = None if (problem.weights == 1).all() else problem.weights
        # By identity, which is quicker than by value; the test is kept so that its identity stays its own.
        self._known: dict[int, tuple[ast.Condition, int]] = {}
        self._codes: dict[str, dict[object, int]] = {}
        self.everything = (1 << self._rows) - 1

    @staticmethod
    def packed(mask: NDArray[np.bool_]) -> int:
        return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")

    def weight(self, rows: int) -> float:
        if self._weights is None:
            return rows.bit_count()
        octets = np.frombuffer(rows.to_bytes((self._rows + 7) // 8, "little"), np.uint8)
        return float(
            self._weights[np.unpackbits(octets, count=self._rows, bitorder="little").view(bool)].sum()
        )

    def meeting(self, condition: ast.Condition | None) -> int:
        if condition is None:
            return self.everything
        if known := self._known.get(id(condition)):
            return known[1]
        if isinstance(condition, ast.And | ast.Or):
            join = operator.and_ if isinstance(condition, ast.And) else operator.or_
            return reduce(join, map(self.meeting, condition.operands))
        if len(self._known) * self._rows > _MOST_CACHED_BITS:
            self._known.clear()
        rows = self.packed(self._passing(condition))
        self._known[id(condition)] = (condition, rows)
        return rows

    def _passing(self, test: ast.Condition) -> Any:
        match test:
            case ast.Compare(ast.Attribute(name), comparator, value):
                column, relation = self._columns[name], RELATION_OF[comparator]
                passing = RELATIONS[relation](column.values, self._cell(name, value))
                # A missing cell fails every other comparison by itself.
                return passing & ~column.missing if relation == "!=" else passing
            case ast.Between(ast.Attribute(name), low, high):
                cells = self._columns[name].values
                return (cells >= self._cell(name, low)) & (cells <= self._cell(name, high))
            case ast.OneOf(ast.Attribute(name), values, negated):
                listed = np.isin(self._columns[name].values, [self._cell(name, value) for value in values])
                return (listed != negated) & ~self._columns[name].missing
            case ast.Unknown(ast.Attribute(name), negated):
                return self._columns[name].missing != negated
        raise TypeError(f"learners do not write {test}")

    def _cell(self, name: str, value: Any) -> float:
        column = self._columns[name]
        if not column.nominal:
            return to_days(value.value) if isinstance(value, ast.Date) else float(value.value)
        if name not in self._codes:
            self._codes[name] = {category: code for code, category in enumerate(column.categories)}
        return self._codes[name][value.value]
