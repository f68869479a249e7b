"""The votes of all classes, improved in turn until no change gains more than its price."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ruleengine import progress
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.learn import steps
from ruleengine.learn.auto.cuts import place_cuts
from ruleengine.learn.auto.grid import Body, Grid, Mask
from ruleengine.learn.auto.logistic import Fitter
from ruleengine.learn.auto.odds import Odds
from ruleengine.learn.auto.prices import Prices
from ruleengine.learn.auto.proposals import Scope
from ruleengine.learn.auto.survey import Survey
from ruleengine.learn.auto.votes import Votes
from ruleengine.learn.problem import Problem

MOST_ROUNDS = 40
USUAL_MOST_TESTS, CROWDED_MORE_TESTS = 6, 4
# With two classes, these first rounds try only single tests. Longer rules then fix just the remaining errors,
# and the ruleset changes far less when a few rows do.
ROUNDS_OF_SINGLE_TESTS = 3
# A larger table is searched on a sample: more rows would hardly change a readable set of rules.
MOST_SEARCHED_ROWS = 100_000
MOST_ROWS_TIMES_CLASSES = 20_000_000
# About how often a search reads each cell.
EFFORT = 300
# The gain that is put down to chance, for each nat of a rule's length. Without it, fitting noise would lower the
# prices, and so lead to fitting more noise.
OPTIMISM_PER_NAT = 0.1


class Vote(NamedTuple):
    """Of two classes, only the risk has votes: a negative weight counts against it."""

    body: Body
    label: int
    weight: float


class Model:
    def __init__(
        self,
        problem: Problem,
        most_tests: int | None,
        monotone: dict[str, int],
        seed: int,
        price_share: float = 1.0,
    ) -> None:
        random = np.random.default_rng(seed)
        self.problem = _sample(problem, random)
        self.grid = Grid(self.problem, problem)
        count = len(problem.classes)
        odds = self._odds = Odds(self.problem)
        self._most_tests = most_tests or round(USUAL_MOST_TESTS + CROWDED_MORE_TESTS * odds.crowding)
        self._price_list = Prices(self.grid, count, odds.crowding, odds.first_loss, price_share)
        directions = np.array([monotone.get(name, 0) for name in problem.table.names])
        effort = EFFORT * self.grid.bins.size * (count - 1)
        grid, sides = self.grid, 1 + (count == 2)
        survey = Survey(grid.bins, (grid.starts, grid.nominal, grid.optional, directions), sides, effort)
        scope = Scope(grid, directions, sides, Fitter(effort), survey, random.random(grid.rows))
        present = [label for label in np.argsort(-odds.shares, kind="stable").tolist() if odds.shares[label]]
        voted = [problem.risk()] if count == 2 else present
        self._votes = {label: Votes(scope, self.problem.y == label, odds.weights) for label in voted}
        for label in range(count) if count > 2 else ():
            odds.count(label, math.log(max(odds.shares[label], 1e-12)))
            if label in self._votes:
                self._votes[label].weights[0] = math.log(odds.shares[label])
        self._ridge = odds.search_ridge(0.5)

    def learn(self, most_rules: float) -> list[Vote]:
        with progress.task(msg("Learning rules")) as advance:
            self._grow(most_rules, advance)
        if len(self.problem.classes) > 2:
            self._price_intercepts()
            self._prune()
            self._cut_down_to(most_rules)
        self._ridge = self._odds.final_ridge(self._noise())
        self._balance()
        return [
            Vote(body, label, weight)
            for label, votes in self._votes.items()
            for body, weight in zip(votes.bodies, votes.weights.tolist(), strict=True)
        ]

    def rule(self, vote: Vote) -> ast.Rule:
        """Without tests it is `SIEMPRE`, which votes on every row, and no default."""
        label = vote.label if vote.weight >= 0 else 1 - vote.label
        weight = (("weight", max(0.01, round(abs(vote.weight), 2))),)
        return replace(self.problem.rule(map(self.grid.condition, vote.body), label, weight), default=False)

    def commonest_class(self, rows: Mask) -> int:
        """Among some of the grid's rows; among all, if there are none."""
        problem = self.problem.take(rows) if rows.any() else self.problem
        return int(problem.class_weights().argmax())

    def _grow(self, most_rules: float, advance: progress.Advance) -> None:
        """Improves each class in rounds. One that did not change is skipped until none does, then checked once more."""
        waiting, rechecked = list(self._votes), len(self._votes) == 1
        single_rounds = ROUNDS_OF_SINGLE_TESTS * (len(self._votes) == 1 and self._most_tests > 1)
        for round in range(MOST_ROUNDS):
            most_tests = 1 if round < single_rounds else self._most_tests
            noise, changed = self._noise(), []
            # Many classes grow at one pace, or the first would explain what belongs to the others.
            most_added = math.inf if len(self._votes) == 1 else 1 + round
            for label in waiting:
                votes = self._refitted(label)
                before = votes.bodies
                if votes.improve(self._prices(votes, noise), most_rules, most_added, most_tests):
                    self._odds.count(label, votes.scores)
                    self._tell(label, before)
                    changed.append(label)
                advance(1)
            self._ridge = self._odds.search_ridge(self._noise())
            if not changed and round < single_rounds:
                single_rounds = 0
            elif not changed and not place_cuts(self.grid, self.problem, self._votes, self._odds):
                if rechecked:
                    break
                rechecked = True
            waiting = changed or list(self._votes)

    def _price_intercepts(self) -> None:
        """Shifts the intercepts so that the least is 0, as only differences count. The rest are priced as rules."""
        least = min(votes.weights[0] for votes in self._votes.values())
        for label in range(len(self.problem.classes)):
            # A class that these rows lack gets no rule, and so stands at 0 too.
            self._odds.count(
                label, np.log(self._odds.of_class[label]) - least if label in self._votes else 0.0
            )
        for votes in self._votes.values():
            votes.weights[0] -= least
            votes.free_intercept = False

    def _prune(self) -> None:
        for _ in range(3):
            noise = self._noise()
            for label in self._votes:
                votes = self._refitted(label)
                before = votes.bodies
                votes.prune(self._prices(votes, noise))
                self._odds.count(label, votes.scores)
                self._tell(label, before)

    def _cut_down_to(self, most_rules: float) -> None:
        """Drops the least useful rules. Where none always holds, a default takes one place."""
        worth: dict[int, list[float]] = {}
        while True:
            bodies = self._bodies()
            if len(bodies) + all(bodies) <= most_rules:
                return
            worth = worth or {label: self._refitted(label).worth().tolist() for label in self._votes}
            label = min(worth, key=lambda label: min(worth[label], default=math.inf))
            votes = self._votes[label]
            votes.drop(votes.bodies[int(np.argmin(worth[label]))])
            self._odds.count(label, votes.scores)
            worth[label] = votes.worth().tolist()

    def _balance(self) -> None:
        for _ in range(1 if len(self._votes) == 1 else 4):
            for label in self._votes:
                self._refitted(label)

    def _refitted(self, label: int) -> Votes:
        votes = self._votes[label]
        votes.refit(self._odds.offsets(label), self._ridge)
        self._odds.count(label, votes.scores)
        return votes

    def _prices(self, votes: Votes, noise: float) -> Prices:
        self._price_list.adjust(votes.loss, noise, self._bodies())
        return self._price_list

    def _noise(self) -> float:
        return self._odds.noise(OPTIMISM_PER_NAT * sum(map(self._price_list.length, self._bodies())))

    def _bodies(self) -> list[Body]:
        return [body for votes in self._votes.values() for body in votes.bodies]

    def _tell(self, label: int, before: list[Body]) -> None:
        if steps.wanted():
            votes = self._votes[label]
            for body in before:
                if body and body not in votes.bodies:
                    steps.tell(("drop ", ast.all_of(*map(self.grid.condition, body))))
            for body, weight in zip(votes.bodies, votes.weights.tolist(), strict=True):
                if body not in before:
                    steps.tell(("add  ", self.rule(Vote(body, label, weight))))


def _sample(problem: Problem, random: np.random.Generator) -> Problem:
    """Rows drawn so that rare classes keep theirs, and weighted to stand for the whole table."""
    most = min(MOST_SEARCHED_ROWS, MOST_ROWS_TIMES_CLASSES // len(problem.classes))
    if problem.table.rows <= most:
        return problem
    probabilities = np.minimum(1, most * problem.emphasis())
    drawn = random.random(len(probabilities)) < probabilities
    return replace(problem, weights=problem.weights / probabilities).take(drawn)
