"""Generated tables for the tree learners. As a program, it takes ALGORITHM SHAPE ROWS and fits one."""

from __future__ import annotations

import sys

import numpy as np
import polars as pl

from ruleengine.data.encode import build_table
from ruleengine.learn.problem import pose_table
from ruleengine.learn.registry import make_learner

SHAPES = ("plain", "500 columns", "an identifier", "10,000 values", "100 classes", "30% missing")


def table(shape: str, rows: int, numeric: bool = False) -> pl.DataFrame:
    """Normal columns, of which five bear on the target, with noise that no model can remove."""
    random = np.random.default_rng(0)
    cells = random.normal(size=(500 if shape == "500 columns" else 20, rows))
    score = cells[0] + cells[1] * cells[2] + np.sin(2 * cells[3]) + (cells[4] + random.normal(size=rows)) / 2
    if shape == "30% missing":
        cells[random.random(cells.shape) < 0.3] = np.nan
    columns = {f"x{number}": column for number, column in enumerate(cells)}
    if shape == "an identifier":
        columns["id"] = np.array([f"c{row}" for row in range(rows)])
    if shape == "10,000 values":
        towns = random.integers(10_000, size=rows)
        columns["town"] = np.char.add("t", towns.astype(str))
        score += towns % 3 == 0
    classes = 100 if shape == "100 classes" else 2
    labels = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    return pl.DataFrame({**columns, "target": score if numeric else labels}, nan_to_null=True)


def fit(algorithm: str, frame: pl.DataFrame) -> int:
    """The number of rules learned."""
    learner = make_learner(algorithm)
    return len(learner.learn(pose_table(build_table(frame), numeric=not learner.classifies)))


if __name__ == "__main__":
    fit(sys.argv[1], table(sys.argv[2], int(sys.argv[3]), numeric=sys.argv[1] == "m5"))
