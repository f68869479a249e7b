"""AutoRules and Scorecard on business tables, beside EBM, RuleFit and optbinning.

`RULEENGINE_PEERS` names a Python that has interpret-core, imodels, six and optbinning; by default it is this one.
"""

from __future__ import annotations

import csv
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.harness import PUBLIC_DATA, ROOT, Figures, duration, race, times
from ruleengine.data.read import read_frame
from ruleengine.evaluate.validation import tests_in
from ruleengine.learn import AutoRules, Scorecard

FOLDER = PUBLIC_DATA / "risk"
# No setting was chosen on these.
UNSEEN = ("telco", "creditcard", "mammography")

Table = tuple[pl.DataFrame, np.ndarray]
Peer = Callable[[str, str, int], list[tuple[float, list[float]]]]


class Scores(NamedTuple):
    auc: float
    log_loss: float
    tests: float


def run() -> Iterator[Figures]:
    if FOLDER.is_dir():
        tables = load()
        yield accuracy(tables)
        yield from _with_live_peers(speed, tables)


def sweeps() -> Iterator[Figures]:
    if FOLDER.is_dir():
        tables = load()
        yield stability(tables)
        yield from _with_live_peers(scorecards, tables)


def _with_live_peers(
    compare: Callable[[dict[str, Table], Peer], Figures], tables: dict[str, Table]
) -> Iterator[Figures]:
    python = os.environ.get("RULEENGINE_PEERS", sys.executable)
    if not subprocess.run(
        [python, "-c", "import interpret, imodels, optbinning"], capture_output=True
    ).returncode:
        with peers(python, tables) as peer:
            yield compare(tables, peer)


def load() -> dict[str, Table]:
    """Each table's inputs, and whether each row has the rarer class."""
    tables = {}
    for row in sorted(_rows("SOURCES.tsv"), key=lambda row: row["table"] in UNSEEN):
        if row["task"] == "classes":
            frame = read_frame(FOLDER / f"{row['table']}.csv.gz").frame
            labels = frame[row["target"]]
            rarer = labels.value_counts(sort=True)[-1, 0]
            tables[row["table"]] = (
                frame.drop(row["target"], *row["ignore"].split()),
                (labels == rarer).to_numpy(),
            )
    return tables


def scores(estimator: type, X: pl.DataFrame, y: np.ndarray) -> Scores:
    found = []
    for fold in range(3):
        held_out = np.arange(len(y)) % 3 == fold
        model = estimator().fit(X.filter(~held_out), y[~held_out])
        chances = model.predict_proba(X.filter(held_out))[:, 1]
        tests = sum(tests_in(rule.condition) for rule in model.rules_.rules)
        found.append((roc_auc_score(y[held_out], chances), log_loss(y[held_out], chances), tests))
    return Scores(*np.mean(found, axis=0))


def accuracy(tables: dict[str, Table]) -> Figures:
    ebm, rulefit = _recorded("EBM"), _recorded("RuleFit")
    lines = {}
    for name, table in tables.items():
        ours = scores(AutoRules, *table)
        lines[name] = [ours.auc, ebm[name].auc, rulefit[name].auc, ours.log_loss, ebm[name].log_loss]
        lines[name] += [ours.tests, rulefit[name].tests]
    worst = min(line[0] - line[1] for line in lines.values())
    auc, their_auc, _, loss, their_loss, tests, _ = np.mean(list(lines.values()), axis=0)
    met = (auc >= their_auc and worst >= -0.02, loss <= their_loss + 0.003, tests <= 30)
    return Figures(
        "AutoRules on business tables",
        "Three folds, row i in fold i mod 3. The peers' figures are recorded ones; EBM has no interactions. "
        "The targets are EBM's mean AUC with no table over 0.02 below it, its log loss within 0.003, and 30 "
        "tests. No setting was chosen on the tables marked unseen.",
        ["Table", "AUC", "EBM", "RuleFit", "Log loss", "EBM", "Tests", "RuleFit"],
        [
            *_with_means(lines, [4, 4, 4, 4, 4, 1, 1]),
            ["target", _met(met[0]), "", "", _met(met[1]), "", _met(met[2]), ""],
        ],
        headline=(
            f"Learn a risk model, on {len(tables)} business tables",
            f"AutoRules has an AUC of {auc:.3f} with {tests:.0f} tests; EBM, {their_auc:.3f}",
        ),
    )


