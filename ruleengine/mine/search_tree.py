"""The tree that depth-first miners grow, and how it unfolds into a lattice.

A node's children are the rows `FIRST` up to `LAST`, by rising rank. An item that is in every basket of its
parent (a perfect extension) changes no count, so it is not searched: its children are its earlier siblings.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import cast

import numpy as np

from ruleengine import progress
from ruleengine.jit import inner_kernel, kernel
from ruleengine.language.messages import msg
from ruleengine.mine.arrays import Ints, Longs, equal_parts, offsets_of, thread_parts
from ruleengine.mine.lattice import Admission, Lattice, Level, empty_set
from ruleengine.mine.ranking import Ranked
from ruleengine.mine.thresholds import too_many_itemsets
from ruleengine.threads import map_threads, thread_count

RANK, COUNT, FIRST, LAST = range(4)
FULL = -1
# Numba would compile a kernel once more for a literal 0.
ZERO = cast(int, np.int64(0))

_FIRST_CAPACITY = 1 << 21
_JOBS_PER_THREAD = 12
_CELLS_PER_JOB = 2000
# Closed sets can be very long, so their items are limited too.
_CELLS_PER_SET = 40
_SECONDS_ALONE = 0.003

# Searches below the single items from `low` up to `high`, in `nodes`, whose first `used` rows are filled.
# Gives the rows filled afterwards, or FULL.
Search = Callable[[Ints, int, int, int], int]


@inner_kernel
def add_node(nodes: Ints, row: int, first_sibling: int, rank: int, count: int, parent_count: int) -> None:
    nodes[row, RANK] = rank
    nodes[row, COUNT] = count
    nodes[row, FIRST] = first_sibling
    nodes[row, LAST] = row if count == parent_count else first_sibling


@inner_kernel
def add_children(
    nodes: Ints,
    used: int,
    parent: int,
    first: int,
    last: int,
    tally: Ints,
    seen: Ints,
    distinct: int,
    min_count: int,
) -> int:
    """Adds the frequent ones of `seen[:distinct]`, which stand for the nodes `first` up to `last`.

    Gives how many they are, or FULL. They are left at the front of `seen`, rising, and `tally` is cleared.
    """
    frequent = 0
    for position in range(distinct):
        item = seen[position]
        seen[frequent] = item
        enough = tally[item] >= min_count
        frequent += enough
        tally[item] *= enough
    if used + frequent > len(nodes):
        return FULL
    if frequent * frequent > 2 * (last - first):
        position = 0
        for item in range(last - first):
            seen[position] = item
            position += tally[item] > 0
    else:
        for position in range(1, frequent):
            item, slot = seen[position], position
            while slot > 0 and seen[slot - 1] > item:
                seen[slot] = seen[slot - 1]
                slot -= 1
            seen[slot] = item
    for position in range(frequent):
        item = seen[position]
        add_node(nodes, used + position, used, nodes[first + item, RANK], tally[item], nodes[parent, COUNT])
        tally[item] = 0
    nodes[parent, FIRST], nodes[parent, LAST] = used, used + frequent
    return int(frequent)


def search_steps(ranked: Ranked, depth: int) -> float:
    """A guess at a search's work, from the baskets and from the most sets that they could hold."""
    items, cells = len(ranked.codes), int(ranked.starts[-1])
    longest = int(np.diff(ranked.baskets.offsets).max(initial=0))
    sets = min(
        2.0 ** min(items, 40), float(items) ** min(depth, 10), len(ranked.baskets) * 2.0 ** min(longest, 40)
    )
    return 10 * (cells * (1 + ranked.density * items) + sets)


