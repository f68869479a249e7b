"""PRISM: for each class, the purest rules that together match all its rows."""

from __future__ import annotations

import math

import numpy as np

from ruleengine import progress
from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.covering import kernels
from ruleengine.learn.covering.kernels import Rows
from ruleengine.learn.covering.loop import Limits, cover, decision_list, grow, mass_of
from ruleengine.learn.covering.space import Body, Candidate, Space
from ruleengine.learn.problem import Problem


class _PrismParts:
    heuristic = kernels.PRECISION
    # So a clash cannot make a later rule look purer than it is.
    keeps_negatives = True

    def __init__(self, space: Space, outcome: int, limits: Limits) -> None:
        self.space, self.outcome, self.limits = space, outcome, limits
        self.mass = mass_of(space, outcome, space.problem.weights)
        self.offers = space.offers(
            kernels.VALUES | kernels.MISSING, kernels.CUTS | kernels.MISSING | kernels.KNOWN
        )
        # The rules worth keeping, each after its confidence and coverage.
        self.kept: list[tuple[float, float, Body, int]] = []

    def admits(self, candidate: Candidate) -> bool:
        return True

    def propose(self, rows: Rows) -> Body:
        return grow(self, rows)

    def accepts(self, body: Body, matched: Rows) -> bool:
        problem = self.space.problem
        rows = self.space.matching(body, self.space.everything)
        weights = np.bincount(problem.y[rows], problem.weights[rows])
        right = float(weights[self.outcome])
        keep = bool(body) and weights.argmax() == self.outcome
        if keep:
            self.kept.append((right / weights.sum(), right, body, self.outcome))
        if steps.wanted():
            verdict = "  rule: " if keep else "  no rule, as the default or another class does better: "
            counts = f" ({steps.fraction(right, weights.sum())})"
            steps.tell(("",), (verdict, self.space.rule(body, self.outcome), counts))
        return True


def prism(problem: Problem, limits: Limits) -> list[ast.Rule]:
    space = Space(problem, effort=problem.table.rows / 2)
    found: list[tuple[float, float, Body, int]] = []
    with progress.task("Learning rules", len(problem.classes)) as advance:
        for outcome in range(len(problem.classes)):
            steps.tell(("",), ("Rules for ", problem.conclusion(outcome)))
            parts = _PrismParts(space, outcome, limits)
            cover(parts, space.everything, math.inf, advance)
            found += parts.kept
    found.sort(key=lambda entry: (-entry[0], -entry[1]))
    majority = int(problem.class_weights().argmax())
    return decision_list(space, [entry[2:] for entry in found], majority, limits)
