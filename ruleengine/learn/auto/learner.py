"""AutoRules: from a problem to votes, and from votes to a ruleset."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ruleengine import progress
from ruleengine.language import ast
from ruleengine.learn.auto.strictness import elect
from ruleengine.learn.auto.votes import Vote
from ruleengine.learn.covering.loop import Limits
from ruleengine.learn.covering.space import Space
from ruleengine.learn.learner import LimitedLearner
from ruleengine.learn.problem import Problem

# A larger table is searched on a sample: more rows would hardly change a readable set of rules.
MOST_SEARCHED_ROWS = 100_000
MOST_ROWS_TIMES_CLASSES = 50_000_000
# The beam needs only rough cuts, since swapping tests places them exactly.
MOST_BINS = 64


class AutoLearner(LimitedLearner):
    regresses = True

    def _induce(self, problem: Problem) -> ast.RuleSet | list[ast.Rule]:
        if problem.numeric:
            from ruleengine.learn.regression.learner import regression_rules

            return regression_rules(problem, self.max_rules, self.max_conditions, {}, self._seed())
        effort = 300 * math.sqrt(len(problem.classes))
        seed = self._seed()
        space = Space(_sample(problem, seed), effort, problem.conditions, MOST_BINS)
        with progress.task("Learning rules") as advance:
            votes = elect(space, Limits.of(self), seed, advance)
        return _ruleset(space, [vote for vote in votes if vote.weight >= 0.01])


def _sample(problem: Problem, seed: int) -> Problem:
    """Rows drawn so that rare classes keep theirs, and weighted to stand for the whole table."""
    most = min(MOST_SEARCHED_ROWS, MOST_ROWS_TIMES_CLASSES // len(problem.classes))
    if problem.table.rows <= most:
        return problem
    totals = problem.class_weights()
    shares = problem.weights * (1 / totals.sum() + 1 / (len(totals) * totals[problem.y])) / 2
    chances = np.minimum(1, most * shares)
    drawn = np.random.default_rng(seed).random(len(chances)) < chances
    return replace(problem, weights=problem.weights / chances).take(drawn)


def _ruleset(space: Space, votes: list[Vote]) -> ast.RuleSet:
    """Each class's rules together, heaviest first; then the votes that always hold, or else a default."""
    problem = space.problem
    alike: dict[object, Vote] = {}
    for vote in votes:
        twin = alike.setdefault(
            (vote.outcome, space.rule(tuple(sorted(vote.body)), 0)), replace(vote, weight=0.0)
        )
        twin.weight += vote.weight
    ordered = sorted(alike.values(), key=lambda vote: (not vote.body, vote.outcome, -vote.weight))
    if not any(vote.body for vote in ordered):
        return ast.RuleSet((problem.rule((), int(problem.class_weights().argmax())),))
    rules = [replace(vote.rule(space), figures=(("weight", round(vote.weight, 2)),)) for vote in ordered]
    if ordered[-1].body:
        unheard = np.ones(problem.table.rows, bool)
        for vote in ordered:
            unheard[vote.rows] = False
        left = problem.take(unheard) if unheard.any() else problem
        rules.append(problem.rule((), int(left.class_weights().argmax())))
    return ast.RuleSet(tuple(rules), (ast.StrategyDeclaration(ast.Strategy.VOTE),))
