"""The rules that vote for one class, and stepwise changes to them that lower the penalised log loss."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn.auto.grid import Body, Floats, Mask
from ruleengine.learn.auto.logistic import INTERCEPT_RIDGE, TOLERANCE, Fit, Outcomes
from ruleengine.learn.auto.prices import Prices
from ruleengine.learn.auto.proposals import Proposer, Scope

# Proposals go stale as the model changes: a round ends once changes promise under this share of its best.
FRESH_SHARE = 0.2
MOST_FAILED_CHANGES = 3
TWIN_OVERLAP, OPPOSITE_OVERLAP = 0.75, 0.98
# The estimated gain of a new rule is raised by this factor, so that one which falls just short is still tried.
GAIN_ALLOWANCE = 1.3


class Votes:
    """A logistic model of one class against the rest. The empty body is the intercept.

    A rule's weight has the sign of its evidence: positive only if the class is commoner where the rule holds.
    """

    def __init__(self, scope: Scope, positive: Mask, weights: Floats) -> None:
        self._scope = scope
        self.outcomes = Outcomes(positive, weights, np.zeros(0))
        self.bodies: list[Body] = [()]
        self.weights = np.zeros(1)
        self.free_intercept = True
        self.ridge = 1.0
        self._signs: dict[Body, int] = {}
        self._fit: Fit

    @property
    def loss(self) -> float:
        return self._fit.loss

    def refit(self, offsets: Floats, ridge: float) -> None:
        """Renews the weights, given what the other classes' votes make of each row."""
        self.outcomes, self.ridge = self.outcomes._replace(offsets=offsets), ridge
        self._adopt(*self._fitted(self.bodies, self.weights))

    @property
    def scores(self) -> Floats:
        return self._fit.scores

    def improve(self, prices: Prices, most_rules: float, most_added: float, most_tests: int) -> bool:
        """One round of proposals, which takes those that gain more than their price. Says whether any did."""
        positive, weights, _ = self.outcomes
        probabilities = self._fit.probabilities
        proposer = Proposer(self._scope, prices, weights * (positive - probabilities), self.ridge, most_tests)
        bodies = proposer.new_rules(self.bodies)
        for body, weight in zip(self.bodies, self.weights, strict=True):
            if body:
                held, lowered = self._scope.grid.matching(body), probabilities * np.exp(-weight)
                without = np.where(held, lowered / (lowered + (1 - probabilities) + 1e-300), probabilities)
                bodies += proposer.variations(body, weights * (positive - without))
        return self._step_through(bodies, prices, most_rules, most_added, proposer)

    def prune(self, prices: Prices) -> None:
        """Drops the rules that no longer gain more than their price."""
        while True:
            weakest = np.argsort(self.worth() - self._prices_of(self.bodies, prices), kind="stable")
            if not any(
                self._try(self.bodies[place], None, prices) for place in weakest[:MOST_FAILED_CHANGES]
            ):
                return

    def worth(self) -> Floats:
        """About how much the loss would rise without each rule."""
        inputs, probabilities = self._inputs(self.bodies), self._fit.probabilities
        curvatures = (inputs * (self.outcomes.weights * probabilities * (1 - probabilities))) @ inputs.T
        variances = np.linalg.inv(curvatures + np.diag(self._ridges(self.bodies))).diagonal()
        worth: Floats = self.weights**2 / (2 * variances)
        return worth

    def drop(self, body: Body) -> None:
        kept = [place for place, own in enumerate(self.bodies) if own != body]
        self._adopt(*self._fitted([self.bodies[place] for place in kept], self.weights[kept]))

    def _step_through(
        self, proposed: list[Body], prices: Prices, most_rules: float, most_added: float, proposer: Proposer
    ) -> bool:
        """Adds, drops or swaps one rule at a time. Newton's estimates rank the changes, and a refit judges them."""
        pool = list(dict.fromkeys([*self.bodies, *proposed]))
        masks = self._inputs(pool)
        signs = self._signs_of(pool, masks)
        costs, place_of = self._prices_of(pool, prices), {body: place for place, body in enumerate(pool)}
        inputs = masks.take(proposer.rows, axis=1).astype(np.float32)
        positive = self.outcomes.positive[proposer.rows]
        weights = (self.outcomes.weights * proposer.scales)[proposer.rows]
        most_rules = min(most_rules, len(self.bodies) + most_added)
        is_long = np.array(list(map(self._scope.grid.is_long, pool)))
        failed: list[tuple[int, int]] = []
        changes, best = 0, 0.0
        while True:
            used = [place_of[body] for body in self.bodies]
            profits = self._profits(
                inputs, used, positive, weights, self._fit.probabilities[proposer.rows], signs, costs, is_long
            )
            if len(used) >= most_rules:
                profits[-1] = -np.inf
            for out, into in failed:
                if out < 0 or out in used:
                    profits[used.index(out) if out >= 0 else -1, into] = -np.inf
            while True:
                line, into = divmod(int(profits.argmax()), len(pool) + 1)
                if profits[line, into] <= FRESH_SHARE * best or len(failed) >= MOST_FAILED_CHANGES + changes:
                    return changes > 0
                out = used[line] if line < len(used) else -1
                if gain := self._try(
                    pool[out] if out >= 0 else None, pool[into] if into < len(pool) else None, prices
                ):
                    changes, best = changes + 1, max(best, min(gain, profits[line, into]))
                    break
                failed.append((out, into))
                profits[line, into] = -np.inf

    def _profits(
        self,
        inputs: NDArray[np.float32],
        used: list[int],
        positive: Mask,
        weights: Floats,
        probabilities: Floats,
        signs: NDArray[np.intp],
        costs: Floats,
        is_long: Mask,
    ) -> Floats:
        """The profit from swapping each rule in use for each of the pool, with all weights refitted.

        The last line drops nothing, and the last column adds nothing.
        """
        residuals = weights * (positive - probabilities)
        curvatures = (weights * probabilities * (1 - probabilities) * 0.5 + abs(residuals) * 0.25).astype(
            np.float32
        )
        shared = ((inputs[used] * curvatures) @ inputs.T).astype(np.float64)
        ridges = self._ridges(self.bodies)
        inverse = np.linalg.inv(shared[:, used] + np.diag(ridges))
        overlaps, variances = inverse @ shared, inverse.diagonal()[:, None]
        slopes = (inputs @ residuals.astype(np.float32)).astype(np.float64)
        slopes -= (slopes[used] - ridges * self.weights) @ overlaps
        own = inputs @ curvatures
        spreads = np.maximum(own - (shared * overlaps).sum(axis=0), 0) + self.ridge
        slopes = np.vstack([slopes + self.weights[:, None] * overlaps / variances, slopes])
        spreads = np.vstack([spreads + overlaps**2 / variances, spreads])
        gains = np.where(slopes * signs > 0, slopes**2 / (2 * spreads), -np.inf)
        gains[:, used] = -np.inf
        # The ridge favours two light rules over a heavy one. With single tests that gives useful small steps, but
        # with longer rules only near copies. So a long rule may replace its near copy, and never join it.
        twins = (shared > TWIN_OVERLAP * (own[used, None] + own - shared)) & (is_long[used, None] | is_long)
        # A rule may also only replace, and never join, its own opposite.
        twins |= own - shared > OPPOSITE_OVERLAP * (curvatures.sum() - own[used, None] + shared)
        gains[twins.sum(axis=0) > np.vstack([twins, np.zeros_like(is_long)])] = -np.inf
        gains[-1] *= GAIN_ALLOWANCE
        profits = np.zeros((len(used) + 1, len(costs) + 1))
        profits[:, :-1] = gains - costs
        profits[:-1] += costs[used, None] - self.weights[:, None] ** 2 / (2 * variances)
        if () in self.bodies:
            profits[self.bodies.index(()), : None if self.free_intercept else -1] = -np.inf
        return profits

    def _try(self, out: Body | None, into: Body | None, prices: Prices) -> float:
        """Makes a change if it gains more than its price, and gives the profit."""
        kept = [place for place, body in enumerate(self.bodies) if body != out]
        bodies, start = [self.bodies[place] for place in kept], self.weights[kept]
        if into is not None:
            inherited = 0.0 if out is None else self.weights[self.bodies.index(out)]
            bodies, start = (
                [*bodies, into],
                np.append(start, max(inherited * self._signs[into], 0) * self._signs[into]),
            )
        bodies, fitted = self._fitted(bodies, start)
        gain = self.loss - fitted.loss
        gain += sum(map(prices.of, set(self.bodies) - set(bodies))) - sum(
            map(prices.of, set(bodies) - set(self.bodies))
        )
        if gain <= 10 * TOLERANCE:
            return 0.0
        self._adopt(bodies, fitted)
        return gain

    def _fitted(self, bodies: list[Body], start: Floats) -> tuple[list[Body], Fit]:
        """The best weights, after dropping any rule that would vote against its own evidence."""
        signs = [self._signs[body] if body else int(not self.free_intercept) for body in bodies]
        kept, fitted = self._scope.fit(
            self._inputs(bodies), self.outcomes, self._ridges(bodies), start, signs
        )
        return [bodies[place] for place in kept], fitted

    def _adopt(self, bodies: list[Body], fitted: Fit) -> None:
        self.bodies, self.weights, self._fit = bodies, fitted.weights, fitted

    def _inputs(self, bodies: Sequence[Body]) -> Mask:
        grid = self._scope.grid
        return np.array([grid.matching(body) for body in bodies], bool).reshape(len(bodies), grid.rows)

    def _ridges(self, bodies: Sequence[Body]) -> Floats:
        return np.array([self.ridge if body else INTERCEPT_RIDGE for body in bodies])

    def _prices_of(self, bodies: Sequence[Body], prices: Prices) -> Floats:
        return np.array([prices.of(body) for body in bodies])

    def _signs_of(self, bodies: Sequence[Body], masks: Mask) -> NDArray[np.intp]:
        """The sign that each rule's weight may have; 0 if it may have none."""
        positive, weights, _ = self.outcomes
        if new := [place for place, body in enumerate(bodies) if body not in self._signs]:
            excess = weights * (positive - weights @ positive / weights.sum())
            for place, evidence in zip(new, (masks[new] @ excess).tolist(), strict=True):
                sign = 1 if evidence > 0 else -1
                self._signs[bodies[place]] = sign * (
                    abs(evidence) > 1e-9 and self._scope.allows(bodies[place], sign)
                )
        return np.array([self._signs[body] for body in bodies])
