"""How well predicted classes match labels. A figure that is undefined, such as 0/0, is NaN."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.evaluate.report import confusion_text, records_text
from ruleengine.evaluate.scores import Codes, Floats, Scores
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MOST_CLASSES = 2000
# As in scikit-learn, so that one mistake of a certain rule does not make the log loss infinite.
_LEAST_PROBABILITY = float(np.finfo(float).eps)


class Probabilities(NamedTuple):
    """The distinct lines of class probabilities, and which line each row has. Rows that one rule decides share one."""

    lines: Floats
    line_of: Codes

    def by_row(self) -> Floats:
        return self.lines.take(self.line_of, axis=0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassScores(Scores):
    """Scores for a target that has classes. An undecided row counts as a wrong answer.

    Attributes:
        target: The attribute that was scored.
        rows: The number of rows with a label.
        undecided: How many of those got no value.
        unlabelled: The number of rows with no label.
        rules: A `RuleScores` for each rule.
        notes: Remarks on the data.
        classes: The classes, in the order of every array.
        confusion: Counts by true class (rows) and predicted class (columns). The last column is for no answer.

    Example:
        >>> import polars as pl
        >>> from ruleengine import load
        >>> from ruleengine.evaluate import evaluate
        >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
        >>> scores.classes, scores.confusion.tolist()
        (('no', 'sí'), [[5, 0, 0], [0, 9, 0]])
    """

    classes: tuple[Any, ...]
    confusion: NDArray[np.int64]
    _truth: Codes = field(repr=False)
    _probabilities: Probabilities = field(repr=False)
    # In a cross-validation, the rows of each fold.
    _folds: Sequence[Codes] = field(repr=False)
    _UNUSED = ("mae",)

    @property
    def correct(self) -> int:
        return int(self.confusion.trace())

    @property
    def accuracy(self) -> float:
        return self.correct / self.rows

    @property
    def kappa(self) -> float:
        by_chance = float((self.class_rows / self.rows) @ (self._predicted / self.rows))
        return (self.accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan

    @property
    def class_rows(self) -> NDArray[np.int64]:
        return np.asarray(self.confusion.sum(axis=1))

    @property
    def _predicted(self) -> NDArray[np.int64]:
        return np.asarray(self.confusion.sum(axis=0)[:-1])

    @property
    def precision(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self._predicted)

    @property
    def recall(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.class_rows)

    @property
    def f1(self) -> Floats:
        return _ratio(2 * self.confusion.diagonal(), self.class_rows + self._predicted)

    def _ranked(self, position: int, rows: Codes | None = None) -> tuple[Floats, Codes, Codes]:
        """The probabilities given to a class, descending; and for each, the rows of that class and of the others."""
        lines, line_of = self._probabilities
        if rows is None:
            own, by_line, of_class = lines[:, position], self._rows_by_line, line_of[self._truth == position]
        else:
            own, by_line = lines[line_of[rows], position], None
            of_class = np.flatnonzero(self._truth[rows] == position)
        probabilities, levels = np.unique(-own.round(12), return_inverse=True)
        counts = np.bincount(levels, by_line).astype(np.intp)
        members = np.bincount(levels[of_class], minlength=len(counts))
        return -probabilities[counts > 0], members[counts > 0], (counts - members)[counts > 0]

    @cached_property
    def _rows_by_line(self) -> Codes:
        return np.bincount(self._probabilities.line_of, minlength=len(self._probabilities.lines))

    def roc_curve(self, position: int) -> tuple[Floats, Floats]:
        """The rates of false and of true positives, for one class against the rest.

        Args:
            position: The place of the class in `classes`.

        Example:
            >>> import polars as pl
            >>> from ruleengine import load
            >>> from ruleengine.evaluate import evaluate
            >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
            >>> [rates.tolist() for rates in scores.roc_curve(0)]
            [[0.0, 0.0, 1.0], [0.0, 1.0, 1.0]]
        """
        true, false = (np.append(0, side.cumsum()) for side in self._ranked(position)[1:])
        return _ratio(false, false[-1]), _ratio(true, true[-1])

    @cached_property
    def _areas(self) -> Floats:
        """For each class, the areas under its ROC curve and under its curve of precision and recall."""
        areas = np.full((len(self.classes), 2), math.nan)
        for position in np.flatnonzero(self.class_rows).tolist():
            _, members, others = self._ranked(position)
            precision = members.cumsum() / (members + others).cumsum()
            # Two folds' models give different probabilities to equal rows, so only rows of one fold are compared.
            pairs = sum(
                (_ordered_pairs(*self._ranked(position, rows)[1:]) for rows in self._folds), np.zeros(2)
            )
            ordered, total = pairs if pairs[1] else _ordered_pairs(members, others)
            areas[position] = _ratio(ordered, total), precision @ members / members.sum()
        return areas

    @property
    def roc_areas(self) -> Floats:
        return self._areas[:, 0]

    @property
    def pr_areas(self) -> Floats:
        """Each class's average precision."""
        return self._areas[:, 1]

    @property
    def pr_area(self) -> float:
        """That of the rarer of two classes, or the plain mean over more."""
        present = self.class_rows > 0
        areas = self.pr_areas[present]
        return float(areas[self.class_rows[present].argmin()] if len(areas) == 2 else areas.mean())

    @cached_property
    def log_loss(self) -> float:
        lines, line_of = self._probabilities
        return float(-np.log(np.maximum(lines[line_of, self._truth], _LEAST_PROBABILITY)).mean()) + 0.0

    def calibration(self, position: int, groups: int = 10) -> tuple[Floats, Floats, Codes]:
        """For groups of rows with similar probabilities of a class: their mean, the class's share, and the rows.

        Args:
            position: The place of the class in `classes`.
            groups: A group holds about 1 / `groups` of the rows at most, and spans no more of the range from 0 to 1.

        Example:
            >>> import polars as pl
            >>> from ruleengine import load
            >>> from ruleengine.evaluate import evaluate
            >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
            >>> [part.tolist() for part in scores.calibration(0)]
            [[0.0, 1.0], [0.0, 1.0], [9, 5]]
        """
        probabilities, members, others = (part[::-1] for part in self._ranked(position))
        counts = members + others
        by_rank, by_probability = (counts.cumsum() - counts / 2) / self.rows, probabilities.clip(max=1 - 1e-9)
        _, group = np.unique(
            (by_rank * groups).astype(int) + (by_probability * groups).astype(int), return_inverse=True
        )
        rows = np.bincount(group, counts)
        return (
            np.bincount(group, probabilities * counts) / rows,
            np.bincount(group, members) / rows,
            rows.astype(np.intp),
        )

    @property
    def roc_area(self) -> float:
        """The classes' areas, weighted by their rows."""
        present = self.class_rows > 0
        return float(np.average(self.roc_areas[present], weights=self.class_rows[present]))

    def summary(self) -> dict[str, float]:
        """The main scores by name. Precision, recall and F1 are plain means over the classes; undefined counts as 0.

        Example:
            >>> import polars as pl
            >>> from ruleengine import load
            >>> from ruleengine.evaluate import evaluate
            >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
            >>> scores.summary()["kappa"]
            1.0
        """
        means = {
            name: float(np.nan_to_num(getattr(self, name)).mean()) for name in ("precision", "recall", "f1")
        }
        of_probabilities = {"roc_area": self.roc_area, "pr_area": self.pr_area, "log_loss": self.log_loss}
        return {"accuracy": self.accuracy, "kappa": self.kappa, **means, **of_probabilities}

    def class_records(self) -> list[dict[str, Any]]:
        """A dictionary of scores for each class.

        Example:
            >>> import polars as pl
            >>> from ruleengine import load
            >>> from ruleengine.evaluate import evaluate
            >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
            >>> [(each["class"], each["rows"]) for each in scores.class_records()]
            [('no', 5), ('sí', 9)]
        """
        names = ("class", "rows", "precision", "recall", "f1", "roc_area", "pr_area")
        arrays = (self.class_rows, self.precision, self.recall, self.f1, self.roc_areas, self.pr_areas)
        lines = zip(self.classes, *(array.tolist() for array in arrays), strict=True)
        return [dict(zip(names, line, strict=True)) for line in lines]

    def _details(self) -> dict[str, Any]:
        return {
            "correct": self.correct,
            "classes": self.class_records(),
            "confusion": self.confusion.tolist(),
        }

    def __repr__(self) -> str:
        decided = self.rows - self.undecided
        among = f"; accuracy on the {decided:,} decided is {self.correct / decided:.3f}" if decided else ""
        tables = records_text(self.class_records()), confusion_text(self.classes, self.confusion)
        return self._report(f", {self.correct:,} right", f"undecided rows count as wrong{among}", *tables)


