"""Apriori: level by level, join the frequent sets, prune by their subsets, and count what is left."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ruleengine import progress
from ruleengine.language.messages import msg
from ruleengine.mine.arrays import Flags, Ints, offsets_of
from ruleengine.mine.counting import count_sets
from ruleengine.mine.eclat import eclat
from ruleengine.mine.lattice import Admission, Lattice, Level, subsets_of
from ruleengine.mine.ranking import Ranked
from ruleengine.mine.search_tree import grow, unfold
from ruleengine.mine.thresholds import too_many_itemsets

_JOINS_AT_ONCE = 1 << 20


def apriori(ranked: Ranked, min_count: int, depth: int, limit: int, admits: Admission | None) -> Lattice:
    # Every pair of frequent items is a candidate, so pairs are tallied straight from the baskets, unlisted.
    pairs = grow(ranked, eclat(ranked, min_count, 2), limit)
    lattice = unfold(pairs, ranked, min(depth, 2), limit, admits)
    if len(lattice.levels) < 3:
        return lattice
    *_, subsets = lattice.subsets()
    with progress.task(msg("Counting candidates")) as advance:
        for size in range(3, depth + 1):
            last = lattice.levels[-1]
            survivors, waiting = [], 0
            for joined, survives in candidates(last, subsets):
                survivors.append(joined.take(survives))
                waiting += len(survivors[-1])
                if waiting > 2 * limit:
                    raise too_many_itemsets(waiting, 2 * limit, msg("candidates of {size} items", size=size))
            level = Level.joined(survivors)
            counts = count_sets(ranked, candidate_members(lattice, level))
            level = Level(level.parent, level.rank, counts).take(counts >= min_count)
            if not len(level):
                break
            if len(lattice) - 1 + len(level) > limit:
                raise too_many_itemsets(len(lattice) - 1 + len(level), limit)
            lattice, subsets = Lattice([*lattice.levels, level]), subsets_of(level, last, subsets)
            advance(1)
    return lattice


def candidates(level: Level, subsets: Ints) -> Iterator[tuple[Level, Flags]]:
    """In batches: each set joined with each earlier sibling, and whether all its subsets are frequent."""
    eldest = np.searchsorted(level.parent, level.parent)
    earlier = np.arange(len(level)) - eldest
    offsets = offsets_of(earlier)
    cuts = np.searchsorted(offsets, np.arange(_JOINS_AT_ONCE, offsets[-1], _JOINS_AT_ONCE))
    for sets in np.split(np.arange(len(level), dtype=np.int32), cuts):
        parent = np.repeat(sets, earlier[sets])
        sibling = np.arange(len(parent)) + np.repeat(
            eldest[sets] - offsets_of(earlier[sets])[:-1], earlier[sets]
        )
        joined = Level(parent, level.rank[sibling], np.zeros(len(parent), np.int32))
        survives = np.ones(len(parent), np.bool_)
        for found in subsets_of(joined, level, subsets).T[:-2]:
            survives &= found >= 0
        yield joined, survives


def candidate_members(lattice: Lattice, level: Level) -> Ints:
    """The rows of ranks of candidates that extend the lattice's last level."""
    size = len(lattice.levels) - 1
    return np.column_stack([level.rank, lattice.members(level.parent + lattice.span(size).start, size)])