def stability(tables: dict[str, Table]) -> Figures:
    lines = {}
    for name, (X, y) in tables.items():
        lines[name] = []
        for estimator in (AutoRules, Scorecard):
            decided = estimator().fit(X, y).predict(X)
            kept = (np.random.default_rng(seed).random(len(y)) < 0.95 for seed in range(5))
            changed = [estimator().fit(X.filter(rows), y[rows]).predict(X) != decided for rows in kept]
            lines[name].append(100 * float(np.mean(changed)))
    return Figures(
        "Learning again on 95% of the rows",
        "The percentage of all rows whose decision changes, as a mean of five draws. The target is under 3.",
        ["Table", "AutoRules", "Scorecard"],
        [*_with_means(lines, [2, 2]), ["target", *map(_met, np.max(list(lines.values()), axis=0) < 3)]],
    )


def speed(tables: dict[str, Table], peer: Peer) -> Figures:
    rows = []
    for name in ("EBM", "RuleFit", "optbinning"):
        peer(name, "titanic", 1)
    for name, (X, y) in tables.items():
        training = np.arange(len(y)) % 3 != 0
        X, y = X.filter(training), y[training]
        ours, card = race(lambda: AutoRules().fit(X, y), lambda: Scorecard().fit(X, y), repeats=3)  # noqa: B023
        ebm = min(peer("EBM", name, 1)[0][0] for _ in range(3))
        rulefit, binning = (peer(other, name, 1)[0][0] for other in ("RuleFit", "optbinning"))
        lead = min(ebm, rulefit) / ours
        rows.append(
            [
                name,
                *map(duration, (ours, ebm, rulefit)),
                times(lead),
                _met(lead >= 2),
                *map(duration, (card, binning)),
            ]
        )
    return Figures(
        "Time to fit business tables",
        "From a data frame to a model, on two thirds of the rows, after warming up. Best of three for us and "
        "for EBM, which has no interactions and one bag; one fit for the others. The target is twice the faster peer.",
        ["Table", "AutoRules", "EBM", "RuleFit", "Speed-up", "Target", "Scorecard", "optbinning"],
        rows,
    )


def scorecards(tables: dict[str, Table], peer: Peer) -> Figures:
    ebm, lines = _recorded("EBM"), {}
    for name, (X, y) in tables.items():
        ours, folds = scores(Scorecard, X, y), peer("optbinning", name, 3)
        theirs = np.mean([roc_auc_score(y[fold::3], chances) for fold, (_, chances) in enumerate(folds)])
        lines[name] = [ours.auc, ebm[name].auc, theirs, ours.tests - 1]
    auc, their_auc, binned, _ = np.mean(list(lines.values()), axis=0)
    return Figures(
        "Scorecards",
        "AUC on the same folds; optbinning has its default bins and a logistic regression. The targets are to "
        "be within 1.5% of EBM, and ahead of optbinning.",
        ["Table", "Scorecard", "EBM", "optbinning", "Bands"],
        [
            *_with_means(lines, [4, 4, 4, 1]),
            ["target", "", _met(auc >= 0.985 * their_auc), _met(auc > binned), ""],
        ],
    )


@contextmanager
def peers(python: str, tables: dict[str, Table]) -> Iterator[Peer]:
    """Gives a function of a peer, a table and a number of folds, which runs in one process of that Python."""
    command = [python, "-I", ROOT / "benchmarks" / "risk_peers.py"]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        for name, (X, y) in tables.items():
            X.with_columns(is_rarer=y).write_csv(Path(folder, name))

        def fit(peer: str, table: str, folds: int) -> list[tuple[float, list[float]]]:
            assert process.stdin and process.stdout
            print(json.dumps([peer, str(Path(folder, table)), folds]), file=process.stdin, flush=True)
            return json.loads(next(line for line in process.stdout if line.startswith("[[")))

        yield fit


def _with_means(lines: dict[str, list[float]], digits: list[int]) -> list[list[str]]:
    named = {f"{name}{' (unseen)' * (name in UNSEEN)}": line for name, line in lines.items()}
    named["mean of the unseen"] = np.mean([lines[name] for name in UNSEEN], axis=0)
    named["mean"] = np.mean(list(lines.values()), axis=0)
    return [
        [name, *(f"{value:.{places}f}" for value, places in zip(line, digits, strict=True))]
        for name, line in named.items()
    ]


def _met(met: bool) -> str:
    return "met" if met else "missed"


def _recorded(peer: str) -> dict[str, Scores]:
    rows = (row for row in _rows("peers.tsv") if row["peer"] == peer)
    return {row["table"]: Scores(*(float(row[name] or "nan") for name in Scores._fields)) for row in rows}


def _rows(name: str) -> list[dict[str, str]]:
    with open(FOLDER / name, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
