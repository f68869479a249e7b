"""RISE as a scikit-learn estimator."""

from __future__ import annotations

from ruleengine.learn.base import RuleClassifier
from ruleengine.learn.docstrings import documenting_options
from ruleengine.learn.rise.learner import RiseLearner


@documenting_options
class Rise(RuleClassifier, RiseLearner):
    """Domingos's RISE: each row grows into a rule, and the nearest rule decides, matched or not.

    By default it is stricter about noise than the published algorithm, which `strict=False` gives.
    `accuracies_` holds the leave-one-out accuracy at the start and after each pass.

    Example:
        >>> from ruleengine.learn import Rise
        >>> model = Rise().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """
