"""The tree learners as scikit-learn estimators."""

from __future__ import annotations

from ruleengine.learn.base import RuleClassifier, RuleRegressor
from ruleengine.learn.docstrings import documenting_options
from ruleengine.learn.trees.learners import C45Learner, C45RulesLearner, Id3Learner, M5Learner, PartLearner


@documenting_options
class Id3(RuleClassifier, Id3Learner):
    """Quinlan's ID3: an unpruned tree that splits by information gain, with a rule for each leaf.

    Example:
        >>> from ruleengine.learn import Id3
        >>> model = Id3().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """


@documenting_options
class C45(RuleClassifier, C45Learner):
    """Quinlan's C4.5, as Weka's J48: a pruned tree, with a rule for each leaf.

    Example:
        >>> from ruleengine.learn import C45
        >>> model = C45().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """


@documenting_options
class C45Rules(RuleClassifier, C45RulesLearner):
    """The paths of a C4.5 tree, simplified into a short list of rules with a default.

    Example:
        >>> from ruleengine.learn import C45Rules
        >>> model = C45Rules().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 3)
    """


@documenting_options
class Part(RuleClassifier, PartLearner):
    """Frank and Witten's PART: a list of rules, each the best leaf of a partial C4.5 tree.

    Example:
        >>> from ruleengine.learn import Part
        >>> model = Part().fit({"home": ["own", "own", "rent"] * 6}, ["fine", "fine", "late"] * 6)
        >>> model.predict({"home": ["rent"]}).tolist(), len(model.rules_)
        (['late'], 2)
    """


@documenting_options
class M5(RuleRegressor, M5Learner):
    """A regression tree in the manner of M5, whose leaves are numbers or short linear formulas.

    Example:
        >>> from ruleengine.learn import M5
        >>> model = M5().fit([[1], [2]] * 10, [10, 20] * 10)
        >>> model.predict([[2]]).round().tolist()
        [20.0]
    """
