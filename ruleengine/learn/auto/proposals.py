"""Rules worth trying: new ones grown by a beam, and variations on those in use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn.auto.grid import Body, Floats, Grid, Mask, Test, narrowed
from ruleengine.learn.auto.logistic import Fitter
from ruleengine.learn.auto.prices import Prices
from ruleengine.learn.auto.survey import Survey

BEAM_WIDTH = 4
BEST_SINGLE_TESTS = 12
MOST_NEW_RULES = 40
# Rows with a smaller residual are only sampled, and weighted to stand for the others.
SMALL_RESIDUAL = 0.05

# A rule with the profit that it promises.
Proposal = tuple[float, Body]


@dataclass(frozen=True)
class Scope:
    """What a search may propose. `directions` has 1, -1 or 0 for each column; `sides` is 2 if weights may be negative."""

    grid: Grid
    directions: NDArray[np.intp]
    sides: int
    fit: Fitter
    survey: Survey
    # A number from 0 to 1 for each row, by which rows are sampled.
    draws: Floats

    def allows(self, body: Body, sign: int) -> bool:
        """Whether a vote of this sign is monotone wherever that is asked for."""
        for column, bins in body:
            direction = sign * self.directions.item(column)
            if direction and bins.find(b"\1\0" if direction > 0 else b"\0\1", 1) > 0:
                return False
        return sign > 0 or self.sides == 2


class Proposer:
    def __init__(
        self, scope: Scope, prices: Prices, residuals: Floats, ridge: float, most_tests: int
    ) -> None:
        self._most_tests = most_tests
        self._scope, self._prices, self._ridge = scope, prices, ridge
        grid, sizes = scope.grid, abs(residuals)
        small = min(SMALL_RESIDUAL, sizes.sum() / 500)
        self.rows = np.flatnonzero(sizes > small * scope.draws)
        self.scales = np.zeros(grid.rows)
        self.scales[self.rows] = np.maximum(1, small / sizes[self.rows])
        self._residuals = residuals * self.scales
        self._sizes = abs(self._residuals)
        self._curvature = self._sizes.sum() / 2 + 1e-9

    def new_rules(self, in_use: Sequence[Body]) -> list[Body]:
        found = self._grown()
        opposites = [self._scope.grid.opposite(body[0]) for body in in_use if len(body) == 1]
        for body in [*in_use, *((test,) for test in opposites if test)]:
            if body:
                held = self._scope.grid.matching(body)
                found += self._narrower(body, held, self._residuals, 2, float(self._sizes @ held) / 2 + 1e-9)
        found.sort(key=itemgetter(0), reverse=True)
        return list(dict.fromkeys(body for _, body in found))[:MOST_NEW_RULES]

    def variations(self, body: Body, residuals_without: Floats) -> list[Body]:
        """The rule with one test dropped or replaced, given the residuals that the model has without it."""
        residuals, found = residuals_without * self.scales, []
        for left_out in body:
            rest = tuple(test for test in body if test is not left_out)
            others = self._narrower(rest, self._scope.grid.matching(rest), residuals, 2, self._curvature)
            found += [rest, *(other for _, other in others)]
        return found

    def _grown(self) -> list[Proposal]:
        grid = self._scope.grid
        level = self._narrower((), grid.matching(()), self._residuals, BEST_SINGLE_TESTS, self._curvature)
        found, seen = list(level), set()
        record, idle = level[0][0] if level else math.inf, 0
        while level and idle < 2:
            beam = [body for body in dict.fromkeys(body for _, body in level) if body not in seen][
                :BEAM_WIDTH
            ]
            seen.update(beam)
            level = [
                proposal
                for body in beam
                for proposal in self._narrower(body, grid.matching(body), self._residuals, 3, self._curvature)
            ]
            level.sort(key=itemgetter(0), reverse=True)
            found += level[: 2 * BEAM_WIDTH]
            record, idle = (level[0][0], 0) if level and level[0][0] > record else (record, idle + 1)
        return found

    def _narrower(
        self, body: Body, held: Mask, residuals: Floats, count: int, curvature: float
    ) -> list[Proposal]:
        """The best rules that add one test to `body`, the best first."""
        grid, survey = self._scope.grid, self._scope.survey
        survey(self.rows, held, residuals, (float(curvature), self._ridge, self._prices.of_next_nat(body)))
        profits = survey.profits
        if len(body) >= self._most_tests:
            tested = [test.column for test in body]
            own = profits[:, tested]
            profits[:] = -math.inf
            profits[:, tested] = own
        price, found = self._prices.of_one_more(body), []
        for place in (-profits).argsort(axis=None, kind="stable")[:count].tolist():
            side, column = divmod(place, profits.shape[1])
            if (profit := profits.item(place)) > -math.inf:
                bins = survey.chosen[side, grid.starts[column] : grid.starts[column + 1]].tobytes()
                found.append((profit - price, narrowed(body, Test(column, bins))))
        return found
