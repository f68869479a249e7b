"""Stratified cross-validation of learners, all on the same folds."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from statistics import fmean, median, stdev
from typing import Any

import numpy as np
import polars as pl

from ruleengine import progress
from ruleengine.data.cells import plain_value
from ruleengine.data.encode import build_table, encode_column
from ruleengine.data.folds import splits, target_folds
from ruleengine.data.names import free_name
from ruleengine.data.table import Table
from ruleengine.evaluate.class_scores import ClassScores, Probabilities, check_class_count, score_classes
from ruleengine.evaluate.labels import given_labels
from ruleengine.evaluate.report import records_text
from ruleengine.evaluate.scores import Codes, Floats, NumberScores, score_numbers
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import plain_number
from ruleengine.learn import steps
from ruleengine.learn.learner import Learner
from ruleengine.learn.prediction import Predictor
from ruleengine.learn.problem import Problem, pose_table
from ruleengine.learn.registry import make_learner
from ruleengine.learn.review import LeakageWarning, column_notes

_USUAL_FOR_CLASSES = ("zeror", "oner", "ripper", "c45", "part", "auto")
_USUAL_FOR_NUMBERS = ("zeror", "oner", "m5", "auto")
_NEIGHBOURS = "knn"


@dataclass(frozen=True, repr=False)
class Validation:
    """A learner's result in cross-validation.

    Attributes:
        learner: Its name.
        scores: The scores on all held-out rows together.
        folds: Each fold's accuracy, or mean absolute error.
        rules: The mean number of rules; None for a model without rules.
        conditions: The mean number of tests in those rules.
        seconds: The median time to learn.

    Example:
        >>> import polars as pl
        >>> from ruleengine.evaluate import cross_validate
        >>> len(cross_validate("zeror", pl.read_csv("rulesets/jugar.csv"), folds=2).folds)
        2
    """

    learner: str
    scores: ClassScores | NumberScores
    folds: tuple[float, ...]
    rules: float | None
    conditions: float | None
    seconds: float

    def record(self) -> dict[str, Any]:
        """The scores, size and time as one flat dictionary.

        Example:
            >>> import polars as pl
            >>> from ruleengine.evaluate import cross_validate
            >>> cross_validate("zeror", pl.read_csv("rulesets/jugar.csv"), folds=2).record()["rules"]
            1.0
        """
        (headline, value), *others = self.scores.summary().items()
        figures = {headline: value, f"{headline}_sd": stdev(self.folds), **dict(others)}
        cost = {"rules": self.rules, "conditions": self.conditions, "seconds": self.seconds}
        return {"learner": self.learner, **figures, **cost}

    def __repr__(self) -> str:
        return repr(Comparison((self,)))


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` gives. `comparison["c45"]` is one learner's `Validation`.

    Attributes:
        validations: One for each learner, in the order asked for.

    Example:
        >>> import polars as pl
        >>> from ruleengine.evaluate import compare
        >>> comparison = compare(["zeror"], pl.read_csv("rulesets/jugar.csv"), folds=2)
        >>> comparison["zeror"].rules
        1.0
    """

    validations: tuple[Validation, ...]

    def __iter__(self) -> Iterator[Validation]:
        return iter(self.validations)

    def __getitem__(self, learner: str) -> Validation:
        return {validation.learner: validation for validation in self}[learner]

    def to_dicts(self) -> list[dict[str, Any]]:
        """A flat record for each learner, with None for NaN.

        Example:
            >>> import polars as pl
            >>> from ruleengine.evaluate import compare
            >>> compare(["zeror"], pl.read_csv("rulesets/jugar.csv"), folds=2).to_dicts()[0]["learner"]
            'zeror'
        """
        return [{name: plain_value(cell) for name, cell in entry.record().items()} for entry in self]

    def __repr__(self) -> str:
        first = self.validations[0]
        heading = first.scores.heading(f", {len(first.folds)}-fold cross-validation")
        return f"{heading}\n\n{records_text([validation.record() for validation in self])}".rstrip("\n")


@fork_safe
def cross_validate(
    learner: Any,
    data: Any,
    target: Any = None,
    *,
    folds: int = 10,
    seed: int = 1,
    numeric: bool | None = None,
) -> Validation:
    """Cross-validates one learner.

    Args:
        learner: The name of an algorithm, or a scikit-learn estimator.
        data: A data frame.
        target: The name of the column of labels, by default the last, or the labels themselves.
        folds: The number of folds.
        seed: The seed that deals rows into folds.
        numeric: Whether the target is a quantity. By default that follows from the learner, else from its values.

    Example:
        >>> import polars as pl
        >>> from ruleengine.evaluate import cross_validate
        >>> cross_validate("oner", pl.read_csv("rulesets/jugar.csv"), folds=2).scores.rows
        14
    """
    return compare([learner], data, target, folds=folds, seed=seed, numeric=numeric).validations[0]


