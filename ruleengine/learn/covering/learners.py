"""The options of the covering learners."""

from __future__ import annotations

import math

import numpy as np

from ruleengine.language import ast
from ruleengine.learn.covering.irep import IrepParts, Settings, rarest_first
from ruleengine.learn.covering.loop import Limits
from ruleengine.learn.covering.prism import prism
from ruleengine.learn.covering.ripper import RipperParts
from ruleengine.learn.learner import Learner, option, with_options
from ruleengine.learn.problem import Problem


@with_options
class LimitedLearner(Learner):
    max_rules: int | None = option(None, "the most rules, the default among them", low=1)
    max_conditions: int | None = option(None, "the most tests in a rule", low=1)

    def _limits(self) -> Limits:
        return Limits((self.max_rules or math.inf) - 1, self.max_conditions or math.inf)


class PrismLearner(LimitedLearner):
    def _induce(self, problem: Problem) -> list[ast.Rule]:
        return prism(problem, self._limits())


@with_options
class IrepLearner(LimitedLearner):
    min_coverage: float = option(2, "the fewest growing rows that a rule must get right", low=0)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        settings = Settings(self._limits(), self.min_coverage, np.random.default_rng(self._seed()))
        return rarest_first(problem, IrepParts, settings)


@with_options
class RipperLearner(IrepLearner):
    optimizations: int = option(2, "how often each rule is revised", low=0)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        random = np.random.default_rng(self._seed())
        return rarest_first(
            problem, RipperParts, Settings(self._limits(), self.min_coverage, random, self.optimizations)
        )
