"""The tests that a table offers, and the search for the best of them on some rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ruleengine.data.identifiers import is_identifier
from ruleengine.language import ast
from ruleengine.learn.covering import kernels
from ruleengine.learn.covering.kernels import ABOVE, AT_MOST, DIFFERS, EQUALS, Floats, Integers, Rows
from ruleengine.learn.problem import Problem

# A number with more distinct values is counted in coarse bins, and its best cut is then placed exactly.
MOST_BINS = 1024


class Test(NamedTuple):
    """A test on a column's codes: ranks for numbers, positions for other values, and -1 for missing."""

    column: int
    kind: int
    code: int


class Candidate(NamedTuple):
    test: Test
    score: float
    positive: float
    negative: float


Body = tuple[Test, ...]
# The positive and the negative mass of some rows.
Tally = tuple[float, float]


class Space:
    """A problem's inputs, encoded for counting. `effort` is about how often each cell will be read."""

    def __init__(self, problem: Problem, effort: float) -> None:
        self.problem = problem
        columns, size = problem.table.columns, problem.table.rows
        self.everything = np.arange(size, dtype=np.uint32)
        self.nominal = np.array([column.nominal for column in columns])
        self.usable = np.array([not is_identifier(column) for column in columns])
        self.codes = np.empty((len(columns), size), np.int32)
        self.values: dict[int, Floats] = {}
        self.sizes: list[int] = []
        self._shifts = [0] * len(columns)
        self._bins = np.empty((size, len(columns)), np.uint32)
        starts = [0]
        for position, column in enumerate(columns):
            codes = self.codes[position]
            if column.nominal:
                codes[:] = column.values if self.usable[position] else -1
                self.sizes.append(len(column.categories) if self.usable[position] else 0)
            else:
                self.values[position], codes[:] = column.ranked
                self.sizes.append(len(self.values[position]))
                self._shifts[position] = (max(0, self.sizes[-1] - 1) // MOST_BINS).bit_length()
            self._bins[:, position] = (codes >> self._shifts[position]) + (starts[-1] + 1)
            starts.append(starts[-1] + 2 + ((self.sizes[-1] - 1) >> self._shifts[position]))
        self.starts = np.array(starts, np.int32)
        self.counts = np.zeros((2, starts[-1]))
        self.best = np.zeros((len(columns), 6))
        self.steps = effort * (size * len(columns) + 10 * starts[-1])
        self._count_bins = kernels.count_bins.sized(self.steps)
        self._best_tests = kernels.best_tests.sized(self.steps)
        self.tally = kernels.tally_rows.sized(self.steps)
        self._select_rows = kernels.select_rows.sized(self.steps)
        self._descend = kernels.descend.light(
            effort * size / 4,
            count_bins=self._count_bins,
            best_tests=self._best_tests,
            select_rows=self._select_rows,
        )
        self._encoded = (self._bins, self.codes, self.starts, np.array(self._shifts, np.int32))
        self._path = np.empty((16, 7))

    def offers(self, nominal: int, numeric: int) -> Integers:
        return np.array(np.where(self.nominal, nominal, numeric) * self.usable, np.int32)

    def passing(self, test: Test, rows: Rows) -> Rows:
        kept = np.empty(len(rows), np.uint32)
        return kept[: self._select_rows(self.codes[test.column], rows, test.kind, test.code, kept)]

    def matching(self, body: Iterable[Test], rows: Rows) -> Rows:
        """Those of the rows that pass every test, in an array that holds no spare memory."""
        for test in body:
            rows = self.passing(test, rows)
        return rows.copy()

    def count(self, rows: Rows, mass: Floats) -> Floats:
        """Fills `counts` with the positive and the negative mass of each bin."""
        self._count_bins(self._bins, rows, mass, self.counts)
        return self.counts

    def descend(
        self,
        rows: Rows,
        mass: Floats,
        offers: Integers,
        heuristic: int,
        least: tuple[float, float],
        most_steps: int,
        counted: bool,
    ) -> tuple[list[Test], Rows, Candidate | None]:
        """Some best tests in a row, the rows that pass them, and the best test on those.

        `counts` and `best` then hold the survey that found that last one.
        """
        scratch = (self.counts, self.best, self._path)
        taken, rows, column = self._descend(
            self._encoded, scratch, rows, mass, offers, heuristic, least, most_steps, counted
        )
        tests = [self._test(int(step[6]), step) for step in self._path[:taken].tolist()]
        return tests, rows, self._settled(column, rows, mass, offers, heuristic)

    def _settled(
        self, column: int, rows: Rows, mass: Floats, offers: Integers, heuristic: int
    ) -> Candidate | None:
        if column >= 0:
            return self.exactly(self.surveyed(column), rows, mass, heuristic)
        # The rows may share every coarse bin and still differ.
        rows = rows[mass[rows] != 0]
        coarse = (column for column, shift in enumerate(self._shifts) if shift and offers[column])
        found = (self._exact_cut(c, self.codes[c, rows].max(), rows, mass, heuristic) for c in coarse)
        return max(filter(None, found), key=lambda candidate: candidate.score, default=None)

    def surveyed(self, column: int) -> Candidate:
        """A column's best test in the last survey, which cuts only between bins."""
        fields = self.best[column].tolist()
        shift = self._shifts[column]
        if shift and fields[kernels.KIND] <= ABOVE:
            fields[kernels.LOW] = (int(fields[kernels.LOW]) + 1 << shift) - 1
            fields[kernels.HIGH] = int(fields[kernels.HIGH]) << shift
        return self._candidate(column, fields)

    def exactly(self, rough: Candidate, rows: Rows, mass: Floats, heuristic: int) -> Candidate:
        """A test of the last survey, with its cut placed exactly."""
        column, kind, _ = rough.test
        shift = self._shifts[column]
        if not shift or kind > ABOVE:
            return rough
        edge = int(self.best[column, kernels.LOW if kind == AT_MOST else kernels.HIGH])
        return self._exact_cut(column, edge << shift, rows, mass, heuristic) or rough

    def condition(self, test: Test) -> ast.Condition:
        column, kind, code = test
        if kind in (EQUALS, DIFFERS):
            return self.problem.conditions.equals(column, code, negated=kind == DIFFERS)
        return self.problem.conditions.compare(
            column, "<=" if kind == AT_MOST else ">", self.values[column][code]
        )

    def rule(self, body: Body, outcome: int) -> ast.Rule:
        """The rule with each column's tests together, less those that others imply."""
        by_column: dict[int, list[Test]] = {}
        for test in body:
            by_column.setdefault(test.column, []).append(test)
        conditions = [condition for tests in by_column.values() for condition in self._joined(tests)]
        return self.problem.rule(conditions, outcome)

    def _joined(self, tests: list[Test]) -> list[ast.Condition]:
        if len(tests) == 1:
            return [self.condition(tests[0])]
        equal, above, at_most = ([t for t in tests if t.kind == kind] for kind in (EQUALS, ABOVE, AT_MOST))
        tightest = equal[:1] or sorted(above)[-1:] + sorted(at_most)[:1]
        return [self.condition(test) for test in tightest or tests[:1]]

    def _candidate(self, column: int, fields: list[float]) -> Candidate:
        return Candidate(self._test(column, fields), *fields[:3])

    def _test(self, column: int, fields: list[float]) -> Test:
        """A cut goes midway between the values on its two sides."""
        kind, low, high = fields[3:6]
        code = int(low)
        if high > low + 1:
            values = self.values[column]
            middle = values[code] / 2 + values[int(high)] / 2
            code = min(int(values.searchsorted(middle, "right")), int(high)) - 1
        return Test(column, int(kind), code)

    def _exact_cut(
        self, column: int, near: int, rows: Rows, mass: Floats, heuristic: int
    ) -> Candidate | None:
        """The best cut within two coarse bins of a rank. Ranks further off share a bin on each side."""
        reach = 2 << self._shifts[column]
        first, width = int(near) - reach, 2 * reach + 1
        counts, best = np.zeros((2, width + 1)), np.empty((1, 6))
        below, above = kernels.count_near.sized(self.steps)(self.codes[column], rows, mass, first, counts)
        starts, offers = np.array([0, width + 1], np.int32), np.array([kernels.CUTS], np.int32)
        if self._best_tests(counts, starts, offers, heuristic, best) < 0:
            return None
        fields = best[0].tolist()
        low, high = fields[kernels.LOW] + first, fields[kernels.HIGH] + first
        fields[kernels.LOW] = below if low == first else low
        fields[kernels.HIGH] = above if high == first + width - 1 else high
        return self._candidate(column, fields)
