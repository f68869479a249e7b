"""ECLAT: depth first, by intersecting sets of baskets.

While the sets are sparse they are lists, and one walk over an item's baskets intersects it with every
commoner item. Once they are dense they are bitsets, over just the baskets that are left.
"""

from __future__ import annotations

import numpy as np

from ruleengine.jit import inner_kernel, kernel
from ruleengine.mine.arrays import Ints, Longs, popcount
from ruleengine.mine.ranking import Ranked
from ruleengine.mine.search_tree import (
    COUNT,
    FIRST,
    FULL,
    LAST,
    RANK,
    ZERO,
    Search,
    add_children,
    add_node,
    search_steps,
)

DENSE = 1 / 16
_ROWS_FETCHED = 64
_CELLS_IN_CACHE = 2_000_000


def eclat(ranked: Ranked, min_count: int, depth: int, maximal_only: bool = False) -> Search:
    """With `maximal_only`, only maximal sets matter, and the counts of others may be too low."""
    steps, baskets = search_steps(ranked, depth), len(ranked.baskets)
    if ranked.density >= DENSE:
        bits, intersect = ranked.bitsets(slice(0, baskets)), _intersect.sized(steps)
        return lambda nodes, used, low, high: intersect(
            nodes, used, bits, 0, low, high, baskets, min_count, depth - 1, maximal_only
        )
    (cells, places), walk = ranked.rows, _walk.sized(steps)
    return lambda nodes, used, low, high: walk(
        nodes, used, cells, places, ranked.starts, low, high, min_count, depth, maximal_only
    )


@kernel
def _intersect(
    nodes: Ints,
    used: int,
    bits: Longs,
    first: int,
    low: int,
    high: int,
    total: int,
    min_count: int,
    depth: int,
    maximal_only: bool,
) -> int:
    """Searches `depth` levels below the nodes `first + low` up to `first + high`, with baskets `bits`."""
    words = bits.shape[1]
    stack = np.empty((4 * high, words), np.int64)
    for row in range(high):
        for word in range(words):
            stack[row, word] = bits[row, word]
    frames = np.empty((min(depth, high) + 1, 5), np.int64)
    level, base, position = 0, 0, low
    while level >= 0:
        if position >= high:
            level -= 1
            first, base, position = frames[level, 0], frames[level, 1], frames[level, 2]
            high, total = frames[level, 3], frames[level, 4]
            continue
        node, own, free = first + position, base + position, base + high
        count, children = nodes[node, COUNT], used
        position += 1
        if count == total:
            continue
        if used + position > len(nodes):
            return FULL
        if free + position > len(stack):
            larger = np.empty((2 * (free + position), words), np.int64)
            for row in range(free):
                for word in range(words):
                    larger[row, word] = stack[row, word]
            stack = larger
        for sibling in range(position - 1):
            shared = count
            if nodes[first + sibling, COUNT] < total:
                shared = 0
                for word in range(words):
                    shared += popcount(stack[own, word] & stack[base + sibling, word])
            if shared >= min_count:
                if shared < count and level + 1 < depth:
                    for word in range(words):
                        stack[free + used - children, word] = stack[own, word] & stack[base + sibling, word]
                add_node(nodes, used, children, nodes[first + sibling, RANK], shared, count)
                used += 1
        nodes[node, FIRST], nodes[node, LAST] = children, used
        if used - children < 2 or level + 1 >= depth:
            continue
        together = _together(nodes, stack, own, children, used, free, count, min_count) if maximal_only else 0
        if together >= min_count:
            # The only maximal set below has all the children, so they are passed like perfect extensions.
            for child in range(children, used):
                nodes[child, COUNT], nodes[child, LAST] = together, child
        else:
            frames[level, 0], frames[level, 1], frames[level, 2] = first, base, position
            frames[level, 3], frames[level, 4] = high, total
            level += 1
            first, base, position, high, total = children, free, 1, used - children, count
    return used


@inner_kernel
def _together(
    nodes: Ints, stack: Longs, own: int, first: int, last: int, base: int, count: int, min_count: int
) -> int:
    """The baskets that hold all the nodes `first` up to `last`, counted no further once they are too few."""
    scratch, shared = base + last - first, count
    for word in range(stack.shape[1]):
        stack[scratch, word] = stack[own, word]
    for child in range(last - first - 1, -1, -1):
        if nodes[first + child, COUNT] < count and shared >= min_count:
            shared = 0
            for word in range(stack.shape[1]):
                stack[scratch, word] &= stack[base + child, word]
                shared += popcount(stack[scratch, word])
    return shared


