"""Scores as text for people."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ruleengine.data.cells import cell_text
from ruleengine.data.records import printable, table_text
from ruleengine.evaluate.scores import ClassScores, NumberScores

if TYPE_CHECKING:
    from ruleengine.evaluate.validation import Comparison

_MOST_CLASSES_IN_A_MATRIX = 30
_CONFUSIONS_LISTED = 20
_TITLES = {"f1": "F1", "roc_area": "ROC area", "mae": "MAE", "rmse": "RMSE", "r2": "R²", "name": "rule"}
_TITLES |= {"accuracy_sd": "±", "mae_sd": "±"}


def scores_text(scores: ClassScores | NumberScores) -> str:
    decided = scores.rows - scores.undecided
    right = f", {scores.correct:,} right" if isinstance(scores, ClassScores) else ""
    lines = [_heading(scores, f"{right}, {scores.undecided:,} undecided")]
    if scores.undecided and isinstance(scores, NumberScores):
        lines.append(f"errors are over the {_rows(decided)} that got a value")
    elif scores.undecided and isinstance(scores, ClassScores):
        among = f"; accuracy on the {decided:,} decided is {scores.correct / decided:.3f}" if decided else ""
        lines.append(f"undecided rows count as wrong{among}")
    parts = ["\n".join(lines) + "\n", _table([scores.summary()])]
    if isinstance(scores, ClassScores):
        parts += [_table(scores.class_records()), _confusion(scores)]
    if scores.rules:
        parts.append(_table(scores.rule_records()))
    return "\n".join(parts).rstrip("\n")


def comparison_text(comparison: Comparison) -> str:
    first = comparison.validations[0]
    heading = _heading(first.scores, f", {len(first.folds)}-fold cross-validation")
    return f"{heading}\n\n{_table([validation.record() for validation in comparison])}".rstrip("\n")


def _heading(scores: ClassScores | NumberScores, remark: str) -> str:
    unlabelled = f"; {scores.unlabelled:,} more with no label, left out" if scores.unlabelled else ""
    return f"{printable(scores.target)}: {_rows(scores.rows)}{remark}{unlabelled}"


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _confusion(scores: ClassScores) -> str:
    names = [*map(cell_text, scores.classes), "(undecided)"]
    if len(scores.classes) <= _MOST_CLASSES_IN_A_MATRIX:
        shown = len(names) - (not scores.undecided)
        lines = (
            [name, *counts[:shown]] for name, counts in zip(names, scores.confusion.tolist(), strict=False)
        )
        return table_text(["actual \\ predicted", *names[:shown]], lines)
    mistakes = scores.confusion.copy()
    np.fill_diagonal(mistakes, 0)
    worst = np.argsort(-mistakes, axis=None, kind="stable")[
        : min(_CONFUSIONS_LISTED, np.count_nonzero(mistakes))
    ]
    pairs = (divmod(int(cell), len(names)) for cell in worst)
    rows = ([names[actual], names[given], int(mistakes[actual, given])] for actual, given in pairs)
    return table_text(["actual", "most often taken for", "rows"], rows)


def _table(records: Sequence[Mapping[str, Any]]) -> str:
    names = list(records[0])
    lines = ([_cell(name, record[name]) for name in names] for record in records)
    return table_text([_TITLES.get(name, name) for name in names], lines)


def _cell(name: str, value: object) -> object:
    if name == "class" or not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None if math.isnan(value) else value
    if name in ("mae", "mae_sd", "rmse"):
        return f"{value:.0f}" if 1000 <= value < 1e15 else f"{value:.4g}"
    return f"{value:.1f}" if name in ("rules", "conditions") else f"{value:.3f}"
