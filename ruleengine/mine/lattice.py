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
from ruleengine.mine.arrays import Flags, Ints, Longs, offsets_of, thread_parts
from ruleengine.threads import map_threads

_SCANNED = 8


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

    def members(self, sets: NDArray[Any], size: int, room: Ints | None = None) -> Ints:
        """A row of rising ranks for each of some sets of one size, written at the start of `room`."""
        room = np.empty(len(sets) * size, np.int32) if room is None else room
        ranks = room[: len(sets) * size].reshape(len(sets), size)
        _fill_members.sized(20 * ranks.size + 10 * len(self))(
            *self.paths, sets.astype(np.int32, copy=False), ranks
        )
        return ranks

    def tally(self, marked: Flags) -> Ints:
        """How many of the marked ranks each set holds."""
        found = [np.zeros(1, np.int32)]
        for level in self.levels[1:]:
            found.append(found[-1][level.parent] + marked[level.rank])
        return np.concatenate(found)

    def subsets(self) -> Iterator[Ints]:
        """`subsets_of` for each level from the first."""
        subsets = np.zeros((1, 0), np.int32)
        for size in range(1, len(self.levels)):
            subsets = subsets_of(self.levels[size], self.levels[size - 1], subsets)
            yield subsets

    def extendable(self, same_count: bool) -> Flags:
        """Whether each set has a superset here, one item larger."""
        found = np.zeros(len(self), np.bool_)
        subsets = np.zeros((1, 0), np.int32)
        for size in range(1, len(self.levels)):
            marks = found[self.span(size - 1)]
            subsets = subsets_of(self.levels[size], self.levels[size - 1], subsets, marks, same_count)
        return found


def subsets_of(
    level: Level, before: Level, subsets_before: Ints, marks: Flags | None = None, same_count: bool = False
) -> Ints:
    """Row `i`, column `j`: where set `i` without the `j`th item of its path is in the level before, or -1.

    Those subsets, or just the ones of the `same_count`, are set in `marks`.
    """
    subsets = np.empty((len(level), subsets_before.shape[1] + 1), np.int32)
    families = offsets_of(np.bincount(before.parent))
    marked = np.zeros(len(before), np.bool_) if marks is None else marks
    link = _link.sized(20 * subsets.size)

    def work(part: slice) -> None:
        own = level.take(part)
        link(
            own.parent,
            own.rank,
            own.count,
            before.rank,
            before.count,
            families,
            subsets_before,
            same_count,
            subsets[part],
            marked,
        )

    map_threads(work, thread_parts(len(level), 3 * subsets.size))
    return subsets


@kernel
def _link(
    parent: Ints,
    rank: Ints,
    count: Ints,
    rank_before: Ints,
    count_before: Ints,
    families: Longs,
    subsets_before: Ints,
    same_count: bool,
    out: Ints,
    marks: Flags,
) -> None:
    """A set without an item is a child of its parent without that item."""
    columns = subsets_before.shape[1]
    for row in range(len(parent)):
        father, item, own = np.uint32(parent[row]), rank[row], count[row]
        for column in range(columns + 1):
            subset = parent[row] if column == columns else subsets_before[father, column]
            if column < columns and subset >= 0:
                low, end = families[np.uint32(subset)], families[np.uint32(subset + 1)]
                high = end
                while high - low > _SCANNED:
                    middle = (low + high) >> 1
                    low, high = (middle, high) if rank_before[middle] <= item else (low, middle)
                while low < high and rank_before[np.uint32(low)] < item:
                    low += 1
                subset = low if low < end and rank_before[np.uint32(low)] == item else -1
            out[row, column] = subset
            if subset >= 0 and (not same_count or count_before[np.uint32(subset)] == own):
                marks[np.uint32(subset)] = True


@kernel
def _fill_members(parent: Ints, rank: Ints, sets: Ints, out: Ints) -> None:
    for row in range(len(sets)):
        node = np.uint32(sets[row])
        for column in range(out.shape[1]):
            out[row, column] = rank[node]
            node = np.uint32(parent[node])
