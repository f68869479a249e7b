"""The baselines, the covering learners and AutoRules as scikit-learn estimators."""

from __future__ import annotations

from typing import Any

from ruleengine.learn.auto.learner import AutoLearner
from ruleengine.learn.base import RuleClassifier, RuleRegressor
from ruleengine.learn.baselines import OneRLearner, ZeroRLearner
from ruleengine.learn.covering.learners import IrepLearner, PrismLearner, RipperLearner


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


class Prism(RuleClassifier, PrismLearner):
    """Cendrowska's PRISM: pure rules until every row is matched. It fits noise too."""


class Irep(RuleClassifier, IrepLearner):
    """A short first-match list, each rule pruned on rows that it did not grow on."""


class Ripper(RuleClassifier, RipperLearner):
    """Cohen's RIPPER: a short first-match list, from the rarest class to the commonest."""
