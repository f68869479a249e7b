"""Accuracy of k-NN, RISE and DROP3 on Weka's folds."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from multiprocessing import get_context

import numpy as np

from benchmarks import weka
from benchmarks.harness import Figures
from ruleengine.learn import Rise
from ruleengine.neighbors import KNN, Drop

_HEADER = [
    *("Table", "KNN", "Weka IBk, k = 1", "RISE", "Plain RISE", "Weka PART"),
    *("3-NN", "3-NN after DROP3", "KNN after DROP3", "Rows kept"),
]
_FOLDS = 10
_load = lru_cache(1)(weka.load)


def sweeps() -> Iterator[Figures]:
    if not weka.arff("letter").is_file():
        return
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        folds = list(pool.map(_fold, [(table, fold) for table in weka.TABLES for fold in range(_FOLDS)]))
    ours = np.reshape(folds, (len(weka.TABLES), _FOLDS, -1)).sum(axis=1) * 100
    ibk, part = ([weka.recorded(peer)[table][0] for table in weka.TABLES] for peer in ("IBk1", "PART"))
    scores = np.column_stack([ours[:, 0], ibk, ours[:, 1:3], part, ours[:, 3:]])
    means = scores.mean(axis=0)
    lines = zip([*weka.TABLES, "**Mean**"], [*scores, means], strict=True)
    rows = [[name, *(f"{score:.2f}" for score in line)] for name, line in lines]
    rows.append(["Target", "≥ 89.1", "", "≥ 87.6", "", "", "", *[f"≥ {means[5] - 3:.2f}"] * 2, "≤ 20"])
    method = (
        "Percent right in 10-fold cross-validation with default settings; statistics and k are fitted "
        "inside each fold. Plain RISE is `strict=False`. After DROP3, each model is fitted on the kept "
        "rows alone, as it is from a reduced file; rows kept include those that DROP3 puts back for that."
    )
    yield Figures("Accuracy of neighbours", method, _HEADER, rows)


def _fold(job: tuple[str, int]) -> list[float]:
    """One fold's part of each accuracy, and of the share of rows kept."""
    X, y = _load(job[0])
    held_out = weka.folds(job[0]) == job[1]
    train, test, sampler = np.flatnonzero(~held_out), np.flatnonzero(held_out), Drop()
    whole, reduced = (X[train], y[train]), sampler.fit_resample(X[train], y[train])
    models = [
        *(model.fit(*whole) for model in (KNN(), Rise(), Rise(strict=False), KNN(3))),
        *(model.fit(*reduced) for model in (KNN(3), KNN())),
    ]
    right = [np.count_nonzero(model.predict(X[test]) == y[test].to_numpy()) / len(y) for model in models]
    return [*right, len(sampler.sample_indices_) / len(train) / _FOLDS]
