"""Scores any ruleset, learned or written by hand, against a table's labels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine import measures
from ruleengine.data.frames import to_polars
from ruleengine.engine.engine import Engine
from ruleengine.engine.table.inspection import Inspection
from ruleengine.evaluate.class_scores import ClassScores, Probabilities, score_classes
from ruleengine.evaluate.labels import (
    Classes,
    concluded_attribute,
    given_labels,
    label_numbers,
    labelled_attribute,
    without_answers,
)
from ruleengine.evaluate.scores import Codes, NumberScores, RuleScores, score_numbers
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_conclusion
from ruleengine.language.values import Kind
from ruleengine.learn.problem import MOST_NUMBERED_CLASSES
from ruleengine.plan.classes import classes_of
from ruleengine.plan.model import Attribute, Branch, Constant, Empty, Step

# The rows that have a label. A slice spares copying when all have one.
Labelled = Codes | slice


@fork_safe
def evaluate(
    rules: ast.RuleSet,
    data: Any,
    target: Any = None,
    *,
    conclusion: str | None = None,
    numeric: bool | None = None,
    allow_missing: bool = False,
) -> ClassScores | NumberScores:
    """Compares what the rules conclude for each row with its label, which the rules never see.

    Args:
        rules: The ruleset.
        data: A data frame.
        target: The name of the column of labels, or the labels. By default, the last column named like a conclusion.
        conclusion: The attribute to score, where `target` does not name it.
        numeric: Whether a target of numbers is a quantity, or names classes. By default its values decide.
        allow_missing: Whether an input may go without a column, and so be missing in every row.

    Example:
        >>> import polars as pl
        >>> from ruleengine import load
        >>> from ruleengine.evaluate import evaluate
        >>> evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv")).accuracy
        1.0
    """
    engine = Engine(rules)
    frame = to_polars(data)
    if target is None or isinstance(target, str):
        column, attribute = labelled_attribute(engine.plan, frame.columns, target, conclusion)
        labels = frame[column]
    else:
        name = getattr(target, "name", None)
        is_concluded = isinstance(name, str) and engine.plan.find(name) in engine.plan.concluded
        column, attribute = (
            None,
            concluded_attribute(engine.plan, conclusion or (name if is_concluded else None)),
        )
        labels = given_labels(target, frame.height, attribute.name)
    inputs, notes = without_answers(engine.plan, frame, attribute, column)
    run = Run(engine, inputs, attribute, allow_missing)
    if numeric and attribute.kind is not Kind.NUMBER:
        raise RuleError(
            msg("{attribute} is not a number, so it can only be scored as classes", attribute=attribute.name)
        )
    is_quantity = run.estimates(labels) if numeric is None else numeric
    scores = _number_scores(run, labels) if is_quantity else _class_scores(run, labels)
    return replace(scores, unlabelled=frame.height - scores.rows, notes=(*notes, *scores.notes))


class Run:
    """What a ruleset concludes about one attribute, for each row of a table."""

    def __init__(
        self, engine: Engine, inputs: pl.DataFrame, attribute: Attribute, allow_missing: bool = False
    ) -> None:
        self.rules, self.attribute = engine.rules, attribute
        self._step = next(step for step in engine.plan.steps if attribute in step.attributes)
        self.branches = sorted(
            (b for b in self._step.branches if b.slot == attribute.slot), key=lambda b: b.position
        )
        self.inspection: Inspection = engine.inspect_table(inputs, allow_missing=allow_missing)
        self._winners = self.inspection.winner(attribute.name)
        self.values = self.inspection.values(attribute.name)
        if attribute.empty is Empty.FALSE or engine.plan.basket:
            self._fill(False)
        elif attribute.needs_column:
            # Where no update applies, the result is the starting value, though it is not reported as a conclusion.
            start = next((cells for cells in inputs if engine.plan.find(cells.name) is attribute), None)
            self._fill(None if start is None else start.cast(self.values.dtype, strict=False))

    def _fill(self, otherwise: bool | pl.Series | None) -> None:
        undecided = pl.Series(self.inspection.undecided(self.attribute.name))
        self.values = pl.select(pl.when(~undecided).then(pl.coalesce(self.values, otherwise))).to_series()

    def estimates(self, labels: pl.Series) -> bool:
        """Whether the attribute is a quantity, and not classes that happen to be numbered."""
        if self.attribute.kind is not Kind.NUMBER or self.attribute.listed:
            return False
        if self._step.strategy is ast.Strategy.SUM or not all(
            isinstance(b.value, Constant) for b in self.branches
        ):
            return True
        numbers = label_numbers(self.attribute, labels)
        distinct = set(np.unique(numbers[~np.isnan(numbers)]).tolist())
        concluded = {branch.value.value for branch in self.branches if isinstance(branch.value, Constant)}
        return any(
            float(number) % 1 or abs(float(number)) > MOST_NUMBERED_CLASSES for number in distinct | concluded
        )

    def predictions(self, classes: Classes) -> tuple[Codes, Probabilities]:
        """Each row's class, and its probability of each class as the figures on the rules give it."""
        held = classes_of(self._step)
        places = [classes.position(value) for value in held]
        predicted = classes.positions(self.values)
        count = len(classes.labels)
        # A class with no probability of its own counts as certain. A row with no class gives all classes the same.
        lines = np.vstack([np.full(count, 1 / max(1, count)), np.eye(count)])
        line_of = predicted + 1
        if len(held) > 1:
            probabilities = self.inspection.probabilities(self.attribute.name)[1]
            rows = np.flatnonzero(~np.isnan(probabilities[:, 0]))
            firsts, own = self._alike(rows, probabilities)
            line_of[rows] = len(lines) + own
            lines = np.vstack([lines, np.zeros((len(firsts), count))])
            lines[len(lines) - len(firsts) :, places] = probabilities[firsts]
        return predicted, Probabilities(lines, line_of)

    def _alike(self, rows: Codes, probabilities: NDArray[np.float64]) -> tuple[Codes, Codes]:
        """One row for each distinct line of probabilities, and the line of each of `rows`."""
        winners = self._winners[rows] + 1
        firsts = np.zeros(len(self.rules) + 1, np.intp)
        firsts[winners] = rows
        if len(rows) and (probabilities[firsts[winners]] == probabilities[rows]).all():
            is_used = np.bincount(winners, minlength=len(firsts)) > 0
            return firsts[is_used], (is_used.cumsum() - 1)[winners]
        return rows, np.arange(len(rows))

    def matches(self, rows: Labelled) -> Iterator[tuple[Branch, Codes, Codes]]:
        """Each rule, the positions among `rows` that meet its condition, and those that it decides."""
        winners = self._winners[rows]
        has_value = self.values.is_not_null().to_numpy()[rows]
        updates = self._step.updates if isinstance(self._step, Step) else ()
        for branch in self.branches:
            if branch.source.default:
                matched = decided = np.flatnonzero(winners == branch.rule)
            else:
                matched = np.flatnonzero(self.inspection.held(branch.rule)[rows])
                always_fires = branch in updates or self._step.strategy is ast.Strategy.SUM
                decided = matched[has_value[matched] if always_fires else winners[matched] == branch.rule]
            yield branch, matched, decided

    def conclusion_text(self, branch: Branch) -> str:
        return print_conclusion(branch.conclusion, self.rules.language)


