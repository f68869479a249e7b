"""ZeroR and OneR, which any other learner should beat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import equal_frequency_cuts, interval_codes
from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.learner import Learner, option, with_options
from ruleengine.learn.problem import Problem, is_identifier

Floats = NDArray[np.float64]

MOST_NUMERIC_TARGET_BUCKETS = 10


class ZeroRLearner(Learner):
    regresses = True

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        return [problem.rule((), _overall(problem))]


@dataclass(frozen=True)
class _Buckets:
    """One attribute's rule for each group of rows. Group 0 holds the missing values."""

    column: int
    cuts: Floats | None
    sizes: Floats
    outcomes: NDArray[Any]
    loss: float


@with_options
class OneRLearner(Learner):
    regresses = True

    min_bucket: int = option(6, "the fewest rows of its class that an interval of a number holds", low=1)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        weights = problem.weights / min(1.0, problem.weights.mean())
        best: _Buckets | None = None
        for position, column in enumerate(problem.table.columns):
            if is_identifier(column) or column.missing.all():
                continue
            buckets = self._buckets(problem, position, weights)
            if steps.wanted():
                total = weights.sum()
                right = f"{steps.fraction(total - buckets.loss, total)} right"
                steps.tell(
                    (f"{column.name}: ", f"squared error {buckets.loss:.6g}" if problem.numeric else right)
                )
            if best is None or buckets.loss < best.loss * (1 - 1e-12):
                best = buckets
        rules = [] if best is None else _rules(problem, best)
        return [*rules, problem.rule((), _overall(problem))]

    def _buckets(self, problem: Problem, position: int, weights: Floats) -> _Buckets:
        column, y = problem.table.columns[position], problem.y
        if column.nominal:
            cuts, groups = None, column.values + 1
        else:
            if problem.numeric:
                cuts = equal_frequency_cuts(column.values, MOST_NUMERIC_TARGET_BUCKETS, self.min_bucket)
            else:
                cuts = _holte_cuts(column.values, y, weights, self.min_bucket)
            groups = interval_codes(column.values, cuts) + 1
        sizes = np.bincount(groups, weights).astype(np.float64)
        if problem.numeric:
            means = np.bincount(groups, weights * y) / np.where(sizes > 0, sizes, 1)
            return _Buckets(position, cuts, sizes, means, float(weights @ (y - means[groups]) ** 2))
        majorities = _majorities(groups, len(sizes), y, weights)
        return _Buckets(position, cuts, sizes, majorities, float(weights @ (y != majorities[groups])))


def _overall(problem: Problem) -> float:
    if problem.numeric:
        return _tidy(float(np.average(problem.y, weights=problem.weights)))
    return int(problem.class_weights().argmax())


def _tidy(mean: float) -> float:
    """A mean without the digits that only the order of its sum decides."""
    return float(f"{mean:.12g}")


def _cell_weights(cells: NDArray[Any], weights: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    """The cells that occur, ascending, and their weights."""
    if cells.max() < 4 * len(cells):
        totals = np.bincount(cells, weights)
        return np.flatnonzero(totals), totals[totals > 0]
    occupied, cell = np.unique(cells, return_inverse=True)
    return occupied, np.bincount(cell, weights)


def _majorities(groups: NDArray[Any], count: int, y: NDArray[Any], weights: Floats) -> NDArray[np.intp]:
    """Each group's heaviest class; the first on a tie."""
    classes = int(y.max()) + 1
    occupied, totals = _cell_weights(groups.astype(np.intp) * classes + y, weights)
    order = np.lexsort((-totals, occupied // classes))
    present, first = np.unique(occupied[order] // classes, return_index=True)
    majorities = np.zeros(count, np.intp)
    majorities[present] = occupied[order][first] % classes
    return majorities


def _holte_cuts(values: Floats, y: NDArray[Any], weights: Floats, least: int) -> Floats:
    """The lowest value of each bucket but the first."""
    known = ~np.isnan(values)
    distinct, groups = np.unique(values[known], return_inverse=True)
    y, weights = y[known], weights[known]
    classes = int(y.max()) + 1
    cells, totals = _cell_weights(groups * classes + y, weights)
    labels, amounts = (cells % classes).tolist(), totals.tolist()
    ends = np.searchsorted(cells, np.arange(1, len(distinct) + 1) * classes).tolist()
    group_majorities = _majorities(groups, len(distinct), y, weights).tolist()
    firsts, majorities = [0], []
    bucket: dict[int, float] = {}
    majority, most, start = 0, 0.0, 0
    for group, end in enumerate(ends):
        if most >= least and group_majorities[group] != majority:
            firsts.append(group)
            majorities.append(majority)
            bucket, most = {}, 0.0
        for label, amount in zip(labels[start:end], amounts[start:end], strict=True):
            total = bucket[label] = bucket.get(label, 0.0) + amount
            if total > most or (total == most and label < majority):
                majority, most = label, total
        start = end
    changes = np.flatnonzero(np.diff([*majorities, majority])) + 1
    return np.array(distinct[np.array(firsts)[changes]], np.float64)


def _rules(problem: Problem, buckets: _Buckets) -> list[ast.Rule]:
    conditions, column, cuts = problem.conditions, buckets.column, buckets.cuts
    rules = []
    for group in [*range(1, len(buckets.sizes)), 0]:
        if not buckets.sizes[group]:
            continue
        tests: list[ast.Condition] = []
        if cuts is None or group == 0:
            tests.append(conditions.equals(column, group - 1))
        else:
            tests += [conditions.compare(column, ">=", cuts[group - 2])] if group > 1 else []
            tests += [conditions.compare(column, "<", cuts[group - 1])] if group <= len(cuts) else []
        outcome = _tidy(buckets.outcomes[group]) if problem.numeric else buckets.outcomes[group]
        rules.append(problem.rule(tests or [conditions.missing(column, negated=True)], outcome))
    return rules
