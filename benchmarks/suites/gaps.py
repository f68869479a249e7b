"""Accuracy with a third of the cells blank, beside Weka on the same cells and folds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks import weka
from benchmarks.harness import Figures
from ruleengine.data.folds import splits
from ruleengine.learn import C45, Part
from ruleengine.neighbors import KNN

TABLES = [table for table in weka.TABLES if table not in ("letter", "mushroom", "nursery")]
PAIRS = {"PART": (Part(), "rules.PART"), "C4.5": (C45(), "trees.J48"), "3-NN": (KNN(3), "lazy.IBk -K 3")}


def run() -> Iterator[Figures]:
    if not weka.available():
        return
    columns, header = [], ["Table"]
    for name, (model, peer) in PAIRS.items():
        columns += [[ours(model, table) for table in TABLES], theirs(peer)]
        header += [name, f"Weka {peer.partition('.')[2]}"]
    scores = np.transpose(columns)
    lines = zip([*TABLES, "**Mean**"], [*scores, scores.mean(axis=0)], strict=True)
    yield Figures(
        "With a third of the cells blank",
        "Percent right by `predict` over five folds. Cells are blanked at random in training and test rows "
        f"alike, and Weka runs on the same cells and folds. The mean is over {len(TABLES)} public tables.",
        header,
        [[name, *(f"{score:.1f}" for score in line)] for name, line in lines],
        stored_rows=slice(-1, None),
    )


def ours(model: Any, table: str) -> float:
    X, y = weka.load(table)
    X = X.select(
        pl.when(~pl.Series(blank)).then(cells).alias(cells.name)
        for cells, blank in zip(X, _blanks(table).T, strict=True)
    )
    right = sum(
        (model.fit(X[training], y[training]).predict(X[test]) == y[test].to_numpy()).sum()
        for training, test in splits(_folds(table))
    )
    return 100 * right / len(y)


def theirs(learner: str) -> list[float]:
    right = weka.rows_right((learner, table, _folds(table), _blanks(table)) for table in TABLES)
    return [100 * count / len(_folds(table)) for table, count in zip(TABLES, right, strict=True)]


def _folds(table: str) -> NDArray[np.intp]:
    return weka.folds(table) % 5


def _blanks(table: str) -> NDArray[np.bool_]:
    return np.random.default_rng(0).random(weka.load(table)[0].shape) < 1 / 3
