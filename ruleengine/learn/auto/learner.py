"""AutoRules: from a problem to votes, and from votes to a ruleset."""

from __future__ import annotations

import math

import numpy as np

from ruleengine.language import ast
from ruleengine.learn.auto.model import Model
from ruleengine.learn.learner import LimitedLearner, MonotoneLearner, with_options
from ruleengine.learn.problem import Problem


@with_options
class AutoLearner(LimitedLearner, MonotoneLearner):
    regresses = True
    calibrated = True

    def _induce(self, problem: Problem) -> ast.RuleSet | list[ast.Rule]:
        monotone = self._directions(problem)
        if problem.numeric:
            from ruleengine.learn.regression.learner import regression_rules

            return regression_rules(problem, self.max_rules, self.max_conditions, monotone, self._seed())
        commonest = [problem.rule((), int(problem.class_weights().argmax()))]
        if np.count_nonzero(problem.class_weights()) < 2:
            return commonest
        model = Model(problem, self.max_conditions, monotone, self._seed())
        votes = model.learn(self.max_rules or math.inf)
        if not any(vote.body for vote in votes):
            return commonest
        # Each class's rules stand together, the heaviest first, and those that always hold come last.
        votes.sort(key=lambda vote: (not vote.body, vote.label, vote.weight < 0, -abs(vote.weight)))
        rules = list(map(model.rule, votes))
        if votes[-1].body:
            unmatched = ~np.any([model.grid.matching(vote.body) for vote in votes], axis=0)
            rules.append(problem.rule((), model.commonest_class(unmatched)))
        return ast.RuleSet(tuple(rules), (ast.StrategyDeclaration(ast.Strategy.VOTE),))
