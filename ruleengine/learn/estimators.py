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
from ruleengine.learn.docstrings import documenting_options
from ruleengine.learn.scorecard import ScorecardLearner


class _Baseline:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags


@documenting_options
class ZeroR(_Baseline, RuleClassifier, ZeroRLearner):
    """One default rule, for the commonest class.

    Example:
        >>> from ruleengine.learn import ZeroR
        >>> model = ZeroR().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['fine'], 1)
    """


@documenting_options
class ZeroRRegressor(_Baseline, RuleRegressor, ZeroRLearner):
    """One default rule, for the mean.

    Example:
        >>> from ruleengine.learn import ZeroRRegressor
        >>> ZeroRRegressor().fit([[1], [2]], [10, 20]).predict([[3]]).tolist()
        [15.0]
    """


@documenting_options
class OneR(_Baseline, RuleClassifier, OneRLearner):
    """A rule for each value or interval of the one attribute that gets most rows right.

    Example:
        >>> from ruleengine.learn import OneR
        >>> model = OneR().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 3)
    """


@documenting_options
class OneRRegressor(_Baseline, RuleRegressor, OneRLearner):
    """The mean for each value or interval of the one attribute that leaves the least squared error.

    Example:
        >>> from ruleengine.learn import OneRRegressor
        >>> model = OneRRegressor().fit([[1], [2]] * 10, [10, 20] * 10)
        >>> model.predict([[2]]).round().tolist()
        [20.0]
    """


@documenting_options
class AutoRules(RuleClassifier, AutoLearner):
    """A few weighted rules that vote. A rule is kept only if its gain justifies its tests, so there is nothing to tune.

    Example:
        >>> from ruleengine.learn import AutoRules
        >>> model = AutoRules().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """


@documenting_options
class AutoRulesRegressor(RuleRegressor, AutoLearner):
    """A linear formula and a few rules that add to it, held to the range of the training targets.

    Example:
        >>> from ruleengine.learn import AutoRulesRegressor
        >>> model = AutoRulesRegressor().fit([[1], [2]] * 10, [10, 20] * 10)
        >>> model.predict([[2]]).round().tolist()
        [20.0]
    """


@documenting_options
class Scorecard(RuleClassifier, ScorecardLearner):
    """Whole points for the bands of single attributes, for two classes. More points mean less risk.

    Example:
        >>> from ruleengine.learn import Scorecard
        >>> ages = [[20], [30], [60], [70]] * 10
        >>> card = Scorecard().fit(ages, ["late", "fine", "fine", "fine"] * 10)
        >>> card.predict([[20], [60]]).tolist()
        ['late', 'fine']
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def points(self, X: Any) -> NDArray[np.float64]:
        """Each row's points. Missing cells are filled from similar training rows.

        Args:
            X: The rows, in any form that `fit` takes.

        Example:
            >>> from ruleengine.learn import Scorecard
            >>> model = Scorecard().fit({"age": [20, 30, 60, 70] * 10}, ["late", "fine", "fine", "fine"] * 10)
            >>> young, old = model.points({"age": [20, 60]})
            >>> bool(young < old)
            True
        """
        return replace(self._predictor(), target=self._points_name()).numbers(self._read_new(X))

    def reasons(self, X: Any) -> list[list[str] | None]:
        """For each row, the attributes on which it lost points, the costliest first; None if it is undecided.

        Args:
            X: The rows, in any form that `fit` takes.

        Example:
            >>> from ruleengine.learn import Scorecard
            >>> model = Scorecard().fit({"age": [20, 30, 60, 70] * 10}, ["late", "fine", "fine", "fine"] * 10)
            >>> model.reasons({"age": [20, 60]})
            [['age'], []]
        """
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


@documenting_options
class Prism(RuleClassifier, PrismLearner):
    """Cendrowska's PRISM: pure rules until every row is matched. It fits noise too.

    Example:
        >>> from ruleengine.learn import Prism
        >>> model = Prism().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 3)
    """


@documenting_options
class Irep(RuleClassifier, IrepLearner):
    """A short first-match list, each rule pruned on rows that it did not grow on.

    Example:
        >>> from ruleengine.learn import Irep
        >>> model = Irep().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """


@documenting_options
class Ripper(RuleClassifier, RipperLearner):
    """Cohen's RIPPER: a short first-match list, from the rarest class to the commonest.

    Example:
        >>> from ruleengine.learn import Ripper
        >>> model = Ripper().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """
