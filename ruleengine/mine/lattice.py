"""Itemsets as a prefix tree stored level by level: the one form in which every miner's result ends.

A set is a path of falling ranks. A level is sorted by parent and then by rank, so the order of the sets
depends on the data alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import kernel
from ruleengine.mine.arrays import Flags, Ints, Longs, offsets_of, shares
from ruleengine.threads import map_threads


@dataclass(frozen=True)
class Level:
    """Sets of one size: each adds the item `rank` to the set `parent` of the level before."""

    parent: Ints
    rank: Ints
    count: Ints

    def __len__(self) -> int:
        return len(self.rank)

    @staticmethod
    def joined(parts: list[Level]) -> Level:
        return Level(
            *map(np.concatenate, zip(*((part.parent, part.rank, part.count) for part in parts), strict=True))
        )

    def take(self, chosen: NDArray[Any] | slice) -> Level:
        return Level(self.parent[chosen], self.rank[chosen], self.count[chosen])


# Says which sets of a new level may stay, given the levels before it.
Admission = Callable[[list[Level], Level], Flags]


def empty_set(baskets: int) -> Level:
    return Level(np.zeros(1, np.int32), np.zeros(1, np.int32), np.array([baskets], np.int32))


class Lattice:
    """`levels[k]` holds the sets of `k` items. Across levels, sets are numbered from 0, the empty set."""

    def __init__(self, levels: list[Level]) -> None:
        self.levels = [level for level in levels if len(level)]
        self.starts = offsets_of(np.array([len(level) for level in self.levels]))

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def counts(self) -> Longs:
        return np.concatenate([level.count for level in self.levels], dtype=np.int64)

    @cached_property
    def sizes(self) -> Ints:
        return np.repeat(np.arange(len(self.levels), dtype=np.int32), np.diff(self.starts))

    @cached_property
    def paths(self) -> tuple[Ints, Ints]:
        """Each set's parent and last rank."""
        parents = [
            level.parent + int(self.starts[max(0, size - 1)]) for size, level in enumerate(self.levels)
        ]
        return np.concatenate(parents), np.concatenate([level.rank for level in self.levels])

    def span(self, size: int) -> slice:
        return slice(int(self.starts[size]), int(self.starts[size + 1]))

    def by_size(self, sets: NDArray[Any]) -> list[tuple[int, NDArray[Any]]]:
        """Rising set numbers, grouped by the size of their sets."""
        groups = np.split(sets, np.searchsorted(sets, self.starts[1:-1]))
        return [(size, group) for size, group in enumerate(groups) if len(group)]

    def spell(self, sets: NDArray[Any], size: int) -> Ints:
        """A row of rising ranks for each of some sets of one size."""
        ranks = np.empty((len(sets), size), np.int32)
        _spell.sized(20 * ranks.size)(*self.paths, sets.astype(np.int32, copy=False), ranks)
        return ranks

    def holding(self, marked: Flags) -> Flags:
        """Whether each set holds any of the marked ranks."""
        found = [np.zeros(1, np.bool_)]
        for level in self.levels[1:]:
            found.append(found[-1][level.parent] | marked[level.rank])
        return np.concatenate(found)

    def subsets(self) -> Iterator[Ints]:
        """`subsets_of` for each level from the first."""
        subsets = np.zeros((1, 0), np.int32)
        for size in range(1, len(self.levels)):
            subsets = subsets_of(self.levels[size], self.levels[size - 1], subsets)
            yield subsets

    def extendable(self, same_count: bool, by: Flags | None = None) -> Flags:
        """Whether each set has a superset here, one item larger; `by` marks the ranks that may be added."""
        found = np.zeros(len(self), np.bool_)
        for size, subsets in enumerate(self.subsets(), 1):
            if by is not None:
                added = self.spell(np.arange(*self.starts[size : size + 2]), size)[:, ::-1]
                subsets = np.where(by[added], subsets, np.int32(-1))
            counts = self.levels[size].count, self.levels[size - 1].count
            _mark.sized(20 * subsets.size)(subsets, *counts, same_count, found[self.span(size - 1)])
        return found


def subsets_of(level: Level, before: Level, subsets_before: Ints) -> Ints:
    """Row `i`, column `j`: where set `i` without the `j`th item of its path is in the level before, or -1."""
    subsets = np.empty((len(level), subsets_before.shape[1] + 1), np.int32)
    families = offsets_of(np.bincount(before.parent))
    link = _link.sized(20 * subsets.size)
    map_threads(
        lambda part: link(
            level.parent[part], level.rank[part], before.rank, families, subsets_before, subsets[part]
        ),
        shares(len(level), 2 * subsets.size),
    )
    return subsets


@kernel
def _link(
    parent: Ints, rank: Ints, rank_before: Ints, families: Longs, subsets_before: Ints, out: Ints
) -> None:
    """A set without an item is a child of its parent without that item."""
    columns = subsets_before.shape[1]
    first = 0
    while first < len(parent):
        last = first
        while last < len(parent) and parent[last] == parent[first]:
            out[last, columns] = parent[first]
            last += 1
        for column in range(columns):
            uncle = subsets_before[parent[first], column]
            low = end = 0
            if uncle >= 0:
                low, end = families[uncle], families[uncle + 1]
            for row in range(first, last):
                if low < end and rank_before[low] < rank[row]:
                    high = end
                    while low < high:
                        middle = (low + high) >> 1
                        below = rank_before[middle] < rank[row]
                        low = middle + 1 if below else low
                        high = high if below else middle
                found = low < end and rank_before[low] == rank[row]
                out[row, column] = low if found else -1
                low += found
        first = last


@kernel
def _mark(subsets: Ints, count: Ints, count_before: Ints, same_count: bool, found: Flags) -> None:
    for row in range(len(subsets)):
        for column in range(subsets.shape[1]):
            subset = subsets[row, column]
            if subset >= 0:
                found[subset] |= (count_before[subset] == count[row]) | (not same_count)


@kernel
def _spell(parent: Ints, rank: Ints, sets: Ints, out: Ints) -> None:
    for row in range(len(sets)):
        node = np.uint32(sets[row])
        for column in range(out.shape[1]):
            out[row, column] = rank[node]
            node = np.uint32(parent[node])
