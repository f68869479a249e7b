"""How quickly the covering learners and AutoRules learn, beside Weka and on awkward tables."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import polars as pl

from benchmarks import trees_tables, weka
from benchmarks.harness import ROOT, Figures, duration, measure_process, race, times
from benchmarks.learners_tables import Labelled, planted
from ruleengine import learn, parse

NOMINAL_TABLES = ("car", "kr-vs-kp", "nursery")
# Where more is asked than to be no slower than Weka or under 50 ms.
SPEEDUPS = {("Ripper", "nursery"): 10, ("Ripper", "letter"): 10, ("Prism", "nursery"): 5}
MAIN_PEERS = {"AutoRules": "JRip", "Ripper": "JRip", "C45": "J48", "Part": "PART"}
THREE_SIZES = ("hepatitis", "hypothyroid", "nursery")
SHAPE_LEARNERS = ("OneR", "Prism", "Ripper", "AutoRules")


def run() -> Iterator[Figures]:
    if not weka.available():
        return
    rows, spent = [], {}
    with weka.timer() as seconds:
        peer_seconds = cache(partial(seconds, budget=0.7))
        for learner, peer in MAIN_PEERS.items():
            model = getattr(learn, learner)().fit(*planted(3000))
            for table in THREE_SIZES:
                theirs = peer_seconds(peer, table)
                (ours,) = race(partial(model.fit, *weka.load(table)), repeats=3)
                spent[learner, table] = f"{duration(ours)} / {duration(theirs)} ({times(theirs / ours)})"
            rows.append([f"{learner} / {peer}", *(spent[learner, table] for table in THREE_SIZES)])
    yield Figures(
        "Time to learn, beside Weka",
        "Our time, Weka's and the gain. Ours goes from a Polars frame to a ruleset with its figures; Weka from "
        "loaded instances to a model. Both are warmed up. Best of three fits for us and up to ten for Weka.",
        ["Ours / Weka's", *(f"{table}, {len(weka.load(table)[1]):,} rows" for table in THREE_SIZES)],
        rows,
    )


def _steering() -> Figures:
    own = parse("IF x0 > 2 THEN y IS yes")
    spent: dict[str, list[str]] = {}
    for size in (1000, 1000, 100_000):
        numbers = trees_tables.table("plain", size, numeric=True).rename({"target": "y"})
        classes = numbers.with_columns(y=pl.when(pl.col("y") > 1).then(pl.lit("yes")).otherwise(pl.lit("no")))
        X, y = classes.drop("y"), classes["y"]
        model, estimator = learn.AutoRules().fit(X, y), learn.AutoRulesRegressor().fit(X, numbers["y"])
        jobs = {
            "`cost`": partial(learn.AutoRules(cost=4).fit, X, y),
            "`min_recall`": partial(learn.AutoRules(min_recall=0.8).fit, X, y),
            "`keep` and `monotone`": partial(learn.AutoRules(keep=own, monotone={"x0": 1}).fit, X, y),
            "`refit` of votes": partial(learn.refit, model.rules_, classes),
            "`refit` of a sum": partial(learn.refit, estimator.rules_, numbers),
            "`distil`": partial(learn.distil, model, X),
            "`predict_proba`, a gap in every row": partial(model.predict_proba, X.with_columns(x0=None)),
        }
        for name, seconds in zip(jobs, race(*jobs.values(), repeats=1), strict=True):
            spent.setdefault(name, []).append(duration(seconds))
    return Figures(
        "Steering, refitting and distilling AutoRules",
        "One call each on 20 noisy numeric columns, after warming up.",
        ["Call", "1,000 rows", "100,000 rows"],
        [[name, *own_times[1:]] for name, own_times in spent.items()],
    )


def sweeps() -> Iterator[Figures]:
    yield _steering()
    for learner in SHAPE_LEARNERS:
        getattr(learn, learner)().fit(*planted(3000))
    if weka.available():
        yield from _beside_weka()
    yield _shapes()
    yield _million_rows()
    yield _first_command()


def _beside_weka() -> Iterator[Figures]:
    contests = [("Ripper", "JRip", weka.TABLES), ("AutoRules", "JRip", ("nursery", "letter"))]
    contests += [("Prism", "Prism", NOMINAL_TABLES)] if weka.available("Prism") else []
    contests += [("OneR", "OneR", weka.TABLES)]
    rows = []
    timed: dict[tuple[str, str], float] = {}
    with weka.timer() as seconds:
        for learner, peer, tables in contests:
            for table in tables:
                if (peer, table) not in timed:
                    timed[peer, table] = seconds(peer, table, budget=0.7)
                X, y = weka.load(table)
                model = getattr(learn, learner)()
                repeats = 1 if learner == "AutoRules" or table == "letter" else 5
                (ours,) = race(lambda: model.fit(X, y), repeats=repeats)  # noqa: B023
                theirs, wanted = timed[peer, table], SPEEDUPS.get((learner, table), 1)
                lenient = wanted == 1 and learner != "AutoRules"
                met = theirs / ours >= wanted or (lenient and ours < 0.05)
                target = f"{wanted}×{' or under 50 ms' * lenient}: {'met' if met else 'missed'}"
                rows.append(
                    [
                        f"{learner} / {peer}",
                        table,
                        duration(ours),
                        duration(theirs),
                        times(theirs / ours),
                        target,
                    ]
                )
    yield Figures(
        "Rule learners beside Weka",
        "Ours goes from a Polars frame to a ruleset with its figures; Weka from loaded instances to a model. "
        "Both are warmed up and run on one thread. Best of five fits for us and ten for Weka; slow fits "
        "run once. Prism is that of Weka 3.6, which takes only complete text tables. "
        "The models are compared under accuracy.",
        ["Learners", "Table", "Ours", "Weka", "Speed-up", "Target"],
        rows,
    )


def _shapes() -> Figures:
    X, y = planted(10_000)
    shapes: dict[str, Labelled] = {
        "1,000 rows": planted(1000),
        "10,000 rows": (X, y),
        "2,000 rows, 500 columns": planted(2000, 500),
        "10,000 rows, an identifier": (X.with_columns(id=pl.format("n{}", pl.int_range(len(y)))), y),
        "10,000 rows, text of 10,000 values": planted(10_000, values=10_000),
        "10,000 rows, 100 classes": planted(10_000, classes=100),
        "10,000 rows, 30% missing": planted(10_000, missing=0.3),
        "10,000 rows, pandas object columns": (X.to_pandas().astype(object), y),
    }
    return Figures(
        "Rule learners on awkward tables",
        "Made-up tables of 20 columns with 5% of the labels redrawn. One fit, and the rules in brackets. "
        "PRISM writes a rule for every noisy row or two, so its work grows with the square of the rows.",
        ["Table", *SHAPE_LEARNERS],
        [
            [name, *(_fit_cell(learner, *table) for learner in SHAPE_LEARNERS)]
            for name, table in shapes.items()
        ],
    )


def _fit_cell(learner: str, X: pl.DataFrame, y: pl.Series) -> str:
    model = getattr(learn, learner)()
    (seconds,) = race(lambda: model.fit(X, y), repeats=1)
    return f"{duration(seconds)} ({len(model.rules_)})"


def _million_rows() -> Figures:
    rows = []
    for learner in ("Ripper", "AutoRules"):
        child = subprocess.run(
            [sys.executable, "-m", __name__, learner], capture_output=True, check=True, cwd=ROOT
        )
        seconds, megabytes, rules, accuracy = json.loads(child.stdout)
        target = f"a minute and 2 GB: {'met' if seconds <= 60 and megabytes <= 2000 else 'missed'}"
        rows.append([learner, duration(seconds), f"{megabytes:.0f} MB", rules, f"{accuracy:.2%}", target])
    return Figures(
        "Rule learners on a million rows",
        "15 continuous and 5 text columns, with 5% of the labels redrawn. Memory is the peak of the whole "
        "process, table included. Accuracy is on 50,000 other rows.",
        ["Learner", "Fit", "Memory", "Rules", "Accuracy", "Target"],
        rows,
    )


def _first_command() -> Figures:
    table = ROOT / "rulesets" / "jugar.csv"
    commands = {
        f"ruleengine learn jugar.csv --algorithm {name}": (
            "-m",
            "ruleengine",
            "learn",
            table,
            "--algorithm",
            name,
        )
        for name in ("prism", "auto")
    } | {'python -c "import sklearn.tree"': ("-c", "import sklearn.tree")}
    return Figures(
        "Learning from the command line",
        "The whole process on a 14-row table, best of three.",
        ["Command", "Time"],
        [
            [f"`{name}`", duration(min(measure_process(sys.executable, *words)[0] for _ in range(3)))]
            for name, words in commands.items()
        ],
    )


if __name__ == "__main__":
    inputs, labels = planted(1_050_000)
    start = time.perf_counter()
    fitted = getattr(learn, sys.argv[1])().fit(inputs[:1_000_000], labels[:1_000_000])
    elapsed = time.perf_counter() - start
    # Unlike getrusage, this peak leaves out the parent's.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    held_out = fitted.score(inputs[1_000_000:], labels[1_000_000:])
    print(json.dumps([elapsed, peak, len(fitted.rules_), held_out]))
