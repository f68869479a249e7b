"""A short ruleset that mimics any fitted model."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ruleengine.data.encode import build_table
from ruleengine.data.folds import target_folds
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.base import RuleEstimator
from ruleengine.learn.estimators import AutoRules, AutoRulesRegressor
from ruleengine.learn.review import LeakageWarning
from ruleengine.learn.targets import target_name

FEWEST_ROWS = 20
# One row in so many is held out.
_PARTS = 4


@dataclass(frozen=True, repr=False)
class Distilled:
    """Rules, and how they agree with the model on `rows` that they were not learned from.

    `agreement` is the share of equal answers or, for numbers, the R² on the model's. `baseline` is what its
    commonest answer, or its mean, would reach. `by_class` is the agreement on the rows that it gives each class.
    """

    estimator: RuleEstimator
    agreement: float
    baseline: float
    by_class: dict[Any, float]
    rows: int

    @property
    def rules(self) -> ast.RuleSet:
        return self.estimator.rules_

    def __repr__(self) -> str:
        size = f"{len(self.rules)} rule{'s' * (len(self.rules) != 1)}"
        if not self.by_class:
            return f"{size}; R² {self.agreement:.3f} on the model's answers for {self.rows:,} held-out rows"
        classes = ", ".join(f"{label} {share:.1%}" for label, share in self.by_class.items())
        return (
            f"{size}; {self.agreement:.1%} agreement with the model on {self.rows:,} held-out rows "
            f"(baseline {self.baseline:.1%}; by class: {classes})"
        )


@fork_safe
def _distilled(student: RuleEstimator, X: Any, answers: Any, target: str | None) -> Distilled:
    table = build_table(X)
    if table.rows < FEWEST_ROWS:
        raise RuleError(
            msg(
                "distil needs at least {fewest_rows} rows, and X has {rows}",
                fewest_rows=FEWEST_ROWS,
                rows=table.rows,
            )
        )
    held_out = target_folds(answers, not student.classifies, _PARTS, student._seed()) == _PARTS - 1
    named = _Named(answers[~held_out], target or target_name(None, table.names))
    # A model may well answer from one input.
    with warnings.catch_warnings(action="ignore", category=LeakageWarning):
        student.fit(table.take(~held_out), named)
    theirs, ours = answers[held_out], student.predict(table.take(held_out))
    if not student.classifies:
        errors, spread = float(np.mean((ours - theirs) ** 2)), float(theirs.var())
        return Distilled(student, 1 - errors / spread if spread else math.nan, 0.0, {}, len(theirs))
    labels, counts = np.unique(theirs, return_counts=True)
    by_class = {label: float(np.mean(ours[theirs == label] == label)) for label in labels.tolist()}
    return Distilled(
        student, float(np.mean(ours == theirs)), float(counts.max() / len(theirs)), by_class, len(theirs)
    )


def distil(
    model: Any,
    X: Any,
    target: str | None = None,
    *,
    numeric: bool | None = None,
    max_rules: int | None = 20,
    **options: Any,
) -> Distilled:
    """Learns AutoRules from what a model predicts for three quarters of the rows, and scores them on the rest.

    Args:
        model: A fitted model with `predict`, or a function of a table.
        X: The rows. They go to the model as they are, so the rules test the columns from before any pipeline.
        target: The name of the attribute that the rules conclude.
        numeric: Whether the answers are a quantity; by default, those of a regressor are.
        max_rules: The most rules to learn.
        **options: Other options of `AutoRules`.

    Example:
        >>> import polars as pl
        >>> from ruleengine.learn import distil
        >>> ages = pl.DataFrame({"age": [20, 30, 70, 80] * 10})
        >>> distil(lambda rows: rows["age"] > 65, ages, "retired").agreement
        1.0
    """
    predict = getattr(model, "predict", model)
    if not callable(predict) or isinstance(model, type):
        raise RuleError(
            msg("distil needs a fitted model or a function, not a {name}", name=type(model).__name__)
        )
    answers = np.asarray(predict(X))
    if answers.ndim != 1 and answers.shape[1:] != (1,):
        raise RuleError(
            msg(
                "the model must give one answer for each row, and gives an array of shape {shape}",
                shape=answers.shape,
            )
        )
    if numeric is None:
        numeric = not hasattr(model, "classes_") and answers.dtype.kind == "f"
    student = (AutoRulesRegressor if numeric else AutoRules)(max_rules=max_rules, **options)
    return _distilled(student, X, answers.ravel(), target)


class _Named:
    """Labels that carry the name of the target, and keep their type."""

    def __init__(self, labels: Any, name: str) -> None:
        self._labels, self.name = labels, name

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._labels, dtype)
