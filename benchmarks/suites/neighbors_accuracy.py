"""Accuracy of k-NN, RISE and DROP3 on Weka's folds."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks import weka
from benchmarks.harness import Figures
from ruleengine.data.folds import splits
from ruleengine.learn import Rise
from ruleengine.neighbors import KNN, Drop

_HEADER = [
    *("Table", "KNN", "Weka IBk, k = 1", "RISE", "Weka PART"),
    *("3-NN", "after DROP3", "after DROP3, distance refitted", "Rows kept"),
]


def run() -> Iterator[Figures]:
    if not weka.arff("letter").is_file():
        return
    scores = np.array([_scores(table) for table in weka.TABLES])
    means = scores.mean(axis=0)
    names = [*weka.TABLES, "**Mean**"]
    rows = [
        [name, *(f"{score:.2f}" for score in line)]
        for name, line in zip(names, [*scores, means], strict=True)
    ]
    rows.append(["Target", "≥ 89.1", "", "≥ 87.6", "", "", *[f"≥ {means[4] - 3:.2f}"] * 2, "≤ 20"])
    method = (
        "Percent right in 10-fold cross-validation with default settings; statistics and k are fitted inside each "
        "fold. After DROP3, 3-NN measures with the sampler's `distance_`, or with one refitted on the kept rows."
    )
    yield Figures("Accuracy of neighbours", method, _HEADER, rows)


def _scores(table: str) -> list[float]:
    X, y = weka.load(table)
    right, kept = np.zeros(5), []
    for train, test in splits(weka.folds(table)):
        sampler = Drop()
        whole, reduced = (X[train], y[train]), sampler.fit_resample(X[train], y[train])
        models = [
            *(model.fit(*whole) for model in (KNN(), Rise(), KNN(n_neighbors=3))),
            *(KNN(n_neighbors=3, metric=metric).fit(*reduced) for metric in (sampler.distance_, "hvdm")),
        ]
        right += [np.count_nonzero(model.predict(X[test]) == y[test].to_numpy()) for model in models]
        kept.append(len(sampler.sample_indices_) / len(train))
    knn, rise, *others = right / len(y) * 100
    return [
        knn,
        weka.recorded("IBk1")[table][0],
        rise,
        weka.recorded("PART")[table][0],
        *others,
        100 * np.mean(kept),
    ]
