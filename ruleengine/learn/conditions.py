"""Tests on encoded columns, written as conditions of the rule language."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import shortest_cut
from ruleengine.data.table import Column, Table
from ruleengine.language import ast
from ruleengine.language.values import Kind, from_days


def literal(column: Column, cell: float) -> ast.Value:
    """The value that a code, a number or a count of days stands for."""
    if column.nominal:
        category = column.categories[int(cell)]
        return ast.Boolean(category) if isinstance(category, bool) else ast.Text(category)
    return ast.Date(from_days(cell)) if column.kind is Kind.DATE else ast.Number(float(cell))


def shortest_between(low: float, high: float) -> float:
    """The number t with low <= t < high that takes the fewest digits."""
    return -shortest_cut(-high, -low) + 0.0


class Conditions:
    """Builds tests on a table's columns, which go by position.

    A cut may be any number: the printed threshold is the shortest that splits the table's rows as it does.
    """

    def __init__(self, table: Table) -> None:
        self._columns = table.columns
        self._attributes = [ast.Attribute(column.name) for column in table.columns]
        self._distinct: dict[int, NDArray[np.float64]] = {}
        self._comparisons: dict[tuple[int, str, float], ast.Compare] = {}

    def distinct(self, column: int) -> NDArray[np.float64]:
        """A numeric column's known values, ascending."""
        if column not in self._distinct:
            values = np.unique(self._columns[column].values)
            self._distinct[column] = values[~np.isnan(values)]
        return self._distinct[column]

    def threshold(self, column: int, cut: float, *, cut_goes_up: bool = False) -> float:
        """The shortest number for `<= cut` and `> cut`, or with `cut_goes_up` for `< cut` and `>= cut`."""
        values = self.distinct(column)
        after = int(values.searchsorted(cut, "left" if cut_goes_up else "right"))
        if after in (0, len(values)):
            return float(cut)
        low, high = float(values[after - 1]), float(values[after])
        if self._columns[column].kind is Kind.DATE:
            return (low + high + cut_goes_up) // 2
        return shortest_cut(low, high) if cut_goes_up else shortest_between(low, high)

    def compare(self, column: int, operator: ast.Comparator, cut: float) -> ast.Compare:
        """`<=`, `>`, `<` or `>=` on a number or a date."""
        key = (column, operator, cut)
        if key not in self._comparisons:
            threshold = self.threshold(column, cut, cut_goes_up=operator in ("<", ">="))
            value = literal(self._columns[column], threshold)
            self._comparisons[key] = ast.Compare(self._attributes[column], operator, value)
        return self._comparisons[key]

    def interval(self, column: int, low: float = -math.inf, high: float = math.inf) -> ast.Condition:
        """`low < value <= high`, where an infinite end is no limit."""
        tests = [self.compare(column, ">", low)] if low > -math.inf else []
        tests += [self.compare(column, "<=", high)] if high < math.inf else []
        return ast.all_of(*tests) if tests else self.missing(column, negated=True)

    def equals(self, column: int, code: int, *, negated: bool = False) -> ast.Condition:
        """`a es v` or `a no es v` on text or a boolean; code -1 stands for a missing value."""
        if code < 0:
            return self.missing(column, negated=negated)
        key = (column, "is not" if negated else "is", code)
        if key not in self._comparisons:
            value = literal(self._columns[column], code)
            self._comparisons[key] = ast.Compare(
                self._attributes[column], "is not" if negated else "is", value
            )
        return self._comparisons[key]

    def one_of(self, column: int, codes: Iterable[int], *, negated: bool = False) -> ast.Condition:
        """`a EN (…)` or `a NO EN (…)`; with one code, `equals`."""
        codes = list(codes)
        if len(codes) == 1:
            return self.equals(column, codes[0], negated=negated)
        values = tuple(literal(self._columns[column], code) for code in codes)
        return ast.OneOf(self._attributes[column], values, negated)

    def missing(self, column: int, *, negated: bool = False) -> ast.Condition:
        return ast.Unknown(self._attributes[column], negated)

    def or_missing(self, column: int, test: ast.Condition) -> ast.Condition:
        return ast.Or((test, self.missing(column)))
