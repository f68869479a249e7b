"""DROP1 to DROP5: a row goes if its associates, which list it as a neighbour, do as well without it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.distance.index import Index
from ruleengine.distance.layout import WIDTH
from ruleengine.distance.search import Found, Stored, Tree, walk
from ruleengine.distance.sketch import Singles
from ruleengine.distance.terms import Floats, Integers, Terms
from ruleengine.jit import inner_kernel, kernel
from ruleengine.language.messages import msg
from ruleengine.neighbors.class_distances import other_class_totals
from ruleengine.neighbors.editing import majority, misclassified

# Neighbours fetched beyond those listed, so that most refills need no search.
_SPARE = 12
_VISITS_AT_ONCE = 2048


class _Lists(NamedTuple):
    """Each row's nearest kept rows, of which the first `voters + 1` are its list.

    A row has a link for each place in its list. The links to one neighbour form a chain: its associates.
    """

    voters: int
    labels: Integers
    kept: NDArray[np.bool_]
    sizes: Integers
    # Whether a new search could find more than the row already has.
    searchable: NDArray[np.bool_]
    first_link: Integers
    next_link: Integers


def drop(terms: Terms, points: Floats, labels: Integers, count: int, variant: int) -> Integers:
    thinning = _Thinning(terms, points, labels, min(count, len(points)))
    if variant == 1:
        thinning.visit(np.arange(len(points)), kept_only=True)
        return thinning.kept
    if variant in (3, 4):
        thinning.visit(thinning.noisy, forced=variant == 3)
    if variant == 5:
        thinning.visit(thinning.by_distance_to_other_class(falling=False))
    while thinning.visit(thinning.by_distance_to_other_class(falling=True)) and variant == 5:
        pass
    return thinning.kept


class _Thinning:
    def __init__(self, terms: Terms, points: Floats, labels: Integers, count: int) -> None:
        rows = len(points)
        self._points, self._index = points, Index(terms, points)
        self._coordinates = self._index.sketch.place(points)
        self._found = self._index.nearest_to_stored(count + 2 + _SPARE)
        self.noisy = np.flatnonzero(misclassified(self._found.rows, count, labels))
        self._surplus = (self._found.rows != np.arange(rows)[:, None]).all(axis=1)
        self._lists = _Lists(
            count,
            labels,
            np.ones(rows, np.bool_),
            np.full(rows, self._found.rows.shape[1]),
            np.full(rows, self._found.rows.shape[1] < rows),
            np.full(rows, -1),
            np.full(rows * (count + 1), -1),
        )
        _link_all.sized(self._found.rows.size * 5)(self._found.rows, self._lists)

    @property
    def kept(self) -> Integers:
        return np.flatnonzero(self._lists.kept)

    def by_distance_to_other_class(self, *, falling: bool) -> Integers:
        kept = self.kept
        totals = other_class_totals(self._index.terms, self._points[kept], self._lists.labels[kept])
        return kept[np.argsort(-totals if falling else totals, kind="stable")]

    def visit(self, order: Integers, *, kept_only: bool = False, forced: bool = False) -> bool:
        """Removes each row that passes the test, or every row if `forced`. Says whether any went."""
        # Surplus copies of a much repeated row go first. Otherwise each would inherit all the others as associates.
        order = order[np.argsort(~self._surplus[order], kind="stable")]
        index, before = self._index, len(self.kept)
        search = (index.terms, index.stored, index.tree, self._points, self._coordinates, self._found)
        remove = _remove_each.sized(index.steps(len(self._points)))
        left = before
        with (
            progress.task(msg("Dropping rows"), len(order)) as advance,
            np.errstate(over="ignore", invalid="ignore"),
        ):
            for first in range(0, len(order), _VISITS_AT_ONCE):
                part = order[first : first + _VISITS_AT_ONCE]
                left = remove(*search, index.slots, self._lists, part, left, kept_only, forced)
                advance(len(part))
        return left < before


@inner_kernel
def _close_up(near: Integers, lists: _Lists, row: int) -> None:
    size = 0
    for rank in range(lists.sizes[row]):
        other = near[row, rank]
        if other >= 0 and other != row and lists.kept[other]:
            near[row, size] = other
            size += 1
    lists.sizes[row] = size


@inner_kernel
def _link(lists: _Lists, link: int, neighbour: int) -> None:
    lists.next_link[link], lists.first_link[neighbour] = lists.first_link[neighbour], link


@kernel
def _link_all(near: Integers, lists: _Lists) -> None:
    for row in range(len(near)):
        _close_up(near, lists, row)
        for rank in range(min(lists.voters + 1, lists.sizes[row])):
            _link(lists, row * (lists.voters + 1) + rank, near[row, rank])


@inner_kernel
def _is_needed(near: Integers, lists: _Lists, candidate: int, kept_only: bool) -> bool:
    gain, link = 0, lists.first_link[candidate]
    while link >= 0:
        row = link // (lists.voters + 1)
        if lists.kept[row] or not kept_only:
            size, label = lists.sizes[row], lists.labels[row]
            gain += majority(near, row, size, lists.voters, row, lists.labels) == label
            gain -= majority(near, row, size, lists.voters, candidate, lists.labels) == label
        link = lists.next_link[link]
    return gain > 0


@kernel
def _remove_each(
    terms: Terms,
    stored: Stored,
    tree: Tree,
    points: Floats,
    coordinates: Singles,
    found: Found,
    slots: Integers,
    lists: _Lists,
    order: Integers,
    left: int,
    kept_only: bool,
    forced: bool,
) -> int:
    near, count = found.rows, lists.voters
    for candidate in order:
        if left == 1 or (not forced and _is_needed(near, lists, candidate, kept_only)):
            continue
        left -= 1
        lists.kept[candidate] = False
        stored.absences[slots[candidate] // WIDTH, slots[candidate] % WIDTH] = np.inf
        link = lists.first_link[candidate]
        while link >= 0:
            row, following = link // (count + 1), lists.next_link[link]
            if lists.kept[row] or not kept_only:
                _close_up(near, lists, row)
                if lists.sizes[row] <= count and lists.searchable[row]:
                    walk(terms, stored, tree, points, coordinates, row, row + 1, found)
                    lists.sizes[row], lists.searchable[row] = near.shape[1], near.shape[1] < left
                    _close_up(near, lists, row)
                if lists.sizes[row] > count:
                    _link(lists, link, near[row, count])
            link = following
    return left
