"""Seeded tables for the neighbour suites. Run as a module, it is the process whose memory is measured."""

from __future__ import annotations

import numpy as np
import polars as pl


def numeric(rows: int, columns: int, classes: int = 2, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping Gaussian classes."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    centres = random.normal(size=(classes, columns)) * 2 / np.sqrt(max(1, columns))
    return random.normal(size=(rows, columns)) + centres[y], y


def mixed(
    rows: int, numbers: int = 6, texts: int = 6, values: int = 6, classes: int = 2, missing: float = 0.0
) -> tuple[pl.DataFrame, np.ndarray]:
    X, y = numeric(rows, numbers, classes)
    random = np.random.default_rng(1)
    columns = [pl.Series(f"n{place}", X[:, place]) for place in range(numbers)]
    for place in range(texts):
        codes = (random.integers(values, size=rows) * (random.random(rows) < 0.7) + y + place) % values
        columns.append(("v" + pl.Series(codes).cast(pl.String)).alias(f"t{place}"))
    gaps = (np.flatnonzero(random.random(rows) < missing) for _ in columns)
    return pl.DataFrame([column.scatter(gap, None) for column, gap in zip(columns, gaps, strict=True)]), y


def awkward(rows: int) -> dict[str, tuple[pl.DataFrame, np.ndarray]]:
    X, y = mixed(rows)
    return {
        "usual": (X, y),
        "500 columns (a fifth of the rows)": mixed(rows // 5, 400, 100),
        "an identifier": (X.with_columns(id=pl.format("p{}", pl.int_range(rows))), y),
        "10,000 distinct values": mixed(rows, texts=1, values=10_000),
        "100 classes": mixed(rows, classes=100),
        "30% missing": mixed(rows, missing=0.3),
        "27 patterns": mixed(rows, 0, 3, 3),
    }


if __name__ == "__main__":
    from ruleengine.neighbors import KNN

    X, y = numeric(110_000, 50)
    KNN().fit(X[:100_000], y[:100_000]).predict(X[100_000:])