def _labelled(known: NDArray[np.bool_], labels: pl.Series) -> Labelled:
    if not known.any():
        raise RuleError(
            msg("no row has a value for {labels}", labels=labels.name)
            if len(known)
            else msg("the table has no rows to score")
        )
    return slice(None) if known.all() else np.flatnonzero(known)


def _class_scores(run: Run, labels: pl.Series) -> ClassScores:
    classes = Classes(run.attribute)
    truth = classes.positions(labels)
    rows = _labelled(truth >= 0, labels)
    predicted, probabilities = run.predictions(classes)
    truth, predicted = truth[rows], predicted[rows]
    class_rows = np.bincount(truth, minlength=len(classes.labels))
    rules = []
    for branch, matched, decided in run.matches(rows):
        both, figures = None, [math.nan] * 3
        if isinstance(branch.value, Constant):
            own = classes.position(branch.value.value)
            both = int(np.count_nonzero(truth[matched] == own))
            counts = (both, len(matched), class_rows[own], len(truth))
            figures = [measures.measure(name, *counts) for name in ("support", "confidence", "lift")]
        support, confidence, lift = figures
        correct = int(np.count_nonzero(truth[decided] == predicted[decided]))
        text = run.conclusion_text(branch)
        rules.append(
            RuleScores(
                branch.name,
                text,
                len(matched),
                both,
                support,
                confidence,
                lift,
                len(decided),
                correct,
                math.nan,
            )
        )
    scores = score_classes(
        run.attribute.name,
        classes.labels,
        truth,
        predicted,
        probabilities._replace(line_of=probabilities.line_of[rows]),
    )
    return replace(scores, rules=tuple(rules), notes=_stray_labels(run.attribute, scores))


def _stray_labels(attribute: Attribute, scores: ClassScores) -> tuple[str, ...]:
    """A note on labels that the rules neither name nor give, which are often slips of typing."""
    stray = [
        f'"{label}"'
        for label, right in zip(scores.classes, scores.precision, strict=True)
        if isinstance(label, str) and math.isnan(right) and not attribute.vocabulary.matches(label)
    ]
    listed = ", ".join(stray[:5]) + (msg(" and {count} more", count=len(stray) - 5) if len(stray) > 5 else "")
    return (msg("labels that the rules never name count as wrong: {listed}", listed=listed),) if stray else ()


def _number_scores(run: Run, labels: pl.Series) -> NumberScores:
    truth = label_numbers(run.attribute, labels)
    rows = _labelled(~np.isnan(truth), labels)
    truth, predicted = truth[rows], run.values.to_numpy()[rows]
    rules = []
    for branch, matched, decided in run.matches(rows):
        support = len(matched) / len(truth)
        error = float(np.abs(truth[decided] - predicted[decided]).mean()) if len(decided) else math.nan
        text = run.conclusion_text(branch)
        rules.append(
            RuleScores(
                branch.name, text, len(matched), None, support, math.nan, math.nan, len(decided), None, error
            )
        )
    return replace(score_numbers(run.attribute.name, truth, predicted), rules=tuple(rules))
