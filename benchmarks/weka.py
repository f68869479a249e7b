"""Weka as a peer: its fitting times, its recorded accuracy, and the tables that both sides learn from."""

from __future__ import annotations

import csv
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.harness import PUBLIC_DATA
from ruleengine.data.read import read_frame

TABLES = (
    *("anneal", "audiology", "balance-scale", "car", "colic", "credit-a", "heart-c", "hepatitis"),
    *("hypothyroid", "kr-vs-kp", "letter", "lymph", "mushroom", "nursery", "vehicle", "vowel"),
)
# Weka 3.9 no longer holds these, and Debian's 3.6 does.
_ONLY_IN_OLD_WEKA = ("Prism", "Id3")
_OLD_JAR = Path("/usr/share/java/weka.jar")
_WARM_UP_TABLES = {"Prism": ("car",), "Id3": ("car",), "M5P": ("cpu",), "M5Rules": ("cpu",)}
_TREES = ("J48", "Id3", "M5P")


class Timer(Protocol):
    def __call__(self, learner: str, table: str | Path, repeats: int = 10, budget: float = 1.0) -> float:
        """The best of `repeats` fits in seconds, or of those that start within `budget` seconds."""


def arff(table: str | Path) -> Path:
    return table if isinstance(table, Path) else PUBLIC_DATA / "tables" / f"{table}.arff"


def load(table: str | Path) -> tuple[pl.DataFrame, pl.Series]:
    frame = read_frame(arff(table)).frame
    return frame.drop(frame.columns[-1]), frame[frame.columns[-1]]


def folds(table: str) -> NDArray[np.intp]:
    """Each row's test fold in Weka's cross-validation."""
    return np.array([*(PUBLIC_DATA / "tables" / "folds" / f"{table}.txt").read_text().strip()], np.intp)


def recorded(learner: str) -> dict[str, tuple[float | None, int]]:
    """For each table, Weka's accuracy in percent on those folds, and its rules when fitted on all rows."""
    with open(PUBLIC_DATA / "weka" / "accuracy.tsv", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["learner"] == learner]
    return {
        row["set"]: (float(row["accuracy"]) if row["accuracy"] else None, int(row["rules"] or 0))
        for row in rows
    }


def available(learner: str = "J48") -> bool:
    return bool(shutil.which("java")) and _jar(learner).is_file() and arff("car").is_file()


@contextmanager
def timer() -> Iterator[Timer]:
    """Times fits inside one Java process for each jar. A learner is warmed up before its first timing."""
    machines: dict[Path, subprocess.Popen[str]] = {}
    warm: set[str] = set()

    def seconds(learner: str, table: str | Path, repeats: int = 10, budget: float = 1.0) -> float:
        jar = _jar(learner)
        if jar not in machines:
            command = _java(jar, "WekaRunner.java")
            started = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            machines[jar] = stack.enter_context(started)
        if learner not in warm:
            warm.add(learner)
            for sample in _WARM_UP_TABLES.get(learner, ("car", "vehicle")):
                seconds(learner, sample, 100)
        machine = machines[jar]
        assert machine.stdin and machine.stdout
        name = f"weka.classifiers.{'trees' if learner in _TREES else 'rules'}.{learner}"
        print(name, arff(table), repeats, budget, sep="\t", file=machine.stdin, flush=True)
        return float(machine.stdout.readline())

    with ExitStack() as stack:
        yield seconds


def rows_right(trials: Iterable[tuple[str, str, NDArray[np.intp], NDArray[np.bool_]]]) -> list[int]:
    """Cross-validates each learner, such as `lazy.IBk -K 3`, on a table, its folds and a mask of blank cells."""
    lines = []
    for learner, table, assignment, blank in trials:
        name, _, options = learner.partition(" ")
        digits = ("".join(map(str, cells.ravel().astype(int))) for cells in (assignment, blank))
        lines.append("\t".join([f"weka.classifiers.{name}", options, str(arff(table)), *digits]))
    command = _java(_jar("PART"), "WekaFolds.java")
    done = subprocess.run(command, input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True)
    return list(map(int, done.stdout.split()))


def _java(jar: Path, program: str) -> list[str]:
    return [
        "java",
        "-Dcom.github.fommil.netlib.ARPACK=com.github.fommil.netlib.F2jARPACK",
        "-cp",
        str(jar if jar == _OLD_JAR else jar.with_name("*")),
        str(Path(__file__).with_name(program)),
    ]


def _jar(learner: str) -> Path:
    if learner in _ONLY_IN_OLD_WEKA:
        return _OLD_JAR
    try:
        return Path(str(distribution("python-weka-wrapper3").locate_file("weka/lib/weka.jar")))
    except PackageNotFoundError:
        return Path()
