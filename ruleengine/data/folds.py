"""Seeded, stratified folds for cross-validation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.frames import to_series
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

Rows = NDArray[np.intp]


def stratified_folds(labels: Any, folds: int = 10, seed: int = 0) -> Rows:
    """Each row's fold. Folds differ by at most one row, in all and within each class."""
    series = to_series(labels)
    rows = len(series)
    if folds < 2:
        raise RuleError(msg("cross-validation needs at least 2 folds, not {folds}", folds=folds))
    if folds > rows:
        raise RuleError(
            msg("{rows} rows cannot fill {folds} folds", rows=rows, folds=folds),
            hint=msg("ask for fewer folds"),
        )
    if seed < 0:
        raise RuleError(msg("the seed must be 0 or more, not {seed}", seed=seed))
    # Classes go by first appearance, so the folds do not depend on how labels are spelled or coded.
    ranks = series.rank("dense").fill_null(0).to_numpy()
    _, first_rows, classes = np.unique(ranks, return_index=True, return_inverse=True)
    # RandomState's stream is frozen across NumPy versions.
    shuffled = np.random.RandomState(seed % 2**32).permutation(rows)
    dealt = shuffled[np.argsort(first_rows[classes][shuffled], kind="stable")]
    assignment = np.empty(rows, np.intp)
    assignment[dealt] = np.arange(rows) % folds
    return assignment


def target_folds(target: NDArray[Any], numeric: bool, folds: int, seed: int) -> Rows:
    """Stratified folds by class or, for a quantity, by runs of neighbouring values."""
    strata = target.argsort(kind="stable").argsort() // max(folds, 1) if numeric else target
    return stratified_folds(strata, folds, seed)


def splits(assignment: NDArray[Any]) -> Iterator[tuple[Rows, Rows]]:
    """The training rows and the test rows of each fold."""
    for fold in np.unique(assignment):
        held_out = assignment == fold
        yield np.flatnonzero(~held_out), np.flatnonzero(held_out)
