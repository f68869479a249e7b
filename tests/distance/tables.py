"""Random mixed tables, and the distances worked out the slow way."""

import math
from collections import Counter

import numpy as np
import polars as pl

METRICS = ["hvdm", "heom", "euclidean", "manhattan", "chebyshev", "overlap", "vdm", "svdm"]


def mixed(rows, seed=0, numbers=2, texts=2, missing=0.0, classes=3, grid=False, values=4):
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    columns = {}
    for n in range(numbers):
        cells = random.normal(size=rows) + y * (n % 2)
        columns[f"n{n}"] = (cells.round() if grid else cells).tolist()
    for n in range(texts):
        columns[f"t{n}"] = [
            f"v{code}" for code in (random.integers(values, size=rows) + y * (n % 2)) // 2 + y // 2
        ]
    for cells in columns.values():
        for row in np.flatnonzero(random.random(rows) < missing):
            cells[row] = None
    return pl.DataFrame(columns), np.array([f"c{label}" for label in y])


def shares(cells, y, value):
    counts = Counter(label for cell, label in zip(cells, y, strict=True) if cell == value)
    return np.array([counts[label] / max(1, counts.total()) for label in sorted(set(y))])


def slow_distance(metric, X, y, left, right):
    parts = []
    for column, a, b in zip(X.get_columns(), left, right, strict=True):
        absent = a is None or b is None
        if column.dtype == pl.String and metric in ("hvdm", "svdm"):
            apart = shares(column, y, a) - shares(column, y, b)
            parts.append(abs(apart).sum() if metric == "svdm" else 1 if absent else math.hypot(*apart))
        elif column.dtype == pl.String or metric == "overlap":
            parts.append(float(absent or a != b))
        else:
            span = column.max() - column.min()
            scale = {"heom": span, "svdm": span, "hvdm": 4 * column.std(ddof=0)}.get(metric, 1)
            parts.append(
                {"heom": 1, "hvdm": 1, "svdm": 0}.get(metric, span) if absent else abs(a - b) / scale
            )
    if metric in ("manhattan", "overlap", "chebyshev"):
        return max(parts) if metric == "chebyshev" else sum(parts)
    return math.hypot(*parts) ** (2 if metric == "svdm" else 1)


def ranked(distance, X, Y=None):
    """All distances, with float noise rounded away so that ties show."""
    return np.asarray(distance.pairwise(X, Y)).round(9)
