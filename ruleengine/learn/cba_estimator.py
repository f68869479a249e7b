"""CBA as a scikit-learn estimator."""

from ruleengine.learn.base import RuleClassifier
from ruleengine.learn.cba import CbaLearner


class Cba(RuleClassifier, CbaLearner):
    """Liu, Hsu and Ma's classifier: a first-match list of association rules, the most confident first."""
