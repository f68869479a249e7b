"""Which votes make the ruleset: each must gain more log-likelihood than its price."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ruleengine.learn import steps
from ruleengine.learn.auto.search import Bid, Prices, Search
from ruleengine.learn.auto.votes import Ballot, Vote
from ruleengine.learn.covering.kernels import Floats
from ruleengine.learn.covering.loop import Limits
from ruleengine.learn.covering.space import Space
from ruleengine.progress import Advance

# These were chosen by cross-validation on public tables, one setting for all.
RIDGE = 3.0
SMOOTHING = 2.0
# A rule's price grows with the logarithm of the rows, and is at least a share of what there is to explain.
RULE_PRICE_PER_LOG_ROWS = 0.1
RULE_PRICE_SHARE = 1e-4
# A test's price grows with the logarithm of the tests that it was chosen from.
TEST_PRICE_PER_LOG_CHOICES = 0.06
MOST_COUNTED_CUTS = 16
# What a first draft gets wrong is taken for noise, which makes weights lighter and rules fewer and shorter.
RIDGE_PER_NOISE = 15.0
RULE_PRICE_PER_NOISE = 3.0
JUNCTION_PRICE_PER_NOISE = 10.0
# Once the rules are chosen, their weights are held back far less.
FINAL_RIDGE_SHARE = 0.15
# On fewer rows all caution shrinks in proportion, or a textbook table would get no rule.
FEWEST_DOUBTED_ROWS = 100


class Election:
    """Votes learned from the rows that are not held out."""

    def __init__(self, space: Space, limits: Limits, held_out: NDArray[np.bool_], advance: Advance) -> None:
        self._space, self._limits, self._held_out, self._advance = space, limits, held_out, advance
        problem, rows = space.problem, space.problem.table.rows
        self._caution = min(1.0, rows / FEWEST_DOUBTED_ROWS)
        shares = problem.class_weights() / problem.weights.sum()
        self._entropy = -float(shares[shares > 0] @ np.log(shares[shares > 0]))
        choices = np.clip(space.sizes, 2, np.where(space.nominal, np.inf, MOST_COUNTED_CUTS)) * len(
            space.sizes
        )
        self._test_prices = TEST_PRICE_PER_LOG_CHOICES * np.log(choices)
        self._rule_price = (
            RULE_PRICE_PER_LOG_ROWS * math.log(1 + rows) + RULE_PRICE_SHARE * rows * self._entropy
        )
        self._prices = Prices(self._rule_price, self._test_prices)
        weights = problem.weights / problem.weights.mean() * ~held_out
        self._ballot = Ballot(problem.y, weights, len(problem.classes), RIDGE * self._caution, space.steps)
        self._search = Search(space, self._ballot, self._prices, SMOOTHING * self._caution, limits.tests)

    def hold_round(self, strictness: float) -> None:
        """Adds the votes that pay when a test's price is multiplied by `strictness`, and revises all."""
        self._prices.tests = self._test_prices * strictness
        self._allow_for(noise=0.0)
        self._extend()
        rivals = max(1.0, math.exp(self._entropy) - 1)
        self._allow_for(noise=self._caution * self._ballot.error_rate() / rivals)
        self._revise()

    def held_out_losses(self) -> Floats:
        rows = np.flatnonzero(self._held_out)
        return self._ballot.losses(rows) * self._space.problem.weights[rows]

    def close(self) -> list[Vote]:
        ballot = self._ballot
        if self._extend():
            self._revise()
        ballot.ridge *= FINAL_RIDGE_SHARE
        ballot.balance(30)
        self._drop_idle()
        return ballot.votes

    def _allow_for(self, noise: float) -> None:
        self._ballot.ridge = RIDGE * self._caution + RIDGE_PER_NOISE * noise
        self._prices.rule = self._rule_price + RULE_PRICE_PER_NOISE * noise
        self._prices.junction = JUNCTION_PRICE_PER_NOISE * noise

    def _extend(self) -> bool:
        """Adds votes while they pay, each for the class that last paid best. Says whether it added any."""
        ballot = self._ballot
        hopes = np.full(len(self._space.problem.classes), np.inf)
        fresh: dict[int, Bid] = {}
        at_first = balanced = len(ballot.votes)
        while hopes.max() > 0 and self._has_room():
            outcome = int(hopes.argmax())
            if outcome not in fresh:
                fresh[outcome] = self._search.best_bid(outcome)
                hopes[outcome] = fresh[outcome].profit
                if hopes[outcome] <= max(0, 0.8 * hopes.max()):
                    continue
            ballot.add(fresh[outcome].vote, fresh[outcome].weight)
            self._tell("add", fresh[outcome].vote)
            fresh.clear()
            if len(ballot.votes) > 1.05 * balanced:
                ballot.balance(3)
                balanced = len(ballot.votes)
        ballot.balance(10)
        return len(ballot.votes) > at_first

    def _has_room(self) -> bool:
        """A vote that always holds takes the place of the default."""
        votes = self._ballot.votes
        return len(votes) - any(not vote.body for vote in votes) < self._limits.rules

    def _revise(self) -> None:
        """Learns each vote again in the light of the others."""
        ballot = self._ballot
        ballot.balance(10)
        for vote in ballot.weakest_first():
            ballot.remove(vote)
            bid = self._search.best_bid(vote.outcome, vote.body)
            if bid.profit > 0:
                ballot.add(bid.vote, bid.weight)
            if bid.profit <= 0 or bid.vote.body != vote.body:
                self._tell("drop", vote)
                if bid.profit > 0:
                    self._tell("add", bid.vote)
        ballot.balance(10)

    def _drop_idle(self) -> None:
        """Drops the votes that only add to a certainty."""
        ballot = self._ballot
        balanced = len(ballot.votes)
        for vote in ballot.weakest_first():
            if not ballot.is_needed(vote):
                ballot.remove(vote)
                self._tell("drop", vote)
                if len(ballot.votes) < 0.98 * balanced:
                    ballot.balance(2)
                    balanced = len(ballot.votes)
        ballot.balance(10)

    def _tell(self, action: str, vote: Vote) -> None:
        self._advance(1)
        if steps.wanted():
            problem = self._space.problem
            weights = problem.weights[vote.rows]
            counts = steps.fraction(weights[problem.y[vote.rows] == vote.outcome].sum(), weights.sum())
            steps.tell((f"{action:<5}", vote.rule(self._space), f" ({counts})"))
