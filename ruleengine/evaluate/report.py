"""Tables of scores as text for people."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.cells import cell_text
from ruleengine.data.records import table_text

_MOST_CLASSES_IN_A_MATRIX = 30
_CONFUSIONS_LISTED = 20
_TITLES = {"f1": "F1", "roc_area": "ROC area", "mae": "MAE", "rmse": "RMSE", "r2": "R²", "name": "rule"}
_TITLES |= {"pr_area": "PR area", "log_loss": "log loss", "accuracy_sd": "±", "mae_sd": "±"}


def rows_text(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def confusion_text(classes: Sequence[Any], confusion: NDArray[np.int64]) -> str:
    names = [*map(cell_text, classes), "(undecided)"]
    if len(classes) <= _MOST_CLASSES_IN_A_MATRIX:
        shown = len(names) - (not confusion[:, -1].any())
        lines = ([name, *counts[:shown]] for name, counts in zip(names, confusion.tolist(), strict=False))
        return table_text(["actual \\ predicted", *names[:shown]], lines)
    mistakes = confusion.copy()
    np.fill_diagonal(mistakes, 0)
    worst = np.argsort(-mistakes, axis=None, kind="stable")[
        : min(_CONFUSIONS_LISTED, np.count_nonzero(mistakes))
    ]
    pairs = (divmod(int(cell), len(names)) for cell in worst)
    rows = ([names[actual], names[given], int(mistakes[actual, given])] for actual, given in pairs)
    return table_text(["actual", "most often taken for", "rows"], rows)


def records_text(records: Sequence[Mapping[str, Any]]) -> str:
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
