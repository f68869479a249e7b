"""Sequential covering: learn a rule, set aside the rows that it matches, and repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.covering.kernels import Floats, Integers, Rows
from ruleengine.learn.covering.shown_steps import candidate_lines
from ruleengine.learn.covering.space import Body, Space
from ruleengine.learn.learner import LimitedLearner
from ruleengine.progress import Advance


class Limits(NamedTuple):
    """The most rules beside the default, and the most tests in each; infinite for no limit."""

    rules: float
    tests: float

    @classmethod
    def of(cls, learner: LimitedLearner) -> Limits:
        return cls((learner.max_rules or math.inf) - 1, learner.max_conditions or math.inf)


class Parts(Protocol):
    """What tells one covering algorithm from another, for one class."""

    space: Space
    # Each row's weight: positive in the class, negative outside it.
    mass: Floats
    heuristic: int
    offers: Integers
    limits: Limits
    # The score that a test must beat, and the positive mass that it must keep.
    least: tuple[float, float]

    def propose(self, rows: Rows) -> tuple[Body, Rows]:
        """The next rule for the rows in play, and those that it matches."""

    def accepts(self, body: Body, matched: Rows) -> bool:
        """Whether to go on with this rule. Covering ends at the first refusal."""

    def set_aside(self, rows: Rows, matched: Rows) -> Rows:
        """Takes the positives that a rule matched out of play, and gives the rows to go on with."""


def cover(parts: Parts, rows: Rows, most_rules: float, advance: Advance = lambda share: None) -> list[Body]:
    """Rules for the positives among the rows. `advance` is called with the share of them that each covers."""
    bodies: list[Body] = []
    left = at_first = np.count_nonzero(parts.mass[rows] > 0)
    while left and len(bodies) < most_rules:
        body, matched = parts.propose(rows)
        if not parts.accepts(body, matched):
            break
        bodies.append(body)
        found = np.count_nonzero(parts.mass.take(matched) > 0)
        rows = parts.set_aside(rows, matched)
        left -= found
        advance(found / at_first)
    return bodies


def grow(parts: Parts, rows: Rows, start: Body = (), counted: bool = False) -> tuple[Body, Rows]:
    """Adds the best test, again and again, until the rule matches no negative or no test is good enough.

    Gives the rule and the rows that it matches. With `counted`, the space holds the rows' counts already.
    """
    space, mass, offers, least = parts.space, parts.mass, parts.offers, parts.least
    body = list(start)
    for test in start:
        rows = space.passing(test, rows)
    impure = space.counts[1, : space.starts[1]].any() if counted else space.tally(rows, mass)[1] > 0
    while impure and len(body) < parts.limits.tests:
        unwatched = 0 if steps.wanted() else int(min(parts.limits.tests - len(body) - 1, len(rows)))
        tests, rows, best = space.descend(rows, mass, offers, parts.heuristic, least, unwatched, counted)
        body += tests
        if best is None or best.score <= least[0] or best.positive < least[1]:
            break
        if steps.wanted():
            steps.tell(*candidate_lines(space, body, rows, mass, offers, best.test))
        body.append(best.test)
        rows = space.passing(best.test, rows)
        impure, counted = best.negative > 0, False
    return tuple(body), rows


def decision_list(
    space: Space, ordered: Sequence[tuple[Body, int]], default: int, limits: Limits
) -> list[ast.Rule]:
    """The rules and a default. Past a limit, those that gain least over the default are dropped."""
    if len(ordered) > limits.rules:
        problem = space.problem
        gains = _gains(space, ordered, default)[0]
        ordered = [
            ordered[position] for position in np.sort(np.argsort(-gains, kind="stable")[: int(limits.rules)])
        ]
        left = _gains(space, ordered, default)[1]
        if left.any():
            default = int(np.bincount(problem.y[left], problem.weights[left]).argmax())
    return [*(space.rule(body, outcome) for body, outcome in ordered), space.rule((), default)]


def _gains(
    space: Space, ordered: Sequence[tuple[Body, int]], default: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """The weight that each rule gets right and the default would not; and the rows that no rule matches."""
    y, weights = space.problem.y, space.problem.weights
    left = np.ones(len(y), bool)
    gains = np.zeros(len(ordered))
    for position, (body, outcome) in enumerate(ordered):
        rows = space.matching(body, space.everything[left])
        gains[position] = weights[rows] @ ((y[rows] == outcome) * 1.0 - (y[rows] == default))
        left[rows] = False
    return gains, left


def mass_of(space: Space, outcome: int, weights: Floats) -> Floats:
    return np.where(space.problem.y == outcome, weights, -weights)