def _ordered_pairs(members: Codes, others: Codes) -> Floats:
    """Of the pairs of a class's row and another's: those ranked rightly, where a tie is half; and all."""
    return np.array([others @ (members.cumsum() - members / 2), float(members.sum()) * others.sum()])


def check_class_count(target: str, count: int) -> None:
    if count > MOST_CLASSES:
        raise RuleError(
            msg(
                "{target} has {count:,} classes, and at most {most_classes:,} can be scored",
                target=target,
                count=count,
                most_classes=MOST_CLASSES,
            ),
            hint=msg("check that the target is the right column"),
        )


def score_classes(
    target: str,
    classes: Sequence[Any],
    truth: Codes,
    predicted: Codes,
    probabilities: Probabilities,
    folds: Sequence[Codes] = (),
) -> ClassScores:
    """Rows hold positions in `classes`, and -1 for no prediction. Classes that never occur are left out."""
    size = len(classes)
    cells = np.bincount(truth * (size + 1) + predicted + 1, minlength=size * (size + 1))
    confusion = np.roll(cells.reshape(size, size + 1), -1, axis=1)
    occurs = (confusion.sum(axis=1) + confusion.sum(axis=0)[:-1]) > 0
    return ClassScores(
        target=target,
        rows=len(truth),
        undecided=int(confusion[:, -1].sum()),
        classes=tuple(label for label, kept in zip(classes, occurs, strict=True) if kept),
        confusion=confusion[occurs][:, np.append(occurs, True)],
        _folds=folds,
        _truth=truth if occurs.all() else (np.cumsum(occurs) - 1)[truth],
        _probabilities=probabilities
        if occurs.all()
        else probabilities._replace(lines=probabilities.lines[:, occurs]),
    )


def _ratio(part: NDArray[Any], whole: Any) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(part / whole, np.float64)
