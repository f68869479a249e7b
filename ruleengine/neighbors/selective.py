"""SNN: few rows, such that each row has a kept classmate nearer than any row of another class. This is set cover."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.distance.index import Index
from ruleengine.distance.layout import spatial_order
from ruleengine.distance.sketch import Sketch
from ruleengine.distance.terms import Floats, Integers, Terms, ranked_total
from ruleengine.jit import kernel
from ruleengine.language.messages import msg
from ruleengine.neighbors.class_distances import other_class_totals

Mask = NDArray[np.bool_]

# A larger class is covered one region at a time, so that no matrix grows with the table.
_REGION = 2048


def snn(terms: Terms, points: Floats, labels: Integers) -> Integers:
    reaches = other_class_totals(terms, points, labels)
    kept = []
    with progress.task(msg("Selecting"), len(points)) as advance:
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            kept.append(members[_cover_class(terms, points[members], reaches[members])])
            advance(len(members))
    return np.sort(np.concatenate(kept))


def _cover_class(terms: Terms, points: Floats, reaches: Floats) -> Integers:
    order = spatial_order(Sketch(terms, points).place(points))
    chosen = np.empty(0, np.int64)
    for first in range(0, len(order), _REGION):
        candidates = rows = np.sort(order[first : first + _REGION])
        if len(chosen):
            rows = rows[Index(terms, points[chosen]).nearest(points[rows], 1).totals[:, 0] >= reaches[rows]]
        serves = np.empty((len(rows), len(candidates)), np.bool_)
        _fill_serves.sized(serves.size * points.shape[1] * 4)(
            terms, points, reaches, rows, candidates, serves
        )
        # A row is kept if a row of another class is at distance 0, since no classmate can be nearer.
        servable = serves.any(axis=1)
        chosen = np.concatenate([chosen, rows[~servable], candidates[set_cover(serves[servable])]])
    return np.unique(chosen)


@kernel
def _fill_serves(
    terms: Terms, points: Floats, reaches: Floats, rows: Integers, candidates: Integers, serves: Mask
) -> None:
    for place, row in enumerate(rows):
        for column, candidate in enumerate(candidates):
            serves[place, column] = ranked_total(terms, points, row, points, candidate) < reaches[row]


def set_cover(serves: Mask) -> Integers:
    """Columns that between them serve every row: all that the exact reductions settle, then greedily."""
    columns, chosen = np.arange(serves.shape[1]), []
    shape = None
    while len(serves) and shape != serves.shape:
        shape = serves.shape
        forced = serves[serves.sum(axis=1) == 1].any(axis=0)
        chosen += columns[forced].tolist()
        serves = serves[~serves[:, forced].any(axis=1)]
        useful = serves.sum(axis=0) > 0
        useful[useful] = ~_inside_another(serves[:, useful].T)
        serves, columns = serves[:, useful], columns[useful]
        serves = serves[~_inside_another(~serves)]
    gains, unserved = serves.sum(axis=0), np.ones(len(serves), np.bool_)
    while unserved.any():
        best = int(gains.argmax())
        chosen.append(columns[best])
        served = unserved & serves[:, best]
        gains -= serves[served].sum(axis=0)
        unserved &= ~served
    return np.array(chosen, np.int64)


def _inside_another(sets: Mask) -> Mask:
    """Which rows are a subset of another row; of equal ones, all but the first."""
    members = sets.astype(np.float32)
    inside = members @ members.T == members.sum(axis=1)[:, None]
    earlier = np.tri(len(sets), k=-1, dtype=np.bool_)
    redundant: Mask = (inside & (earlier | ~inside.T)).any(axis=1)
    return redundant
