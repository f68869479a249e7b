"""A table's columns cut into bins, and tests as sets of those bins."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.identifiers import is_identifier
from ruleengine.language import ast
from ruleengine.language.values import Kind
from ruleengine.learn.auto.survey import FEW_VALUES
from ruleengine.learn.conditions import Conditions, literal
from ruleengine.learn.declarations import is_complete
from ruleengine.learn.gaps import is_optional
from ruleengine.learn.problem import Problem

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MOST_BINS, BINS_PER_CLASS = 64, 4
_MOST_CACHED_CELLS = 2**26


class Test(NamedTuple):
    """`bins` has a byte for each bin of the column, which is 1 if the test holds there. Bin 0 is for gaps."""

    column: int
    bins: bytes


# A rule's tests: at most one for each column, in the order of the columns.
Body = tuple[Test, ...]


def narrowed(body: Body, test: Test) -> Body:
    for own in body:
        if own.column == test.column:
            both = int.from_bytes(own.bins) & int.from_bytes(test.bins)
            test = Test(test.column, both.to_bytes(len(test.bins)))
    return tuple(sorted([test, *(own for own in body if own.column != test.column)]))


class Grid:
    """Bin n of a number holds the values up to `cuts[n - 1]`; bin n of text holds `values[n - 1]`.

    Text has a last bin for its rare values, which only a test that excludes others can cover.
    If the problem is a sample, `whole` is the problem that it was drawn from.
    """

    def __init__(self, problem: Problem, whole: Problem) -> None:
        self._conditions: Conditions = whole.conditions
        self.columns, self.rows = problem.table.columns, problem.table.rows
        self.nominal = np.array([column.nominal for column in self.columns])
        self.optional = np.array([is_optional(column) for column in whole.table.columns])
        self.cuts: dict[int, Floats] = {}
        # The numbers that have more values than bins.
        self.coarse: set[int] = set()
        self.values: dict[int, NDArray[np.intp]] = {}
        self.codes = np.empty((len(self.columns), self.rows), np.uint32)
        # Cuts are as dense among the rows of a rare class as among the rest.
        emphasis = problem.emphasis()
        sizes = [
            self._bin_values(at) if column.nominal else self._bin_numbers(at, problem, emphasis)
            for at, column in enumerate(self.columns)
        ]
        self.starts = np.cumsum([0, *sizes])
        self.sizes: list[int] = sizes
        self.passing = lru_cache(_MOST_CACHED_CELLS // self.rows)(self._passing)
        # A line for each row, in which the bins of all columns are numbered in one run.
        self.bins = np.ascontiguousarray((self.codes + self.starts[:-1, None].astype(np.uint32)).T)

    def matching(self, body: Body) -> Mask:
        rows = self.passing(body[0]) if body else np.ones(self.rows, bool)
        for test in body[1:]:
            rows = rows & self.passing(test)
        return rows

    def opposite(self, test: Test) -> Test | None:
        """The test that holds where this one fails, if one test can say that."""
        bins = bytearray(1 - holds for holds in test.bins)
        bins[0] &= int(self.optional[test.column])
        if not self.nominal[test.column] and b"\1\0" in bins[1:].lstrip(b"\0").rstrip(b"\0"):
            return None
        return Test(test.column, bytes(bins))

    def is_long(self, body: Body) -> bool:
        """Whether it has several tests, or a range."""
        if len(body) != 1:
            return len(body) > 1
        return not self.nominal[body[0].column] and len(list(self.cuts_of(body[0]))) > 1

    def cuts_of(self, test: Test) -> Iterator[int]:
        """The places in `cuts` at which a test of a number starts and stops to hold."""
        first, last = test.bins.find(1, 1), test.bins.rfind(1, 1)
        if first > 1:
            yield first - 2
        if 0 < last < len(test.bins) - 1:
            yield last - 1

    def move_cut(self, column: int, place: int, cut: float) -> None:
        self.cuts[column][place] = cut
        codes = self.codes[column]
        rows = np.flatnonzero((codes == place + 1) | (codes == place + 2))
        codes[rows] = place + 1 + (self.columns[column].values[rows] > cut)
        self.bins[rows, column] = codes[rows] + self.starts[column]
        self.passing.cache_clear()

    def condition(self, test: Test, as_band: bool = False) -> ast.Condition:
        """A range is written with `ENTRE`; but a band leaves out its lower end, so that it meets the one before."""
        column, conditions = test.column, self._conditions
        if not self.passing(Test(column, b"\0" + test.bins[1:])).any():
            return conditions.missing(column)
        known = self._of_values(test) if self.nominal[column] else self._of_numbers(test, as_band)
        return conditions.or_missing(column, known) if test.bins[0] else known

    def _of_values(self, test: Test) -> ast.Condition:
        column, conditions = self.columns[test.column], self._conditions
        holds, codes = np.frombuffer(test.bins, bool)[1:-1], self.values[test.column]
        inside, outside = codes[holds].tolist(), codes[~holds].tolist()
        names_all = len(codes) == len(column.categories) and (
            is_complete(column) or column.kind is Kind.BOOLEAN
        )
        if not outside and (names_all or test.bins[-1]):
            return conditions.missing(test.column, negated=True)
        negated = len(outside) < len(inside) if names_all else bool(test.bins[-1])
        return conditions.one_of(test.column, outside if negated else inside, negated=negated)

    def _of_numbers(self, test: Test, as_band: bool) -> ast.Condition:
        column, conditions = test.column, self._conditions
        cuts = [float(self.cuts[column][place]) for place in self.cuts_of(test)]
        if len(cuts) < 2:
            operator: ast.Comparator = "<=" if test.bins[1] else ">"
            return conditions.compare(column, operator, cuts[0]) if cuts else conditions.interval(column)
        if as_band:
            return conditions.interval(column, *cuts)
        low = conditions.threshold(column, math.nextafter(cuts[0], math.inf), cut_goes_up=True)
        ends = [literal(self.columns[column], end) for end in (low, conditions.threshold(column, cuts[1]))]
        subject = ast.Attribute(self.columns[column].name)
        return ast.Compare(subject, "=", ends[0]) if ends[0] == ends[1] else ast.Between(subject, *ends)

    def _passing(self, test: Test) -> Mask:
        codes = self.codes[test.column]
        if self.nominal[test.column] or test.bins[0]:
            return np.asarray(np.frombuffer(test.bins, bool).take(codes))
        return np.asarray((codes >= test.bins.find(1)) & (codes <= test.bins.rfind(1)) & (1 in test.bins))

    def _bin_values(self, at: int) -> int:
        column = self.columns[at]
        uses = np.bincount(column.values + 1, minlength=len(column.categories) + 1)[1:]
        # Among many values, one that occurs once is never named.
        fewest = math.inf if is_identifier(column) else 2 if np.count_nonzero(uses) > FEW_VALUES else 1
        named = self.values[at] = np.flatnonzero(uses >= fewest)
        bins = np.full(len(uses) + 1, len(named) + 1, np.uint32)
        bins[named], bins[-1] = np.arange(1, len(named) + 1), 0
        self.codes[at] = bins[column.values]
        return len(named) + 2

    def _bin_numbers(self, at: int, problem: Problem, emphasis: Floats) -> int:
        values, ranks = self.columns[at].ranked
        cuts = values[:-1].copy()
        most = max(MOST_BINS, BINS_PER_CLASS * len(problem.classes))
        if len(values) > most:
            self.coarse.add(at)
            cuts = cuts[_changes_class(ranks, problem.y, len(values))]
            if len(cuts) > most:
                cuts = _round_quantiles(values, np.bincount(ranks + 1, emphasis)[1:], most)
        self.cuts[at] = cuts
        self.codes[at] = np.append(cuts.searchsorted(values) + 1, 0)[ranks]
        return len(cuts) + 2


def _changes_class(ranks: NDArray[np.int32], y: NDArray[np.int32], count: int) -> Mask:
    """Whether a cut after each value could matter, as it cannot between two values of one and the same class."""
    classes = np.empty(count + 1, np.int32)
    classes[ranks] = y
    mixed = np.zeros(count + 1, bool)
    mixed[ranks[classes[ranks] != y]] = True
    changes: Mask = mixed[:-2] | mixed[1:-1] | (classes[:-2] != classes[1:-1])
    return changes


def _round_quantiles(values: Floats, weights: NDArray[Any], count: int) -> Floats:
    """Cuts between about `count` equal parts, each moved to a round number nearby.

    Round cuts read better, and mostly stay the same when some rows change.
    """
    for _ in range(3):  # A very common value takes one part, and leaves the others to the rest.
        weights = np.minimum(weights, weights.sum() / count)
    reached = weights.cumsum()
    bounds = values[reached.searchsorted(reached[-1] * (np.arange(count) + 0.5) / count)]
    low, high = bounds[:-1], bounds[1:]
    low, high = low[low < high, None], high[low < high, None]
    with np.errstate(all="ignore"):
        units = 10 ** np.floor(np.log10(high - low)) * np.array([100, 50, 10, 5, 1, 0.5])
        multiples = np.hstack([np.ceil(low / units) * units, low])
        roundest = multiples[np.arange(len(low)), ((low <= multiples) & (multiples < high)).argmax(axis=1)]
        below = values.searchsorted(roundest + abs(roundest) * 1e-14, "right") - 1
    return np.asarray(values[np.unique(below[below < len(values) - 1])])
