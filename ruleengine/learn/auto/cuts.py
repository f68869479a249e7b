"""Rules are found on round cuts. One moves to an exact place only where that clearly fits better."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn.auto.grid import Floats, Grid
from ruleengine.learn.auto.odds import Odds
from ruleengine.learn.auto.votes import Votes
from ruleengine.learn.problem import Problem

# The log-likelihood that may be given up to keep a cut round.
PRICE_OF_MOVING = 4.0


def place_cuts(grid: Grid, problem: Problem, votes: Mapping[int, Votes], odds: Odds) -> bool:
    """Says whether any cut moved; the weights then need refitting."""
    tests = {test for own in votes.values() for body in own.bodies for test in body}
    cuts = {(test.column, at) for test in tests if test.column in grid.coarse for at in grid.cuts_of(test)}
    moved: set[tuple[int, int]] = set()
    for column, place in sorted(cuts):
        if (column, place - 1) in moved:
            continue
        codes = grid.codes[column]
        rows = np.flatnonzero((codes == place + 1) | (codes == place + 2))
        rows = rows[grid.columns[column].values[rows].argsort()]
        values, is_above = grid.columns[column].values[rows], codes[rows] == place + 2
        scores = np.log(odds.of_class[:, rows])
        crossed = scores + _steps(grid, votes, column, place, rows, len(scores)) * np.where(is_above, -1, 1)
        gains = _likelihoods(crossed, problem.y[rows]) - _likelihoods(scores, problem.y[rows])
        gains *= odds.weights[rows]
        # The gain from cutting after each row: those before it go below, and the others above.
        totals = np.where(is_above, gains, -gains).cumsum() + gains[~is_above].sum()
        totals = np.where(values[:-1] < values[1:], totals[:-1], 0)
        if totals.max(initial=0) > PRICE_OF_MOVING:
            grid.move_cut(column, place, values[totals.argmax()])
            moved.add((column, place))
    return bool(moved)


def _steps(
    grid: Grid, votes: Mapping[int, Votes], column: int, place: int, rows: NDArray[np.intp], classes: int
) -> Floats:
    """How much more each class gets on these rows above the cut than below it."""
    steps = np.zeros((classes, len(rows)))
    for label, own in votes.items():
        for body, weight in zip(own.bodies, own.weights, strict=True):
            for test in body:
                if test.column == column and (step := test.bins[place + 2] - test.bins[place + 1]):
                    rest = tuple(other for other in body if other is not test)
                    steps[label] += step * weight * grid.matching(rest)[rows]
    return steps


def _likelihoods(scores: Floats, y: NDArray[np.int32]) -> Floats:
    likelihoods: Floats = scores[y, np.arange(len(y))] - np.logaddexp.reduce(scores, axis=0)
    return likelihoods