def grow(ranked: Ranked, search: Search, limit: int) -> Ints:
    """The whole tree, with the single items first. Their subtrees are searched side by side."""
    singles, baskets = len(ranked.codes), len(ranked.baskets)
    top = np.zeros((singles, 4), np.int32)
    top[:, RANK], top[:, COUNT] = np.arange(singles), ranked.counts
    everywhere = int(np.count_nonzero(ranked.counts == baskets))
    top[:everywhere, LAST] = np.arange(everywhere)
    found = [singles]
    spare = threading.local()

    def branch(part: slice) -> Ints:
        capacity = _FIRST_CAPACITY
        while (room := limit - sum(found)) >= 0:
            rows = singles + min(capacity, room)
            if len(getattr(spare, "nodes", ())) < rows:
                spare.nodes = np.empty((rows, 4), np.int32)
            nodes: Ints = spare.nodes[:rows]
            nodes[: part.stop] = top[: part.stop]
            used = search(nodes, singles, part.start, part.stop)
            if used != FULL:
                found.append(used - singles)
                top[part] = nodes[part]
                advance(part.stop - part.start)
                return nodes[singles:used].copy()
            if capacity >= room:
                found.append(room + 1)
            capacity *= 8
        raise too_many_itemsets(limit + 1, limit)

    jobs = min(_JOBS_PER_THREAD * thread_count(), int(ranked.starts[-1]) // _CELLS_PER_JOB)
    parts = [
        slice(everywhere + part.start, everywhere + part.stop)
        for part in equal_parts(singles - everywhere, jobs)
    ]
    with progress.task(msg("Mining"), singles - everywhere) as advance:
        # A search's size shows only as it runs, and a short one is over before threads would start.
        branches: list[Ints] = []
        deadline = time.perf_counter() + _SECONDS_ALONE
        while len(branches) < len(parts) and time.perf_counter() < deadline:
            branches.append(branch(parts[len(branches)]))
        branches += map_threads(branch, parts[len(branches) :])
    tree = np.concatenate([top, *branches])
    # FIRST and LAST as one number, so that one addition moves both.
    spans = tree.view(np.int64)[:, 1]
    filled = singles
    for part, nodes in zip(parts, branches, strict=True):
        for rows in (part, slice(filled, filled + len(nodes))):
            spans[rows] += (filled - singles) * (1 + 2**32)
        filled += len(nodes)
    return tree


def unfold(
    tree: Ints,
    ranked: Ranked,
    depth: int,
    limit: int,
    admits: Admission | None = None,
    closed_only: bool = False,
) -> Lattice:
    """The sets of up to `depth` items. `closed_only` leaves out those that skip a perfect extension.

    Such a set is never closed. The remaining sets are enough to tell which are closed or maximal, because a set
    together with the commonest item that extends it skips nothing, and so is among them.
    """
    levels = [empty_set(len(ranked.baskets))]
    everywhere = int(np.count_nonzero(ranked.counts == len(ranked.baskets)))
    spans = np.array([[max(0, everywhere - 1) if closed_only else 0, len(ranked.codes)]], np.int32)
    reached = cells = 0
    while len(levels) <= depth and len(spans):
        offsets = offsets_of(spans[:, 1] - spans[:, 0])
        reached += int(offsets[-1])
        if reached > limit:
            raise too_many_itemsets(reached, limit)
        cells += int(offsets[-1]) * len(levels)
        if cells > _CELLS_PER_SET * limit:
            raise too_many_itemsets(cells, _CELLS_PER_SET * limit, msg("items in all the itemsets"))
        level, spans = _children(tree, spans, offsets, closed_only)
        if admits is not None:
            kept = admits(levels, level)
            level, spans, reached = level.take(kept), spans[kept], reached - int(np.count_nonzero(~kept))
        levels.append(level)
    return Lattice(levels)


def _children(tree: Ints, spans: Ints, offsets: Longs, closed_only: bool) -> tuple[Level, Ints]:
    """The level made of some spans of the tree, and the span of each of its sets' children."""
    size = int(offsets[-1])
    columns, following = np.empty((3, size), np.int32), np.empty((size, 2), np.int32)
    copy = _copy_children.sized(40 * len(tree) + 40 * size)
    map_threads(
        lambda part: copy(tree, spans, offsets, part.start, part.stop, closed_only, columns, following),
        thread_parts(len(spans), 12 * size),
    )
    return Level(*columns), following


@kernel
def _copy_children(
    tree: Ints,
    spans: Ints,
    offsets: Longs,
    low: int,
    high: int,
    closed_only: bool,
    level: Ints,
    following: Ints,
) -> None:
    for parent in range(low, high):
        start = np.int64(spans[parent, 0])
        for child in range(offsets[parent], offsets[parent + 1]):
            row = np.uint32(start + child - offsets[parent])
            first, last = tree[row, FIRST], tree[row, LAST]
            level[0, child], level[1, child], level[2, child] = parent, tree[row, RANK], tree[row, COUNT]
            for below in range(np.uint32(first), np.uint32(last if closed_only else first)):
                first = below if tree[below, LAST] == below else first
            following[child, 0], following[child, 1] = first, last
