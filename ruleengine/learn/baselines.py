"""ZeroR and OneR, which any other learner should beat."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import equal_frequency_cuts, interval_codes
from ruleengine.data.identifiers import is_identifier
from ruleengine.jit import kernel
from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.learner import Learner, option, with_options
from ruleengine.learn.problem import Problem

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MOST_NUMERIC_TARGET_BUCKETS = 10


class ZeroRLearner(Learner):
    regresses = True

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        return [problem.rule((), _overall(problem))]


class _Buckets(NamedTuple):
    """One attribute's runs of groups of rows, each with its first group and its outcome.

    Group 0 holds the missing values. Group n holds category n - 1, or the numbers from `lows[n - 1]`.
    """

    column: int
    lows: Floats | None
    firsts: Integers
    outcomes: NDArray[Any]
    loss: float


@with_options
class OneRLearner(Learner):
    regresses = True

    min_bucket: int = option(6, "the fewest rows of its class that an interval of a number holds", low=1)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        weights = problem.weights_as_rows()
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
            lows, codes = None, column.values
        elif problem.numeric:
            cuts = equal_frequency_cuts(column.values, MOST_NUMERIC_TARGET_BUCKETS, self.min_bucket)
            lows, codes = np.append(-np.inf, cuts), interval_codes(column.values, cuts)
        else:
            lows, codes = column.ranked
        groups = np.add(codes, 1, dtype=np.int64)
        if problem.numeric:
            sizes = np.bincount(groups, weights)
            means = np.bincount(groups, weights * y) / np.where(sizes > 0, sizes, 1)
            present = np.flatnonzero(sizes)
            return _Buckets(
                position, lows, present, means[present], float(weights @ (y - means[groups]) ** 2)
            )
        classes, least = len(problem.classes), 0.0 if column.nominal else float(self.min_bucket)
        cells, totals = _cell_weights(groups * classes + y, weights)
        fill = _holte_buckets.light(2 * len(cells))
        return _Buckets(position, lows, *fill(*np.divmod(cells, classes), totals, classes, least))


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
        occupied = totals.nonzero()[0]
        return occupied, totals[occupied]
    occupied, cell = np.unique(cells, return_inverse=True)
    return occupied, np.bincount(cell, weights)


@kernel
def _holte_buckets(
    groups: Integers, labels: Integers, totals: Floats, classes: int, least: float
) -> tuple[Integers, Integers, float]:
    """Each bucket's first group and its heaviest class, and the weight of the other classes in them all.

    A bucket takes in groups until its class weighs `least` and a group favours another; with 0, it takes one.
    """
    firsts, majorities = np.empty(len(groups), np.int64), np.empty(len(groups), np.int64)
    held = np.zeros(classes)
    count = opened = majority = 0
    wrong = 0.0
    for cell in range(len(groups)):
        label = labels[cell]
        held[label] += totals[cell]
        if held[label] > held[majority] or (held[label] == held[majority] and label < majority):
            majority = label
        apart = least == 0 or groups[cell] == 0
        if cell + 1 < len(groups):
            if groups[cell + 1] == groups[cell] or not (apart or held[majority] >= least):
                continue
            favoured = ahead = cell + 1
            while ahead < len(groups) and groups[ahead] == groups[cell + 1]:
                favoured = ahead if totals[ahead] > totals[favoured] else favoured
                ahead += 1
            if not apart and labels[favoured] == majority:
                continue
        if apart or count == 0 or firsts[count - 1] == 0 or majorities[count - 1] != majority:
            firsts[count], majorities[count] = groups[opened], majority
            count += 1
        for member in range(opened, cell + 1):
            held[labels[member]] = 0.0
            wrong += totals[member] if labels[member] != majority else 0.0
        opened = cell + 1
    return firsts[:count], majorities[:count], wrong


def _rules(problem: Problem, buckets: _Buckets) -> list[ast.Rule]:
    """The rule for missing values comes last."""
    conditions, column, lows = problem.conditions, buckets.column, buckets.lows
    known = [group - 1 for group in buckets.firsts.tolist() if group]
    if lows is None:
        tests = [[conditions.equals(column, code)] for code in known]
    else:
        tests = [[] for _ in known]
        for below, cut in enumerate(lows[known[1:]].tolist()):
            tests[below].append(conditions.compare(column, "<", cut))
            tests[below + 1].append(conditions.compare(column, ">=", cut))
    outcomes = [_tidy(outcome) if problem.numeric else outcome for outcome in buckets.outcomes.tolist()]
    lacking = [problem.rule([conditions.missing(column)], outcomes.pop(0))] if not buckets.firsts[0] else []
    return [
        problem.rule(own or [conditions.missing(column, negated=True)], outcome)
        for own, outcome in zip(tests, outcomes, strict=True)
    ] + lacking
