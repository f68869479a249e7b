"""AutoRulesRegressor beside Cubist: held-out R², tests and time to fit."""

from __future__ import annotations

import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import PUBLIC_DATA, Figures, duration, times
from ruleengine.evaluate.validation import tests_in
from ruleengine.learn import AutoRulesRegressor

# Each table's target, and the columns to leave out.
TABLES = {
    "california": ("median_house_value", []),
    "abalone": ("rings", []),
    "bike": ("cnt", ["instant", "dteday"]),
}
_METHOD = "Three folds, with row i in fold i mod 3. Times are the best of three fits."
_HEADER = ["Table", "R²", "Cubist", "Tests", "Cubist", "Fit", "Cubist", "Speed-up"]

Tables = dict[str, tuple[pl.DataFrame, pl.Series]]


def run() -> Iterator[Figures]:
    if tables := _tables():
        yield beside_cubist(
            "Regression by default",
            f"{_METHOD} The target is Cubist's R² with half its tests, in half its time. "
            "AutoRules' settings were chosen on these tables and nine others.",
            tables,
        )


def sweeps() -> Iterator[Figures]:
    if tables := _tables():
        yield beside_cubist(
            "Regression with 10 rules",
            f"{_METHOD} The target is a mean R² of 0.72. Our ten include the rule that holds the sum in range.",
            tables,
            10,
        )


def _tables() -> Tables:
    """Empty when Cubist or the public data is absent."""
    tables = {}
    if find_spec("cubist") and _path("bike").is_file():
        for name, (target, ignored) in TABLES.items():
            frame = pl.read_csv(_path(name))
            tables[name] = frame.drop(target, *ignored), frame[target]
    return tables


def beside_cubist(
    title: str, method: str, tables: Tables, most_rules: int | None = None, repeats: int = 3
) -> Figures:
    scores = {
        name: np.mean([_fold(X, y, fold, most_rules, repeats) for fold in range(3)], axis=0)
        for name, (X, y) in tables.items()
    }
    scores["**Mean**"] = np.mean(list(scores.values()), axis=0)
    rows = [
        [
            name,
            *(f"{r2:.3f}" for r2 in r2s),
            *(f"{n:.0f}" for n in tests),
            *map(duration, seconds),
            times(seconds[1] / seconds[0]),
        ]
        for name, (r2s, tests, seconds) in scores.items()
    ]
    return Figures(title, method, _HEADER, rows)


def _fold(
    X: pl.DataFrame, y: pl.Series, fold: int, most_rules: int | None, repeats: int
) -> list[list[float]]:
    from cubist import Cubist

    test = np.arange(len(y)) % 3 == fold
    ours, theirs = AutoRulesRegressor(max_rules=most_rules), Cubist(n_rules=most_rules or 500)
    sides: list[tuple[Any, Any, Any]] = [
        (ours, X.filter(~test), X.filter(test)),
        (theirs, *_for_cubist(X.filter(~test), X.filter(test))),
    ]
    targets, seconds = y.cast(pl.Float64).to_numpy(), [np.inf, np.inf]
    for _ in range(repeats):
        for side, (model, training, _) in enumerate(sides):
            start = time.perf_counter()
            model.fit(training, targets[~test])
            seconds[side] = min(seconds[side], time.perf_counter() - start)
    tests = [sum(tests_in(rule.condition) for rule in ours.rules_.rules), len(theirs.splits_)]
    return [[model.score(new, targets[test]) for model, _, new in sides], tests, seconds]


def _for_cubist(training: pl.DataFrame, new: pl.DataFrame) -> list[Any]:
    """Cubist refuses text that has one value, or a value that it has not seen."""
    columns = []
    for cells in training:
        if cells.dtype.is_numeric():
            columns.append(pl.col(cells.name).cast(pl.Float64))
        elif len(values := cells.drop_nulls().unique(maintain_order=True)) > 1:
            names = [f"v{code}" for code in range(len(values))]
            columns.append(pl.col(cells.name).replace_strict(values, names, default=None))
    return [frame.select(columns).to_pandas() for frame in (training, new)]


def _path(table: str) -> Path:
    return PUBLIC_DATA / "risk" / f"{table}.csv.gz"
