"""Puts rows back into a reduced table, until k-NN does well with that table alone.

Kept rows lie on the borders between classes, so a distance that is fitted on them alone gets other class shares
and scales than the one that chose them. A file or a pipeline passes on nothing but the rows.
"""

from __future__ import annotations

import numpy as np

from ruleengine.distance.distance import Distance
from ruleengine.distance.metrics import Space
from ruleengine.distance.terms import Integers
from ruleengine.neighbors.condensing import Mask, cnn
from ruleengine.neighbors.examples import Examples
from ruleengine.neighbors.model import Choices, fit_model

# The share of all rows that the change of distance may cost.
_TOLERATED_LOSS = 0.01
# Each row that returns corrects the distance for the others, so a table grows by only this share at a time.
_GROWTH = 0.15


def restore_accuracy(
    examples: Examples, kept: Integers, own: Distance, whole: Distance, count: int
) -> Integers:
    """Adds rows that `own`, fitted on the kept rows, gets wrong and the fitted `whole` got right."""
    dropped = _dropped(examples, kept)
    wrong_before = _misclassified(examples, kept, whole, count, dropped)
    while len(dropped):
        wrong = _misclassified(examples, kept, own, count, dropped)
        if wrong.sum() - wrong_before.sum() <= _TOLERATED_LOSS * examples.table.rows:
            break
        lost = np.flatnonzero(wrong & ~wrong_before)
        returning = lost[: min(int(_GROWTH * len(kept)), len(lost) // 2) + 1]
        kept = np.union1d(kept, dropped[returning])
        dropped, wrong_before = np.delete(dropped, returning), np.delete(wrong_before, returning)
    return kept


def restore_consistency(examples: Examples, kept: Integers, own: Distance, whole: Distance) -> Integers:
    """Goes on condensing until 1-NN gets every row right under both distances."""

    def condensed(space: Space, seeds: Integers) -> Integers:
        return cnn(space.terms, space.points(examples.table), examples.labels, seeds)

    while True:
        wider = condensed(own.space_for(examples.table.take(kept), examples.labels[kept]), kept)
        if len(wider) == len(kept):
            # Values with equal shares among the kept rows make those clash, until other rows tell them apart.
            now, before = (_misclassified(examples, kept, distance, 1, kept) for distance in (own, whole))
            wider = np.union1d(kept, _dropped(examples, kept)[: np.count_nonzero(now & ~before)])
        if len(wider) == len(kept):
            return kept
        kept = condensed(whole.space, wider)


def _dropped(examples: Examples, kept: Integers) -> Integers:
    """Shuffled, so that a sorted table does not give all its first rows back."""
    return np.random.RandomState(0).permutation(np.delete(np.arange(examples.table.rows), kept))


def _misclassified(
    examples: Examples, kept: Integers, distance: Distance, count: int, rows: Integers
) -> Mask:
    model = fit_model(examples.take(kept), Choices([distance], [count]))
    wrong: Mask = model.winners(examples.table.take(rows)) != examples.labels[rows]
    return wrong
