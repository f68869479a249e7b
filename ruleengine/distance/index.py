"""Stored points, and the quickest exact way to find those nearest to others."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ruleengine import progress
from ruleengine.distance.layout import WIDTH, spatial_order, stacked
from ruleengine.distance.search import BATCH, FEW_ROWS, TIED_LABELS, Found, Stored, Tree, sweep, walk
from ruleengine.distance.sketch import Singles, Sketch
from ruleengine.distance.terms import Floats, Integers, Terms
from ruleengine.language.messages import msg
from ruleengine.threads import map_threads

_PROBES = 16
# Matrix products win once the tree would scan more than this share of its leaves.
_SWEEP_SHARE = 0.15
# Multiplications that are worth a thread of their own.
_JOB_WORK = 2**22


class Index:
    """`labels` and `amounts`, one for each point, are what `Found.tied` adds up."""

    def __init__(
        self, terms: Terms, points: Floats, labels: Integers | None = None, amounts: Floats | None = None
    ) -> None:
        self.terms = terms
        self.sketch = Sketch(terms, points)
        coordinates = self.sketch.place(points)
        order = spatial_order(coordinates)
        self.stored = Stored(
            points.take(order, axis=0),
            order,
            np.zeros_like(order) if labels is None else labels[order],
            np.zeros(len(order)) if amounts is None else amounts[order],
            stacked(np.zeros((len(order), 1), np.float32), np.inf)[:, 0],
        )
        self.tree = _tree(coordinates.take(order, axis=0), self.sketch)
        self._label_count = int(self.stored.labels.max()) + 1

    def __len__(self) -> int:
        return len(self.stored.rows)

    @cached_property
    def slots(self) -> Integers:
        """Where each row is stored."""
        slots = np.empty_like(self.stored.rows)
        slots[self.stored.rows] = np.arange(len(self))
        return slots

    def _room(self, queries: int, count: int) -> Found:
        return Found(
            np.empty((queries, count), np.int64),
            np.empty((queries, count)),
            np.empty((queries, TIED_LABELS + self._label_count)),
        )

    def steps(self, queries: int) -> int:
        """About how many interpreted steps a search takes."""
        if len(self) <= FEW_ROWS:
            return queries * len(self) * (len(self.terms.kinds) + 4) * 2
        return queries * (len(self) + 3 * WIDTH) * (len(self.sketch.owners) + 2) * 2

    def nearest(self, points: Floats, count: int) -> Found:
        """The `count` nearest stored rows of each point, or all of them if there are fewer."""
        distinct, copies = _without_repeats(points)
        found = self._search(distinct, min(count, len(self)))
        return found if copies is None else _taken(found, copies)

    def nearest_to_stored(self, count: int) -> Found:
        """`nearest` of the stored points themselves, which is quickest in their stored order."""
        return _taken(self.nearest(self.stored.points, count), self.slots)

    def _search(self, points: Floats, count: int) -> Found:
        coordinates = self.sketch.place(points)
        found = self._room(len(points), count)
        walker = walk.sized(self.steps(len(points)))

        def walk_span(span: slice) -> int:
            with np.errstate(over="ignore", invalid="ignore"):
                return walker(
                    self.terms, self.stored, self.tree, points, coordinates, span.start, span.stop, found
                )

        if len(points) <= 4 * _PROBES or len(points) * self.tree.leaves.size <= 4 * _JOB_WORK:
            walk_span(slice(0, len(points)))
            return found
        probes = np.arange(_PROBES) * (len(points) // _PROBES)
        scanned = sum(walk_span(slice(probe, probe + 1)) for probe in probes) / _PROBES
        leaves = len(self.tree.leaves)
        work = (scanned + 16) * WIDTH * (coordinates.shape[1] + 8)
        search: Callable[[slice], object] = walk_span
        size = max(1, int(4 * _JOB_WORK / work))
        if self.terms.power == 2 and scanned > max(8, _SWEEP_SHARE * leaves):
            search = self._sweeper(points, coordinates, found)
            size = BATCH
        with progress.task(msg("Finding neighbours"), len(points)) as advance:

            def search_from(first: int) -> None:
                last = min(first + size, len(points))
                search(slice(first, last))
                advance(last - first)

            map_threads(search_from, range(0, len(points), size))
        return found

    def _sweeper(self, points: Floats, coordinates: Singles, found: Found) -> Callable[[slice], None]:
        leaves = self.tree.leaves
        stored = leaves.transpose(0, 2, 1).reshape(-1, leaves.shape[1])[: len(self)]
        has_gaps = np.asarray(np.isnan(stored).any(axis=0) | np.isnan(coordinates).any(axis=0))
        factors = self.sketch.factors(stored, has_gaps, stored=True)
        stored_factors = np.pad(factors, ((0, -len(factors) % 4), (0, -factors.shape[1] % 4)))
        # In k-d order the leaves would draw steadily nearer, and each would change the lists.
        leaf_order = np.random.default_rng(0).permutation(len(leaves))
        sweeper = sweep.sized(self.steps(len(points)))

        def sweep_span(span: slice) -> None:
            own = self.sketch.factors(coordinates[span], has_gaps, stored=False).T
            batch, products = _aligned(stored_factors.shape[1], BATCH), _aligned(4, BATCH).ravel()
            batch[: own.shape[0], : own.shape[1]] = own
            part = Found(found.rows[span], found.totals[span], found.tied[span])
            sweeper(self.terms, self.stored, stored_factors, leaf_order, points[span], batch, products, part)

        return sweep_span


def _aligned(rows: int, columns: int) -> Singles:
    """Zeros that start on a cache line, since vector loads that straddle two are slower."""
    room = np.zeros(rows * columns + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


def _taken(found: Found, queries: Integers) -> Found:
    return Found._make(array.take(queries, axis=0) for array in found)


def _tree(coordinates: Singles, sketch: Sketch) -> Tree:
    leaves = stacked(coordinates, 0.0)
    leaves[-1, :, (len(coordinates) - 1) % WIDTH + 1 :] = coordinates[-1][:, None]
    # A box that holds a missing value is no farther, on that axis, than a missing value costs.
    caps = np.where(np.isnan(leaves).any(axis=2), sketch.costs, np.float32(np.inf))
    lows = np.fmin.reduce(leaves, axis=2, initial=np.inf)
    highs = np.fmax.reduce(leaves, axis=2, initial=-np.inf)
    levels = []
    for _ in ("leaves", "branches"):
        lows, highs, caps = stacked(lows, np.inf), stacked(highs, -np.inf), stacked(caps, np.inf)
        levels.append(np.stack([lows, highs, caps], axis=2))
        lows, highs, caps = lows.min(axis=2), highs.max(axis=2), caps.min(axis=2)
    return Tree(leaves, np.concatenate(levels), sketch.costs, sketch.slack)


def _without_repeats(points: Floats) -> tuple[Floats, Integers | None]:
    """The distinct points and each point's place among them, if repeats are common.

    A table of few patterns has thousands of ties for each query, so each pattern is searched once.
    """

    def as_records(rows: Floats) -> np.ndarray:
        return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * 8}")[:, 0]

    sample = points[: 512 * (len(points) // 512) : max(1, len(points) // 512)]
    if not points.size or len(set(as_records(sample).tolist())) >= 0.9 * len(sample):
        return points, None
    _, firsts, copies = np.unique(as_records(points), return_index=True, return_inverse=True)
    return points[firsts], copies
