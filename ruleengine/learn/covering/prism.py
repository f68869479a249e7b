"""PRISM: for each class, the purest rules that together match all its rows."""

from __future__ import annotations

import math

import numpy as np

from ruleengine import progress
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.learn import steps
from ruleengine.learn.covering import kernels
from ruleengine.learn.covering.kernels import Rows
from ruleengine.learn.covering.loop import Limits, cover, decision_list, grow, mass_of
from ruleengine.learn.covering.space import Body, Space
from ruleengine.learn.problem import Problem


class _PrismParts:
    heuristic = kernels.PRECISION
    least = (0.0, 0.0)

    def __init__(self, space: Space, outcome: int, limits: Limits) -> None:
        self.space, self.outcome, self.limits = space, outcome, limits
        self.mass = mass_of(space, outcome, space.problem.weights)
        self.offers = space.offers(
            kernels.VALUES | kernels.MISSING, kernels.CUTS | kernels.MISSING | kernels.KNOWN
        )
        # The rules worth keeping, each after its confidence and coverage.
        self.kept: list[tuple[float, float, Body, int]] = []
        self._positives = space.everything[self.mass > 0]
        self._negative_counts = space.count(space.everything, self.mass)[1].copy()

    def propose(self, rows: Rows) -> tuple[Body, Rows]:
        self.space.count(self._positives, self.mass)[1] = self._negative_counts
        body, matched = grow(self, rows, counted=True)
        if any(test.kind in (kernels.AT_MOST, kernels.ABOVE) for test in body):
            # Growth pays no heed to rows without mass, which may lie on either side of a cut.
            matched = self.space.matching(body, rows)
        return body, matched

    def set_aside(self, rows: Rows, matched: Rows) -> Rows:
        """Matched positives get a mass of 0. Matched negatives stay in play, or a later rule could seem pure and not be."""
        self.mass.put(matched, np.minimum(self.mass.take(matched), 0))
        self._positives = self._positives.compress(self.mass.take(self._positives) > 0)
        return rows

    def accepts(self, body: Body, matched: Rows) -> bool:
        problem = self.space.problem
        weights = np.bincount(problem.y.take(matched), problem.weights.take(matched)).tolist()
        right = weights[self.outcome]
        keep = bool(body) and weights.index(max(weights)) == self.outcome
        if keep:
            self.kept.append((right / sum(weights), right, body, self.outcome))
        if steps.wanted():
            verdict = "  rule: " if keep else "  no rule, as the default or another class does better: "
            counts = f" ({steps.fraction(right, sum(weights))})"
            steps.tell(("",), (verdict, self.space.rule(body, self.outcome), counts))
        return True


def prism(problem: Problem, limits: Limits) -> list[ast.Rule]:
    space = Space(problem, effort=problem.table.rows / 2)
    found: list[tuple[float, float, Body, int]] = []
    with progress.task(msg("Learning rules"), len(problem.classes)) as advance:
        for outcome in range(len(problem.classes)):
            steps.tell(("",), ("Rules for ", problem.conclusion(outcome)))
            parts = _PrismParts(space, outcome, limits)
            cover(parts, space.everything, math.inf, advance)
            found += parts.kept
    found.sort(key=lambda entry: (-entry[0], -entry[1]))
    majority = int(problem.class_weights().argmax())
    return decision_list(space, [entry[2:] for entry in found], majority, limits)
