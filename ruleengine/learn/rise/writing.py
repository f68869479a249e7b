"""Rows as the outlines of rules, and outlines as a ruleset that `cercania` runs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from ruleengine.data.table import Column
from ruleengine.distance import statistics
from ruleengine.distance.metrics import RECIPES, fit_space
from ruleengine.distance.terms import Floats
from ruleengine.language import ast
from ruleengine.language.values import Kind
from ruleengine.learn.conditions import literal
from ruleengine.learn.problem import Problem
from ruleengine.learn.rise.boxes import ANY, Scales
from ruleengine.learn.rise.search import Outlines

# A longer table is past reading, and its attribute is left out.
MOST_TABLE_ROWS = 1000


class RuleSpace:
    """The distance that the rules declare. Numbers come first, as they do in the learner's sums.

    `spans` may replace the ranges, by column; a column whose span is not finite is left out.
    """

    def __init__(self, problem: Problem, spans: Floats | None = None) -> None:
        self._problem, columns = problem, problem.table.columns
        self.space = fit_space(RECIPES["svdm"], problem.table, problem.y.astype(np.int64), problem.weights)
        self._ranges: dict[int, tuple[float, float]] = {}
        # The table's code of each value that occurs, -1 for missing. Its code in a box is its place plus 1.
        self._values: dict[int, list[int]] = {}
        self._counts: dict[int, Floats] = {}
        for position, (column, reading) in enumerate(zip(columns, self.space.measures, strict=True)):
            if reading.ignored or (spans is not None and not np.isfinite(spans[position])):
                continue
            if reading.counts is None:
                low, high = statistics.extent(column)
                if spans is not None and not np.isclose(spans[position], high - low, rtol=1e-12, atol=0):
                    span = float(spans[position])
                    low, high = 0.0, max(1, round(span)) if column.kind is Kind.DATE else span
                self._ranges[position] = low, high
            elif len(seen := np.flatnonzero(reading.counts.any(axis=1))) <= MOST_TABLE_ROWS:
                self._values[position] = np.where(seen == column.unseen, -1, seen).tolist()
                self._counts[position] = reading.counts[seen]

    def seeds(self) -> Outlines:
        """One rule for each row, which tests all that the row has."""
        table = self._problem.table
        numbers = np.empty((table.rows, len(self._ranges)))
        for place, position in enumerate(self._ranges):
            numbers[:, place] = table.columns[position].values
        codes = np.empty((table.rows, len(self._values)), np.uint16)
        for place, (position, values) in enumerate(self._values.items()):
            recoded = np.zeros(table.columns[position].unseen + 1, np.uint16)
            recoded[values] = np.arange(1, len(values) + 1)
            codes[:, place] = recoded[table.columns[position].values]
        absent = np.isnan(numbers)
        lows, highs = np.where(absent, -np.inf, numbers), np.where(absent, np.inf, numbers)
        return Outlines(lows, highs, codes, self._problem.y.astype(np.int64))

    def scales(self) -> Scales:
        tables = [np.pad(self.space.value_terms(position), (1, 0)) for position in self._values]
        return Scales(
            np.array([high - low for low, high in self._ranges.values()], np.float64),
            np.cumsum([0, *(table.size for table in tables)]),
            np.array([len(table) for table in tables], np.int64),
            np.concatenate([np.zeros(0), *(table.ravel() for table in tables)]),
        )

    def ruleset(self, outlines: Outlines) -> ast.RuleSet:
        rules = []
        conclusion = cache(self._problem.conclusion)
        for tests, label in zip(self._tests(outlines), outlines.labels.tolist(), strict=True):
            rules.append(ast.Rule(ast.all_of(*tests) if tests else None, (conclusion(label),)))
            if not tests:
                break  # It is at distance 0 from everything, so no later rule could win.
        if rules[0].condition is None:
            return ast.RuleSet((self._problem.rule([], outlines.labels[0]),))
        written = outlines.take(np.arange(len(rules)))
        tested = np.hstack([np.isfinite(written.lows), written.codes != ANY]).sum(axis=0)
        distances = (entry for entry, used in zip(self._declarations(), tested, strict=True) if used)
        return ast.RuleSet(tuple(rules), (ast.StrategyDeclaration(ast.Strategy.NEAREST), *distances))

    def _tests(self, outlines: Outlines) -> Iterator[list[ast.Condition]]:
        """Each rule's tests, in the order of the columns."""
        columns, conditions = self._problem.table.columns, self._problem.conditions
        by_column: dict[int, list[ast.Condition | None]] = {}
        for position, lows, highs in zip(self._ranges, outlines.lows.T, outlines.highs.T, strict=True):
            by_column[position] = _intervals(columns[position], lows.tolist(), highs.tolist())
        for (position, values), codes in zip(self._values.items(), outlines.codes.T, strict=True):
            tests = [None, *(conditions.equals(position, code) for code in values)]
            by_column[position] = [tests[code] for code in codes.tolist()]
        for _, *tests in zip(
            outlines.labels, *(by_column[position] for position in sorted(by_column)), strict=True
        ):
            yield [test for test in tests if test is not None]

    def _declarations(self) -> Iterator[ast.Declaration]:
        columns = self._problem.table.columns
        for position, ends in self._ranges.items():
            low, high = (literal(columns[position], end) for end in ends)
            yield ast.RangeDistance(ast.Attribute(columns[position].name), low, high)  # type: ignore[arg-type]
        for position, codes in self._values.items():
            values = (None if code < 0 else literal(columns[position], code) for code in codes)
            rows = zip(values, map(tuple, self._counts[position].tolist()), strict=True)
            yield ast.TableDistance(ast.Attribute(columns[position].name), tuple(rows))


def _intervals(column: Column, lows: list[float], highs: list[float]) -> list[ast.Condition | None]:
    """Each rule's test on a number, or None. A wide table has millions, so equal parts are shared."""
    subject, ends = ast.Attribute(column.name), list(zip(lows, highs, strict=True))
    values = {end: literal(column, end) for end in {*lows, *highs} - {-np.inf, np.inf}}
    tests: dict[tuple[float, float], ast.Condition] = {
        (low, high): ast.Compare(subject, "=", values[low])
        if low == high
        else ast.Between(subject, values[low], values[high])
        for low, high in set(ends) - {(-np.inf, np.inf)}
    }
    return list(map(tests.get, ends))
