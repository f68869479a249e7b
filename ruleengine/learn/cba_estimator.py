"""CBA as a scikit-learn estimator."""

from ruleengine.learn.base import RuleClassifier
from ruleengine.learn.cba import CbaLearner
from ruleengine.learn.docstrings import documenting_options


@documenting_options
class Cba(RuleClassifier, CbaLearner):
    """Liu, Hsu and Ma's classifier: a first-match list of association rules, the most confident first.

    Example:
        >>> from ruleengine.learn import Cba
        >>> model = Cba().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """
