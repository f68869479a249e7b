"""Scores for rulesets, and cross-validation for learners."""

from ruleengine.evaluate.class_scores import ClassScores
from ruleengine.evaluate.rulesets import evaluate
from ruleengine.evaluate.scores import NumberScores, RuleScores
from ruleengine.evaluate.validation import Comparison, Validation, compare, cross_validate

__all__ = [
    "ClassScores",
    "Comparison",
    "NumberScores",
    "RuleScores",
    "Validation",
    "compare",
    "cross_validate",
    "evaluate",
]