@fork_safe
def compare(
    learners: Iterable[Any] | Mapping[str, Any] | None,
    data: Any,
    target: Any = None,
    *,
    folds: int = 10,
    seed: int = 1,
    numeric: bool | None = None,
) -> Comparison:
    """Cross-validates several learners on the same folds.

    Args:
        learners: Names of algorithms or scikit-learn estimators, or a dictionary of them. None picks the usual ones.
        data: A data frame.
        target: The name of the column of labels, by default the last, or the labels themselves.
        folds: The number of folds.
        seed: The seed that deals rows into folds.
        numeric: Whether the target is a quantity. By default that follows from the learners, else from its values.

    Example:
        >>> import polars as pl
        >>> from ruleengine.evaluate import compare
        >>> comparison = compare(["zeror", "oner"], pl.read_csv("rulesets/jugar.csv"), folds=2)
        >>> [each.learner for each in comparison.validations]
        ['zeror', 'oner']
    """
    if not (isinstance(folds, Integral) and isinstance(seed, Integral)):
        raise RuleError(msg("folds and seed must be whole numbers"))
    table = build_table(data)
    if not (target is None or isinstance(target, str)):
        name = str(getattr(target, "name", None) or free_name("clase", table.names))
        column, _ = encode_column(given_labels(target, table.rows, name).alias(name))
        table, target = replace(table, columns=(*table.columns, column)), None
    named = _named(learners)
    problem = _posed(table, target, named, numeric)
    named = named or _named(_USUAL_FOR_NUMBERS if problem.numeric else _USUAL_FOR_CLASSES)
    check_class_count(problem.target, len(problem.classes))
    assignment = target_folds(problem.y, problem.numeric, folds, seed)
    frame = problem.table.to_polars()
    notes = (*table.notes, *column_notes(problem))
    validations = []
    with progress.task(msg("Cross-validating"), len(named) * folds) as advance, steps.hushed():
        for name, learner in named.items():
            with progress.shown_by(None):
                found = _validate(name, learner, problem, frame, assignment, advance)
            validations.append(
                replace(
                    found,
                    scores=replace(found.scores, unlabelled=table.rows - len(problem.y), notes=notes),
                )
            )
    return Comparison(tuple(validations))


def _named(learners: Iterable[Any] | Mapping[str, Any] | None) -> dict[str, Any]:
    if learners is None:
        return {}
    if isinstance(learners, str):
        learners = [name.strip() for name in learners.split(",") if name.strip()]
    elif hasattr(learners, "fit"):
        learners = [learners]
    named = dict(learners) if isinstance(learners, Mapping) else {}
    for learner in () if isinstance(learners, Mapping) else learners:
        named[free_name(learner if isinstance(learner, str) else type(learner).__name__, named)] = learner
    if not named:
        raise RuleError(msg("there is no learner to compare"), hint=msg("name some, such as ripper,part"))
    return {name: _made(learner) for name, learner in named.items()}


def _made(learner: Any) -> Any:
    if isinstance(learner, str):
        return _NEIGHBOURS if learner.lower().replace("-", "") == _NEIGHBOURS else make_learner(learner)
    if isinstance(learner, type) or not (isinstance(learner, Learner) or hasattr(learner, "fit")):
        hint = msg("give an algorithm's name, or an estimator such as Ripper(); evaluate scores a ruleset")
        raise RuleError(msg("a {name} is not a learner", name=type(learner).__name__), hint=hint)
    return learner


def _abilities(learner: Any) -> tuple[bool, bool]:
    """Whether it tells classes, and whether it estimates numbers."""
    if isinstance(learner, str):
        return True, True
    if isinstance(learner, Learner):
        return learner.classifies, learner.regresses
    from sklearn.base import is_regressor

    return not is_regressor(learner), is_regressor(learner)


