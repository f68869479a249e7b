"""Speed and memory of k-NN, the reductions and RISE."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour, EditedNearestNeighbours
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from benchmarks import neighbors_tables as tables
from benchmarks import weka
from benchmarks.harness import Figures, duration, measure_process, race, times
from ruleengine.learn import Rise
from ruleengine.neighbors import CNN, ENN, KNN, RNN, SNN, Drop, KNNImputer

_SEARCHES = [
    {"algorithm": algorithm, "leaf_size": leaf, "n_jobs": jobs}
    for algorithm, leaf, jobs in (
        ("brute", 30, None),
        ("kd_tree", 15, -1),
        ("kd_tree", 60, -1),
        ("ball_tree", 40, -1),
    )
]


def run() -> Iterator[Figures]:
    yield _prediction()


def sweeps() -> Iterator[Figures]:
    _warm_up()
    yield from (_editing(), _limits(), _shapes())


def _warm_up() -> None:
    X, y = tables.mixed(2000, 20)
    for estimator in (KNN(), CNN(), RNN(), SNN(), Drop(), ENN(), Rise()):
        estimator.fit(X, y)


def _cases(rows: int) -> Iterator[tuple[str, Any, np.ndarray, np.ndarray]]:
    """Each table as we take it and as the peers do. One-hot columns are scaled to equal distances."""
    for columns in (3, 10, 50):
        X, y = tables.numeric(rows, columns)
        yield f"{columns} dimensions", X, X, y
    frame, y = tables.mixed(rows)
    one_hot = frame[:, 6:].to_dummies().to_numpy() * np.sqrt(0.5)
    yield "6 numbers, 6 texts", frame, np.hstack([frame[:, :6].to_numpy(), one_hot]), y


def _best_search(stored: np.ndarray, queries: int) -> dict[str, Any]:
    """The peer's quickest setting, from a sample of queries."""
    sample = stored[: 4000 if stored.shape[1] < 5 else 300]

    def cost(setting: dict[str, Any]) -> float:
        search = NearestNeighbors(**setting).fit(stored)
        return race(partial(search.kneighbors, sample), repeats=2)[0] * queries / len(sample)

    return min(_SEARCHES if stored.shape[1] < 50 else _SEARCHES[:2], key=cost)


def _row(
    name: str, setting: str, ours: Callable[[], Any], peer: Callable[[], Any], target: int
) -> list[object]:
    answers: dict[str, Any] = {}
    own, theirs = race(lambda: answers.update(ours=ours()), lambda: answers.update(peer=peer()), repeats=2)
    same = f"{np.mean(answers['ours'] == answers['peer']):.1%}"
    return [name, duration(own), duration(theirs), setting, times(theirs / own), f"{target}×", same]


_HEADER = ["Table", "ruleengine", "Peer", "Peer's search", "Speed-up", "Target", "Same answers"]


def _prediction() -> Figures:
    rows = []
    for name, X, plain, y in _cases(120_000):
        new = slice(100_000, 120_000 if plain.shape[1] < 5 else 105_000)
        setting = _best_search(plain[:100_000], 5000)
        ours = KNN(n_neighbors=5, metric="euclidean").fit(X[:100_000], y[:100_000])
        peer = KNeighborsClassifier(5, **setting).fit(plain[:100_000], y[:100_000])
        rows.append(
            _row(
                name,
                setting["algorithm"],
                partial(ours.predict, X[new]),
                partial(peer.predict, plain[new]),
                2,
            )
        )
    method = (
        "5-NN by Euclidean distance on 100,000 stored rows, for 5,000 new ones (20,000 in 3 dimensions). "
        "scikit-learn gets its quickest search on all cores, and text that is one-hot encoded beforehand."
    )
    least, *_, most = sorted((str(row[4]) for row in rows), key=lambda ratio: float(ratio[:-1]))
    headline = "Predict with k-NN", f"{least} to {most} as fast as scikit-learn"
    return Figures("k-NN prediction", method, _HEADER, rows, headline=headline)


def _kept(sampler: Any, X: Any, y: np.ndarray) -> np.ndarray:
    sampler.fit_resample(X, y)
    return np.isin(np.arange(len(y)), sampler.sample_indices_)


def _editing() -> Figures:
    rows = []
    for name, X, plain, y in _cases(30_000):
        setting = _best_search(plain, len(y))
        search = NearestNeighbors(n_neighbors=4, **setting)
        peer = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=search, kind_sel="mode")
        ours = partial(_kept, ENN(metric="euclidean"), X, y)
        rows.append(_row(f"ENN, {name}", setting["algorithm"], ours, partial(_kept, peer, plain, y), 2))
    X, y = tables.numeric(2000, 10)
    peer = CondensedNearestNeighbour(random_state=0, n_neighbors=KNeighborsClassifier(1, algorithm="brute"))
    row = _row(
        "CNN, 10 dimensions",
        "brute",
        partial(_kept, CNN(metric="euclidean"), X, y),
        partial(_kept, peer, X, y),
        10,
    )
    method = (
        "ENN on 30,000 rows and CNN on 2,000, beside imbalanced-learn. Its CNN keeps the whole minority "
        "class and makes one pass, so the kept rows differ."
    )
    return Figures("Editing and condensing", method, _HEADER, [*rows, row])


def _limits() -> Figures:
    seconds, megabytes = measure_process(sys.executable, "-m", "benchmarks.neighbors_tables")
    job = "Default KNN: fit 100,000 × 50, predict 10,000, as one process"
    rows = [[job, f"{megabytes:.0f} MB, {duration(seconds)}", "under 1 GB"]]
    if weka.arff("letter").is_file():
        X, y = weka.load("letter")
        for name, estimator in (("DROP3", Drop()), ("RISE", Rise())):
            rows.append(
                [f"{name} on letter", duration(race(partial(estimator.fit, X, y), repeats=1)[0]), "30 s"]
            )
    return Figures("Large neighbour jobs", "letter has 20,000 rows.", ["Job", "Measured", "Target"], rows)


def _shapes() -> Figures:
    rows = []
    for name, (X, y) in tables.awkward(10_000).items():
        jobs = [
            lambda X=X, y=y: KNN().fit(X, y).predict(X),
            partial(KNNImputer().fit_transform, X),
            *(partial(kind().fit, X, y) for kind in (ENN, CNN, SNN, Drop)),
            partial(Rise().fit, X[: len(y) // 2], y[: len(y) // 2]),
        ]
        rows.append([name, *map(duration, race(*jobs, repeats=1))])
    method = "Default settings on 10,000 mixed rows; RISE gets half. KNN chooses k, then predicts them."
    header = ["Shape", "KNN", "Imputer", "ENN", "CNN", "SNN", "DROP3", "RISE"]
    return Figures("Neighbours on awkward tables", method, header, rows)
