"""Condensing: keeps enough rows for 1-NN to classify them all.

A row is right only if no kept row of another class is as near as its nearest, so the result holds however
ties are broken.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.distance.index import Index
from ruleengine.distance.layout import WIDTH
from ruleengine.distance.search import TIED_LABELS, TIED_ROWS, Found, Stored, Tree, walk
from ruleengine.distance.sketch import Singles
from ruleengine.distance.terms import Floats, Integers, Terms, ranked_total
from ruleengine.jit import kernel
from ruleengine.language.messages import msg

Mask = NDArray[np.bool_]

# Up to this many pairs, comparing rows one by one is quicker than building an index.
_PAIRS_WORTH_A_SEARCH = 150_000


class _Nearest(NamedTuple):
    """By row: its total to the nearest kept row, and whether a row of another class is that near."""

    totals: Floats
    wrong: Mask


def _has_other_class(found: Found, stored_labels: Integers, labels: Integers) -> Mask:
    """Whether any nearest row has another class."""
    columns = np.minimum(TIED_LABELS + labels, found.tied.shape[1] - 1)
    tied_with_other_class = found.tied[:, TIED_ROWS] != found.tied[np.arange(len(labels)), columns]
    wrong: Mask = (stored_labels[found.rows[:, 0]] != labels) | tied_with_other_class
    return wrong


class _Store:
    """Kept rows in the order that they came. A pass compares rows only with those kept since the last began."""

    def __init__(self, terms: Terms, points: Floats, labels: Integers, seeds: Integers) -> None:
        self._terms, self._points, self._labels = terms, points, labels
        self._rows = np.empty(len(points), np.int64)
        self._rows[: len(seeds)] = seeds
        self._size, self._compared_with_all = len(seeds), 0
        self._nearest = _Nearest(np.full(len(points), np.inf), np.ones(len(points), np.bool_))

    @property
    def kept(self) -> Integers:
        return np.sort(self._rows[: self._size])

    def absorb(self) -> bool:
        """One pass, which keeps each row that those kept before it misclassify. Says whether it kept any."""
        rows, before = np.delete(np.arange(len(self._points)), self._rows[: self._size]), self._size
        self._compare(rows, self._compared_with_all)
        self._compared_with_all = before
        with progress.task(msg("Condensing"), len(rows)) as advance:
            self._absorb(rows, advance)
        return self._size > before

    def _absorb(self, rows: Integers, advance: progress.Advance) -> None:
        """Goes through rows that were compared with all kept rows so far.

        A long run is halved, so that one search compares the second half with all that the first half adds.
        """
        start = self._size
        pairs = len(rows) * np.count_nonzero(self._nearest.wrong[rows])
        if pairs > _PAIRS_WORTH_A_SEARCH:
            first, second = np.array_split(rows, 2)
            self._absorb(first, advance)
            self._compare(second, start)
            self._absorb(second, advance)
        else:
            self._size = _admit.sized(pairs * self._points.shape[1])(
                self._terms, self._points, self._labels, rows, self._nearest, self._rows, start
            )
            advance(len(rows))

    def _compare(self, rows: Integers, since: int) -> None:
        newcomers = self._rows[since : self._size]
        if not len(rows) or not len(newcomers):
            return
        labels = self._labels[newcomers]
        found = Index(self._terms, self._points[newcomers], labels).nearest(self._points[rows], 1)
        new, wrong = found.totals[:, 0], _has_other_class(found, labels, self._labels[rows])
        old = self._nearest.totals[rows]
        self._nearest.wrong[rows] = (wrong & (new <= old)) | (self._nearest.wrong[rows] & (old <= new))
        self._nearest.totals[rows] = np.minimum(old, new)


@kernel
def _admit(
    terms: Terms,
    points: Floats,
    labels: Integers,
    rows: Integers,
    nearest: _Nearest,
    kept: Integers,
    start: int,
) -> int:
    size = start
    for row in rows:
        least, wrong = nearest.totals[row], nearest.wrong[row]
        for place in range(start, size):
            total = ranked_total(terms, points, row, points, kept[place])
            if total <= least:
                wrong = labels[kept[place]] != labels[row] or (wrong and total == least)
                least = total
        if wrong:
            kept[size] = row
            size += 1
    return size


def ib2(terms: Terms, points: Floats, labels: Integers, already_kept: int = 0) -> Integers:
    """One pass. The first `already_kept` rows come from an earlier one."""
    store = _Store(terms, points, labels, np.arange(already_kept))
    store.absorb()
    return store.kept


def cnn(terms: Terms, points: Floats, labels: Integers, seeds: Integers | None = None) -> Integers:
    """Passes until one keeps nothing. Without `seeds`, they start from each class's first row."""
    store = _Store(terms, points, labels, np.unique(labels, return_index=True)[1] if seeds is None else seeds)
    while store.absorb():
        pass
    return store.kept


def rnn(terms: Terms, points: Floats, labels: Integers) -> Integers:
    kept = cnn(terms, points, labels)
    index = Index(terms, points[kept], labels[kept])
    found = index.nearest(points, 1)
    wrong = _has_other_class(found, labels[kept], labels)
    # A correct row can go wrong only by losing its nearest kept row, its owner. Misclassified kept rows always stay.
    owners, staying = np.where(wrong, -1, found.rows[:, 0]), wrong[kept]
    coordinates = index.sketch.place(points)
    _release.sized(index.steps(len(points)))(
        terms,
        index.stored,
        index.tree,
        points,
        coordinates,
        labels,
        labels[kept],
        index.slots,
        owners,
        staying,
        found,
    )
    return kept[staying]


@kernel
def _release(
    terms: Terms,
    stored: Stored,
    tree: Tree,
    points: Floats,
    coordinates: Singles,
    labels: Integers,
    kept_labels: Integers,
    slots: Integers,
    owners: Integers,
    staying: Mask,
    found: Found,
) -> None:
    """Takes out each kept row unless a row that it owns would go wrong; those pass to their next nearest."""
    first_owned, next_owned = np.empty(len(slots), np.int64), np.empty(len(points), np.int64)
    for owner in range(len(slots)):
        first_owned[owner] = -1
    for row in range(len(points)):
        if owners[row] >= 0:
            next_owned[row], first_owned[owners[row]] = first_owned[owners[row]], row
    for owner in range(len(slots)):
        leaf, place = slots[owner] // WIDTH, slots[owner] % WIDTH
        stored.absences[leaf, place] = np.inf
        row = first_owned[owner]
        while row >= 0 and not staying[owner]:
            walk(terms, stored, tree, points, coordinates, row, row + 1, found)
            next_nearest = found.rows[row, 0]
            alone = found.tied[row, TIED_ROWS] == found.tied[row, TIED_LABELS + labels[row]]
            staying[owner] = next_nearest < 0 or kept_labels[next_nearest] != labels[row] or not alone
            row = next_owned[row]
        if staying[owner]:
            stored.absences[leaf, place] = 0.0
            continue
        row = first_owned[owner]
        while row >= 0:
            following, next_nearest = next_owned[row], found.rows[row, 0]
            next_owned[row], first_owned[next_nearest] = first_owned[next_nearest], row
            row = following
