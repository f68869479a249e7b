"""Small random tables, and what the tests ask of rules on them."""

from pathlib import Path

import numpy as np
import polars as pl
from hypothesis import strategies as st

from ruleengine import Engine

RULESETS = Path(__file__).parents[2] / "rulesets"
seeds = st.integers(0, 2**32 - 1)


def random_table(seed, rows=60, gaps=0.15):
    """Numbers, text and a boolean, with a noisy class that depends on them."""
    random = np.random.default_rng(seed)
    cells = {
        "n": random.integers(0, 8, rows).astype(float),
        "x": random.normal(size=rows).round(2),
        "color": random.choice(["rojo", "verde", "azul", "gris"], rows, p=[0.4, 0.3, 0.2, 0.1]),
        "b": random.random(rows) < 0.5,
    }
    score = cells["n"] / 4 + cells["x"] * np.where(cells["b"], 1, -1) + (cells["color"] == "verde") * 1.5
    labels = np.array(["a", "b", "c"])[np.digitize(score + random.normal(size=rows) / 2, [0.5, 2])]
    columns = [
        pl.Series(name, own).scatter(np.sort(random.permutation(rows)[: round(gaps * rows)]), None)
        for name, own in cells.items()
    ]
    return pl.DataFrame(columns), pl.Series("y", labels)


def strange_rows(seed):
    """Rows with many gaps."""
    frame, _ = random_table(seed, rows=80, gaps=0.3)
    return frame.with_columns(pl.col("color").replace("gris", "azul"))


def held(rules, frame):
    """A line for each rule: the rows that meet its condition."""
    inspection = Engine(rules).inspect_table(frame)
    return np.array([inspection.held(position) for position in range(len(rules))])
