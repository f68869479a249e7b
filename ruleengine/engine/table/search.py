"""Finds, for many probes at once, the items with equal keys and with ranges that reach them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from ruleengine.core.joins import Search
from ruleengine.core.nodes import Typed
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.codebooks import Books, distinct, present
from ruleengine.engine.table.comparisons import places_among
from ruleengine.engine.table.items import starts_of
from ruleengine.language.values import Kind

# Ranges that nest deeper than this share the last layer, which then finds more items than it must.
MOST_LAYERS = 8
_NUMBER = Typed(kind=Kind.NUMBER)


class _Axis:
    """The distinct values of one column in order. `ranks` has each item's place among them, or -1 for null."""

    def __init__(self, typed: Typed, values: Array, books: Books, lasts: bool = False) -> None:
        self._typed, self._lasts, known = typed, lasts, present(values)
        own, which = distinct(values[known])
        if typed.numeric:
            self._reached, self._last = places_among(own), np.append(np.nan, own)
        else:
            labels = books.values(typed, own)
            order = sorted(range(len(labels)), key=labels.__getitem__)
            self._labels, which = [labels[at] for at in order], np.argsort(order).take(which)
        self.size, self.ranks = len(own), np.full(len(values), -1)
        self.ranks[known] = which

    def around(self, probes: Array, books: Books) -> tuple[Array, Array]:
        """How many values are below each probe, and how many are at most it."""
        if self._typed.numeric:
            at_most = self._reached(probes).astype(np.intp)
            return at_most - (self._last.take(at_most) == probes), at_most

        def both(label: Any) -> int:
            """Their sum tells them apart, as they differ by one at most."""
            return (
                0 if label is None else bisect_left(self._labels, label) + bisect_right(self._labels, label)
            )

        if self._lasts and self._typed.kind is Kind.TEXT:
            sums = books.mapped(self, probes, both).astype(np.intp)
        else:
            found, which = books.by_distinct(lambda row: both(row[0]), [(self._typed, probes)])
            sums = np.array(found, np.intp).take(which)
        return sums >> 1, (sums + 1) >> 1


class ItemIndex:
    """`columns` have the items' own side of each link. With `holders`, only a probe's own holder is searched."""

    def __init__(self, search: Search, columns: Sequence[Array], holders: Array | None, books: Books) -> None:
        self._search = search
        self._axes = [
            _Axis(link.own, each, books, holders is None)
            for link, each in zip(search.links, columns, strict=True)
        ]
        # Items with the same holder and keys form a group. Each key splits the groups so far.
        self._splits: list[_Axis | None] = []
        groups = holders
        for axis in self._axes[: len(search.keys)]:
            if groups is None:
                groups, split = axis.ranks, None
            else:
                pairs = np.where(
                    (groups < 0) | (axis.ranks < 0), np.nan, groups * float(axis.size) + axis.ranks
                )
                groups = (split := _Axis(_NUMBER, pairs, books)).ranks
            self._splits.append(split)
        groups = np.zeros(len(columns[0]), np.intp) if groups is None else groups
        items = np.flatnonzero(groups >= 0)
        self.is_ranged = bool(search.low or search.high)
        if not self.is_ranged:
            self.order = items[np.argsort(groups[items], kind="stable")]
            self._starts = starts_of(np.bincount(groups[items], minlength=1))
            self._is_unique = len(self._starts) == len(items) + 1 and bool((np.diff(self._starts) == 1).all())
            return
        # A group and a bound's rank make one number, with the first and last ranks for no bound.
        self._width = 2 + max(axis.size for axis in self._axes[len(search.keys) :])
        lows = groups * self._width + (self._axes[len(search.keys)].ranks + 1 if search.low else 0)
        highs = groups * self._width + (
            self._axes[-1].ranks % self._width if search.high else self._width - 1
        )
        items = items[np.lexsort((highs[items], lows[items]))]
        layers: list[Array] = []
        self._layers = []
        # Within a layer both ends rise, so the ranges that reach a value stand together.
        while len(items) or not layers:
            reach = np.maximum.accumulate(highs[items])
            rises = (highs[items] == reach) | (len(layers) + 1 == MOST_LAYERS)
            self._layers.append((sum(map(len, layers)), _counter(lows[items[rises]]), _counter(reach[rises])))
            layers.append(items[rises])
            items = items[~rises]
        self.order = np.concatenate(layers)

    def find(self, probes: Sequence[Array], holders: Array | None, books: Books) -> tuple[Array, Array]:
        """By row and layer: where the items found start in `order`, and their number."""
        around = [axis.around(each, books) for axis, each in zip(self._axes, probes, strict=True)]
        groups, found = holders, np.logical_and.reduce([*map(present, probes)])
        for axis, split, (below, at_most) in zip(self._axes, self._splits, around, strict=False):
            found &= below < at_most
            if split:
                below, at_most = split.around(groups * float(axis.size) + below, books)  # type: ignore[operator]
                found &= below < at_most
            groups = below
        assert groups is not None or self.is_ranged
        if groups is not None and not self.is_ranged:
            if self._is_unique:
                return groups[:, None], found[:, None]
            firsts = self._starts.take(groups, mode="clip")
            return firsts[:, None], ((self._starts.take(groups + 1, mode="clip") - firsts) * found)[:, None]
        base = np.zeros(len(found)) if groups is None else groups * float(self._width)
        low_at_most = base + (around[len(self._splits)][1] if self._search.low else 0)
        high_below = base + (around[-1][0] if self._search.high else 0) - 1
        firsts = np.column_stack([before + highs(high_below) for before, _, highs in self._layers])
        ends = np.column_stack([before + lows(low_at_most) for before, lows, _ in self._layers])
        return firsts, np.maximum(ends - firsts, 0) * found[:, None]


def _counter(ascending: Array) -> Any:
    """Gives how many of these are at most each value."""
    if len(ascending) and ascending[-1] < 8 * len(ascending):
        table = starts_of(np.bincount(ascending))
        return lambda values: table.take((values + 1).astype(np.intp), mode="clip")
    own, counts = np.unique(ascending, return_counts=True)
    reached, totals = places_among(own.astype(float)), starts_of(counts)
    return lambda values: totals.take(reached(values))
