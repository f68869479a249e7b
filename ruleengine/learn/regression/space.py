"""A table as the search sees it: bins to test, and inputs scaled for formulas."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.identifiers import is_identifier
from ruleengine.data.table import Column
from ruleengine.language.values import Kind
from ruleengine.learn.formulas import check_magnitudes, dot
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Problem
from ruleengine.learn.regression.kernels import Floats, Integers, Rows

MOST_BINS = 48


class Test(NamedTuple):
    """A number above `low` and up to `high`, or one of some categories, or else a gap."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    codes: tuple[int, ...] = ()
    gap: bool = False

    @property
    def side(self) -> int:
        """1 for a lower limit, and -1 for an upper one."""
        return int(self.low > -math.inf) - int(self.high < math.inf)


Body = tuple[Test, ...]


class Space:
    """The target and the `inputs` have mean 0 and deviation 1. Input 0 is the constant 1."""

    def __init__(self, problem: Problem, monotone: Mapping[str, int]) -> None:
        check_magnitudes(problem)
        self.problem, self.columns = problem, problem.table.columns
        self.weights = problem.weights_as_rows()
        self.total = float(self.weights.sum())
        self.everything = np.arange(len(problem.y), dtype=np.uint32)
        self.targets, self.target_mean, self.target_scale = _standardised(problem.y, self.weights)
        self.signs = np.array([monotone.get(column.name, 0) for column in self.columns], np.int64)
        self.nominal = np.array([column.nominal for column in self.columns])
        self.optional = np.array(list(map(is_optional, self.columns)))
        self._scale_inputs()
        self._bin_columns()

    def _scale_inputs(self) -> None:
        self.column_of, self.means, self.scales = [-1], [0.0], [1.0]
        lines = [np.ones(len(self.targets))]
        for position, column in enumerate(self.columns):
            if column.kind in (Kind.NUMBER, Kind.INTEGER):
                line, mean, scale = _standardised(column.values, self.weights)
                if scale:
                    lines.append(line)
                    self.column_of.append(position)
                    self.means.append(mean)
                    self.scales.append(scale)
        self.inputs = np.column_stack(lines)

    def _bin_columns(self) -> None:
        self.edges = [np.empty(0) if column.nominal else _edges(column) for column in self.columns]
        self.bins = np.empty((len(self.targets), len(self.columns)), np.uint32)
        starts = [0]
        for position, (column, edges) in enumerate(zip(self.columns, self.edges, strict=True)):
            if not column.nominal:
                codes, count = (
                    np.where(column.missing, 0, edges.searchsorted(column.values) + 1),
                    len(edges) + 1,
                )
            elif is_identifier(column):
                codes, count = np.zeros(1, int), 0
            else:
                codes, count = column.values + 1, len(column.categories)
            self.bins[:, position] = codes + starts[-1]
            starts.append(starts[-1] + count + 1)
        self.starts = np.array(starts, np.int64)

    def test_of(self, column: int, bins: Integers) -> Test:
        if bins[0] == 0:
            return Test(column, gap=True)
        if self.nominal[column]:
            return Test(column, codes=tuple(sorted((bins - 1).tolist())))
        limits = [-math.inf, *self.edges[column].tolist(), math.inf]
        return Test(column, limits[bins[0] - 1], limits[bins[-1]])

    def meeting(self, body: Iterable[Test], among: Rows | None = None) -> Rows:
        for test in body:
            cells = self.columns[test.column].values
            passing = self._passing(test, cells if among is None else cells.take(among))
            among = np.flatnonzero(passing).astype(np.uint32) if among is None else among.compress(passing)
        return self.everything if among is None else among

    def _passing(self, test: Test, cells: Floats) -> NDArray[np.bool_]:
        if test.gap:
            return cells < 0 if self.nominal[test.column] else np.isnan(cells)
        if test.codes:
            listed = np.zeros(len(self.columns[test.column].categories) + 1, bool)
            listed[list(test.codes)] = True
            return listed.take(cells)  # type: ignore[arg-type]
        return cells > test.low if test.side > 0 else cells <= test.high

    def direction(self, body: Body) -> int:
        """The sign that a rule's number must have to keep the sum monotone; 0 if it is free."""
        return next((turn for test in body if (turn := self.signs.item(test.column) * test.side)), 0)

    def usable_inputs(self, body: Body) -> list[int]:
        """What a rule's formula may read: nothing that can be missing there, or make a step go the wrong way."""
        if self.direction(body):
            return []
        known = {test.column for test in body if not test.gap}
        return [
            term
            for term, column in enumerate(self.column_of)
            if term and (column in known or not self.optional[column])
        ]


def _standardised(values: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """The scaled values, with 0 for a gap; their mean; and their deviation, which is 0 if they are all alike."""
    gaps = np.isnan(values)
    if gaps.all():
        return np.zeros(len(values)), 0.0, 0.0
    first = float(values[gaps.argmin()])
    centred = values - first
    if gaps.any():
        centred[gaps], weights = 0.0, weights * ~gaps
    mean = float(dot(centred, weights) / weights.sum())
    centred -= mean
    centred[gaps] = 0.0
    scale = math.sqrt(dot(centred * centred, weights) / weights.sum())
    return centred / (scale or 1.0), first + mean, scale


def _edges(column: Column) -> Floats:
    """The greatest value of each bin but the last. The bins at both ends are narrower."""
    known = np.sort(column.values)
    known = known[: known.searchsorted(np.inf)]
    distinct = known[:-1][known[:-1] < known[1:]]
    if len(distinct) < MOST_BINS:
        return distinct
    shares = np.concatenate([[0.003, 0.01], np.arange(1, MOST_BINS) / MOST_BINS, [0.99, 0.997]])
    return np.unique(np.minimum(known[(shares * len(known)).astype(int)], distinct[-1]))
