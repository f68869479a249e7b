"""The options of the covering learners."""

from __future__ import annotations

import numpy as np

from ruleengine.language import ast
from ruleengine.learn.covering.irep import IrepParts, Settings, rarest_first
from ruleengine.learn.covering.loop import Limits
from ruleengine.learn.covering.prism import prism
from ruleengine.learn.covering.ripper import RipperParts
from ruleengine.learn.learner import LimitedLearner, option, with_options
from ruleengine.learn.problem import Problem


class PrismLearner(LimitedLearner):
    def _induce(self, problem: Problem) -> list[ast.Rule]:
        return prism(problem, Limits.of(self))


@with_options
class IrepLearner(LimitedLearner):
    min_coverage: float = option(2, "the fewest growing rows that a rule must get right", low=0)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        settings = Settings(Limits.of(self), self.min_coverage, np.random.default_rng(self._seed()))
        return rarest_first(problem, IrepParts, settings)


@with_options
class RipperLearner(IrepLearner):
    optimizations: int = option(2, "how often each rule is revised", low=0)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        random = np.random.default_rng(self._seed())
        return rarest_first(
            problem, RipperParts, Settings(Limits.of(self), self.min_coverage, random, self.optimizations)
        )