@kernel
def _walk(
    nodes: Ints,
    used: int,
    cells: Ints,
    places: Ints,
    starts: Longs,
    low: int,
    high: int,
    min_count: int,
    depth: int,
    maximal_only: bool,
) -> int:
    tally, seen = np.zeros(high + 1, np.int32), np.empty(high + 1, np.int32)
    for single in range(low, high):
        rows = places[starts[single] : starts[single + 1]]
        first = used
        distinct = _tally(cells, rows, tally, seen)
        pairs = add_children(nodes, used, single, ZERO, single, tally, seen, distinct, min_count)
        if pairs == FULL:
            return FULL
        used += pairs
        if pairs < 2 or depth < 3:
            continue
        inner_starts = np.zeros(pairs + 1, np.int64)
        for pair in range(pairs):
            inner_starts[pair + 1] = inner_starts[pair] + nodes[first + pair, COUNT]
        if _bitsets_are_quicker(pairs, len(rows), inner_starts[pairs]):
            used = _as_bitsets(
                nodes, used, cells, rows, tally, seen, pairs, min_count, depth - 2, maximal_only
            )
        else:
            inner_cells, inner_places = _project(cells, rows, tally, seen, inner_starts)
            for pair in range(1, pairs):
                inner_rows = inner_places[inner_starts[pair] : inner_starts[pair + 1]]
                if len(inner_rows) == len(rows) or used == FULL:
                    continue
                distinct = _tally(inner_cells, inner_rows, tally, seen)
                triples = add_children(
                    nodes, used, first + pair, first, first + pair, tally, seen, distinct, min_count
                )
                used = FULL if triples == FULL else used + triples
                if triples > 1 and depth > 3:
                    used = _as_bitsets(
                        nodes,
                        used,
                        inner_cells,
                        inner_rows,
                        tally,
                        seen,
                        triples,
                        min_count,
                        depth - 3,
                        maximal_only,
                    )
        if used == FULL:
            return FULL
    return used


@inner_kernel
def _bitsets_are_quicker(items: int, rows: int, cells: int) -> bool:
    return items * items * (1.0 + rows / 700) < cells * (20.0 + cells / rows) + 60.0 * items


@inner_kernel
def _tally(cells: Ints, rows: Ints, tally: Ints, seen: Ints) -> int:
    """Counts the items that stand before each of some cells, and lists them in `seen`."""
    distinct = 0
    for row in range(len(rows)):
        if row % _ROWS_FETCHED == 0 and len(cells) > _CELLS_IN_CACHE:
            # Rows lie far apart. Read in a loop with no branch, they come from memory side by side.
            # The store, to a slot not yet in use, keeps the compiler from dropping the reads.
            fetched = 0
            for ahead in range(row, min(len(rows), row + _ROWS_FETCHED)):
                fetched |= cells[np.uint32(rows[ahead] - 1)]
            seen[np.uint32(distinct)] = fetched
        cell = rows[row] - 1
        item = cells[np.uint32(cell)]
        while item >= 0:
            before = tally[item]
            tally[item] = before + 1
            seen[np.uint32(distinct)] = item
            distinct += before == 0
            cell -= 1
            item = cells[np.uint32(cell)]
    return int(distinct)


@kernel
def _as_bitsets(
    nodes: Ints,
    used: int,
    cells: Ints,
    rows: Ints,
    slots: Ints,
    items: Ints,
    size: int,
    min_count: int,
    depth: int,
    maximal_only: bool,
) -> int:
    """Searches below the last `size` nodes, which stand for `items`. `slots` is zeros, before and after."""
    for slot in range(size):
        slots[items[slot]] = slot + 1
    # Row 0 takes the bits of infrequent items, which spares a test.
    bits = np.zeros((size + 1, (len(rows) + 63) >> 6), np.int64)
    for row in range(len(rows)):
        bit = np.int64(1) << (row & 63)
        cell = rows[row] - 1
        item = cells[np.uint32(cell)]
        while item >= 0:
            bits[np.uint32(slots[item]), row >> 6] |= bit
            cell -= 1
            item = cells[np.uint32(cell)]
    for slot in range(size):
        slots[items[slot]] = 0
    return _intersect(
        nodes, used, bits[1:], used - size, ZERO, size, len(rows), min_count, depth, maximal_only
    )


@kernel
def _project(cells: Ints, rows: Ints, slots: Ints, items: Ints, starts: Longs) -> tuple[Ints, Ints]:
    """The cells and places of some rows cut down to `items`, which are numbered anew from 0."""
    size = len(starts) - 1
    for slot in range(size):
        slots[items[slot]] = slot + 1
    inner_cells = np.empty(starts[size] + len(rows), np.int32)
    free = len(inner_cells) - 1
    for row in range(len(rows)):
        cell = rows[row] - 1
        item = cells[np.uint32(cell)]
        while item >= 0:
            inner_cells[np.uint32(free)] = slots[item] - 1
            free -= slots[item] > 0
            cell -= 1
            item = cells[np.uint32(cell)]
        inner_cells[free] = -1
        free -= 1
    # The marks between rows are dealt too, past the end, which spares a test.
    inner_places, dealt = np.empty(len(inner_cells), np.int32), starts.copy()
    for cell in range(len(inner_cells)):
        inner_places[dealt[inner_cells[cell]]] = cell
        dealt[inner_cells[cell]] += 1
    for slot in range(size):
        slots[items[slot]] = 0
    return inner_cells, inner_places