def _posed(table: Table, target: str | None, learners: dict[str, Any], numeric: bool | None) -> Problem:
    abilities = {name: _abilities(learner) for name, learner in learners.items()}
    if numeric is None and not all(classifies for classifies, _ in abilities.values()):
        numeric = True
    problem = pose_table(table, target, numeric)
    for name, (classifies, regresses) in abilities.items():
        if problem.numeric and not regresses:
            raise RuleError(
                msg(
                    "{name} tells classes, and {target} is taken for a quantity",
                    name=name,
                    target=problem.target,
                ),
                hint=msg(
                    "use m5, auto, oner, zeror or knn; if its numbers name classes, give {task_setting}",
                    task_setting=setting("--task classes", "numeric=False"),
                ),
            )
        if not (problem.numeric or classifies):
            raise RuleError(
                msg(
                    "{name} estimates numbers, and {target} is taken for classes",
                    name=name,
                    target=problem.target,
                )
            )
    return problem


def _validate(
    name: str,
    learner: Any,
    problem: Problem,
    frame: pl.DataFrame,
    assignment: Codes,
    advance: progress.Advance,
) -> Validation:
    predicted = np.empty(len(problem.y), float if problem.numeric else np.intp)
    probabilities = np.zeros((len(problem.y), len(problem.classes)))
    by_fold, seconds, sizes = [], [], []
    for training, held_out in splits(assignment):
        if isinstance(learner, Learner):
            part, start = problem.take(training), time.perf_counter()
            rules = learner.learn(part)
            seconds.append(time.perf_counter() - start)
            sizes.append((len(rules), sum(tests_in(rule.condition) for rule in rules.rules)))
            predicted[held_out], probabilities[held_out] = _run_rules(
                Predictor.of(rules, part), frame[held_out]
            )
        else:
            model, start = _fresh(learner, problem), time.perf_counter()
            labels = problem.y if problem.numeric else np.array(_labels(problem))[problem.y]
            # The notes already name such a column.
            with warnings.catch_warnings(action="ignore", category=LeakageWarning):
                model.fit(frame[training], labels[training])
            seconds.append(time.perf_counter() - start)
            predicted[held_out], probabilities[held_out] = _run_model(model, problem, frame[held_out])
        errors = np.abs(predicted[held_out] - problem.y[held_out])
        by_fold.append(float(np.nanmean(errors) if problem.numeric else np.mean(errors == 0)))
        advance(1)
    scores: ClassScores | NumberScores
    if problem.numeric:
        scores = score_numbers(problem.target, problem.y, predicted)
    else:
        scores = score_classes(
            problem.target,
            _labels(problem),
            problem.y.astype(np.intp),
            predicted,
            Probabilities(probabilities, np.arange(len(probabilities))),
            [held_out for _, held_out in splits(assignment)],
        )
    rule_count, conditions = map(fmean, zip(*sizes, strict=True)) if sizes else (None, None)
    return Validation(name, scores, tuple(by_fold), rule_count, conditions, median(seconds))


def _labels(problem: Problem) -> list[Any]:
    return [
        plain_number(value.value) if isinstance(value, ast.Number) else value.value
        for value in problem.classes
    ]


def _run_rules(predictor: Predictor, inputs: pl.DataFrame) -> tuple[Any, Floats]:
    if not predictor.classes:
        return predictor.numbers(inputs), np.empty((inputs.height, 0))
    return predictor.positions(inputs), predictor.probabilities(inputs)


def _fresh(learner: Any, problem: Problem) -> Any:
    if isinstance(learner, str):
        from ruleengine.neighbors import KNN, KNNRegressor

        return KNNRegressor() if problem.numeric else KNN()
    from sklearn.base import clone

    return clone(learner)


def _run_model(model: Any, problem: Problem, inputs: pl.DataFrame) -> tuple[Any, Floats]:
    probabilities = np.zeros((inputs.height, len(problem.classes)))
    if problem.numeric:
        return model.predict(inputs), probabilities
    positions = {label: position for position, label in enumerate(_labels(problem))}
    predicted = [positions[label] for label in model.predict(inputs).tolist()]
    if hasattr(model, "predict_proba"):
        probabilities[:, [positions[label] for label in model.classes_.tolist()]] = model.predict_proba(
            inputs
        )
    else:
        probabilities[np.arange(inputs.height), predicted] = 1.0
    return predicted, probabilities


def tests_in(condition: ast.Condition | None) -> int:
    """An OR counts as its longest side, so `x > 1 OR x es desconocido` is one test."""
    if isinstance(condition, ast.And | ast.Or):
        return (sum if isinstance(condition, ast.And) else max)(map(tests_in, condition.operands))
    return int(condition is not None)
