"""The baselines, the covering learners and AutoRules as scikit-learn estimators."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.auto.learner import AutoLearner
from ruleengine.learn.base import RuleClassifier, RuleRegressor
from ruleengine.learn.baselines import OneRLearner, ZeroRLearner
from ruleengine.learn.covering.learners import IrepLearner, PrismLearner, RipperLearner
from ruleengine.learn.scorecard import ScorecardLearner


class _Baseline:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags


class ZeroR(_Baseline, RuleClassifier, ZeroRLearner):
    """One default rule, for the commonest class."""


class ZeroRRegressor(_Baseline, RuleRegressor, ZeroRLearner):
    """One default rule, for the mean."""


class OneR(_Baseline, RuleClassifier, OneRLearner):
    """A rule for each value or interval of the one attribute that gets most rows right."""


class OneRRegressor(_Baseline, RuleRegressor, OneRLearner):
    """The mean for each value or interval of the one attribute that leaves the least squared error."""


class AutoRules(RuleClassifier, AutoLearner):
    """A few weighted rules that vote. Each must pay for its tests, so there is nothing to tune."""


class AutoRulesRegressor(RuleRegressor, AutoLearner):
    """A linear formula and a few rules that add to it, held to the range of the training targets."""


class Scorecard(RuleClassifier, ScorecardLearner):
    """Whole points for the bands of single attributes, for two classes. More points mean less risk."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def points(self, X: Any) -> NDArray[np.float64]:
        """Each row's points; gaps take what like training rows held."""
        return replace(self._predictor(), target=self._points_name()).numbers(self._read_new(X))

    def reasons(self, X: Any) -> list[list[str] | None]:
        """For each row, the attributes on which it lost points, the costliest first; None if it is undecided."""
        engine, rows = self._predictor().engine, self._read_new(X)
        run, points = engine.inspect_table(rows, held=False), self._points_name()
        lists = [each.name for each in engine.plan.concluded if each.is_list]
        found = run.values(lists[0]).to_list() if lists else [None] * rows.height
        return [None if lacks else own or [] for own, lacks in zip(found, run.undecided(points), strict=True)]

    def _points_name(self) -> str:
        steps = self._predictor().engine.plan.steps
        if not (names := [step.attributes[0].name for step in steps if step.strategy is ast.Strategy.SUM]):
            raise RuleError(msg("the training rows had one class, so there are no points"))
        return names[0]


class Prism(RuleClassifier, PrismLearner):
    """Cendrowska's PRISM: pure rules until every row is matched. It fits noise too."""


class Irep(RuleClassifier, IrepLearner):
    """A short first-match list, each rule pruned on rows that it did not grow on."""


class Ripper(RuleClassifier, RipperLearner):
    """Cohen's RIPPER: a short first-match list, from the rarest class to the commonest."""
