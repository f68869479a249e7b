"""C4.5, PART and M5 beside Weka, and every tree learner on large and awkward tables."""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import trees_tables, weka
from benchmarks.harness import Figures, duration, measure_process, race, times
from ruleengine.data.options import output_format
from ruleengine.data.write import write_file
from ruleengine.learn import C45, M5, Part

_LETTER_TARGETS = {"J48": 2, "PART": 5}
_FIT = (sys.executable, "-m", "benchmarks.trees_tables")


def sweeps() -> Iterator[Figures]:
    # Loads the kernels, so that small tables run as they do in a warmed process.
    for algorithm in ("c45", "part", "c45rules"):
        trees_tables.fit(algorithm, trees_tables.table("30% missing", 2000))
    if weka.available():
        with weka.timer() as seconds:
            yield _beside_weka("C4.5", C45, "J48", seconds)
            yield _beside_weka("PART", Part, "PART", seconds)
            yield _model_trees(seconds)
    yield _shapes()
    yield _part_growth()
    yield _processes()


def _beside_weka(name: str, learner: type, peer: str, seconds: weka.Timer) -> Figures:
    rows = []
    for table in weka.TABLES:
        inputs, labels = weka.load(table)
        model = learner()
        theirs = seconds(peer, table, budget=3.0 if table == "letter" else 0.3)
        (ours,) = race(partial(model.fit, inputs, labels), repeats=3)
        needed = _LETTER_TARGETS[peer] if table == "letter" else 1
        target = f"{needed}×" if needed > 1 else "1×, or under 50 ms"
        met = theirs / ours >= needed or (needed == 1 and ours < 0.05)
        counts = f"{len(model.rules_)} / {weka.recorded(peer)[table][1]}"
        rows.append(
            (
                table,
                duration(ours),
                duration(theirs),
                times(theirs / ours),
                target,
                "yes" if met else "no",
                counts,
            )
        )
    return Figures(
        f"{name} beside Weka's {peer}",
        "Best times after warming up. Ours is from a data frame to a ruleset with its figures; Weka's is "
        "`buildClassifier` on loaded instances.",
        ("table", "ruleengine", "Weka", "speed-up", "target", "met", "rules, ours / Weka's"),
        rows,
    )


def _model_trees(seconds: weka.Timer) -> Figures:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        tables: dict[str, str | Path] = {"cpu": "cpu"}
        for size in (2000, 20_000):
            tables[f"generated, {size:,} rows"] = path = Path(folder, f"{size}.arff")
            write_file([trees_tables.table("plain", size, numeric=True)], path, output_format(path))
        for name, table in tables.items():
            inputs, numbers = weka.load(table)
            (ours,) = race(partial(M5().fit, inputs, numbers), repeats=2)
            theirs = seconds("M5P", table)
            rows.append((name, duration(ours), duration(theirs), times(theirs / ours)))
    return Figures(
        "M5 beside Weka's M5P",
        "Best times after warming up. The two are different learners of the same kind of model.",
        ("table", "ruleengine", "Weka", "speed-up"),
        rows,
    )


def _shapes() -> Figures:
    algorithms = ("id3", "c45", "c45rules", "part", "m5")
    rows = []
    for shape in trees_tables.SHAPES:
        for size in (500, 5000) if shape == "500 columns" else (1000, 10_000):
            cells = []
            for algorithm in algorithms:
                frame = trees_tables.table(shape, size, numeric=algorithm == "m5")
                start = time.perf_counter()
                rules = trees_tables.fit(algorithm, frame)
                cells.append(f"{duration(time.perf_counter() - start)} ({rules:,})")
            rows.append((shape, f"{size:,}", *cells))
    return Figures(
        "Tree learners on awkward tables",
        "One fit each, with the number of rules in brackets. The plain table has 20 noisy numeric columns "
        "and two classes; M5 learns the number behind the classes.",
        ("table", "rows", *algorithms),
        rows,
    )


def _part_growth() -> Figures:
    small, large = (trees_tables.table("100 classes", rows) for rows in (1000, 10_000))
    seconds = race(*(partial(trees_tables.fit, "part", frame) for frame in (small, large)), repeats=4)
    return Figures(
        "PART with 100 classes",
        "Best of four fits on 20 noisy numeric columns.",
        ("1,000 rows", "10,000 rows", "growth", "target"),
        [(*map(duration, seconds), times(seconds[1] / seconds[0]), "at most 15×")],
    )


def _first_evaluation() -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as folder:
        trees_tables.table("plain", 500).write_csv(table := Path(folder, "table.csv"))
        command = (sys.executable, "-m", "ruleengine", "evaluate", table)
        seconds, megabytes = measure_process("env", f"NUMBA_CACHE_DIR={folder}", *command)
    job = "`evaluate` of the usual learners on 500 rows, first run with nothing compiled"
    return job, duration(seconds), f"{megabytes:.0f} MB", "6 s", "yes" if seconds < 6 else "no"


def _processes() -> Figures:
    seconds, megabytes = measure_process(*_FIT, "c45", "plain", 1_000_000)
    met = "yes" if seconds < 60 and megabytes < 2000 else "no"
    rows = [("c45, a million rows × 20 columns", duration(seconds), f"{megabytes:.0f} MB", "60 s, 2 GB", met)]
    for algorithm in ("c45", "part", "c45rules"):
        with tempfile.TemporaryDirectory() as cache:
            seconds, megabytes = measure_process(
                "env", f"NUMBA_CACHE_DIR={cache}", *_FIT, algorithm, "30% missing", 2000
            )
        met = "yes" if seconds < 20 else "no"
        rows.append(
            (
                f"{algorithm}, first run with nothing compiled",
                duration(seconds),
                f"{megabytes:.0f} MB",
                "20 s",
                met,
            )
        )
    rows.append(_first_evaluation())
    return Figures(
        "Tree learners as whole processes",
        "Time and peak memory of a process that generates a noisy table and learns from it.",
        ("job", "time", "memory", "target", "met"),
        rows,
    )
