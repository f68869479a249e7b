"""Made-up and bundled tables for the learners."""

from __future__ import annotations

import numpy as np
import polars as pl

Labelled = tuple[pl.DataFrame, pl.Series]


def planted(
    rows: int,
    columns: int = 20,
    *,
    noise: float = 0.05,
    classes: int = 3,
    values: int = 8,
    missing: float = 0.0,
) -> Labelled:
    """Numbers, and text in every fourth column. Eight rules give the class; some labels are then redrawn."""
    random = np.random.default_rng(7)
    numbers = random.random((columns, rows))
    y = np.zeros(rows, np.intp)
    for rule in range(8):
        tested = random.choice(min(columns, 12), 3, replace=False)
        held = (numbers[tested] < random.uniform(0.3, 0.6, 3)[:, None]).all(axis=0)
        y[held] = 1 + rule % (classes - 1)
    if classes > 9:
        y = (y + 10 * (numbers[0] * classes / 10).astype(np.intp)) % classes
    redrawn = random.random(rows) < noise
    y[redrawn] = random.integers(classes, size=redrawn.sum())
    words = pl.Series([f"v{n}" for n in range(values)])
    cells = {}
    for position, column in enumerate(numbers):
        series = words.gather((column * values).astype(np.intp)) if position % 4 == 3 else pl.Series(column)
        cells[f"a{position}"] = series.scatter(np.flatnonzero(random.random(rows) < missing), None)
    return pl.DataFrame(cells), pl.Series("clase", [f"c{n}" for n in range(classes)]).gather(y)


def unseen() -> dict[str, Labelled]:
    from sklearn import datasets

    arrays = {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "two moons, 200 noisy rows": datasets.make_moons(200, noise=0.35, random_state=0),
        "clusters, 300 rows, 20% noise": datasets.make_classification(
            300, 20, n_informative=5, flip_y=0.2, random_state=0
        ),
    }
    X, progression = datasets.load_diabetes(return_X_y=True)
    arrays["diabetes, above the median"] = (X, progression > np.median(progression))
    return {
        name: (pl.DataFrame(X, orient="row"), pl.Series("clase", y)) for name, (X, y) in arrays.items()
    } | {
        "rules, 100 rows, 10% noise": planted(100, 8, noise=0.1, classes=2),
        "rules, 300 rows, 30% noise": planted(300, noise=0.3, classes=2),
        "rules, 1,000 rows, 20% noise, 10% missing": planted(1000, noise=0.2, missing=0.1),
    }
