"""FP-Growth and TD-FP-Growth, over a counted prefix tree of the baskets.

A tree's row 0 is its root. The nodes of item `i` are the rows from `header[i]` up to `header[i + 1]`.
"""

from __future__ import annotations

import numpy as np

from ruleengine.jit import kernel
from ruleengine.mine.arrays import Ints, Longs
from ruleengine.mine.ranking import Ranked
from ruleengine.mine.search_tree import COUNT, FULL, RANK, ZERO, Search, add_children, search_steps

ITEM, WEIGHT, PARENT = range(3)


def fpgrowth(ranked: Ranked, min_count: int, depth: int) -> Search:
    (tree, header), search = _tree_of(ranked), _bottom_up.sized(search_steps(ranked, depth))
    return lambda nodes, used, low, high: search(nodes, used, tree, header, low, high, min_count, depth)


def td_fpgrowth(ranked: Ranked, min_count: int, depth: int) -> Search:
    (tree, header), search = _tree_of(ranked), _top_down.sized(search_steps(ranked, depth))
    return lambda nodes, used, low, high: search(nodes, used, tree, header, low, high, min_count, depth)


def _tree_of(ranked: Ranked) -> tuple[Ints, Longs]:
    cells, places = ranked.rows
    basket_of_place = np.cumsum(cells < 0, dtype=np.int32)[places] - 1
    return _build_tree.sized(4 * len(places))(
        basket_of_place, ranked.starts, np.ones(len(ranked.baskets), np.int32)
    )


@kernel
def _build_tree(paths: Ints, starts: Longs, weights: Ints) -> tuple[Ints, Longs]:
    """The tree of weighted paths, where item `i` is on `paths[starts[i]:starts[i + 1]]`.

    All paths are inserted together, an item at a time, so a node's newest child is the only one to look at.
    """
    tree, header = np.empty((len(paths) + 1, 3), np.int32), np.empty(len(starts), np.int64)
    newest_child = np.zeros(len(paths) + 1, np.int32)
    reached = np.zeros(len(weights), np.int32)
    size = 1
    for item in range(len(starts) - 1):
        header[item] = size
        for place in range(starts[item], starts[item + 1]):
            path = paths[place]
            parent = reached[path]
            if newest_child[parent] < header[item]:
                tree[size, ITEM], tree[size, WEIGHT], tree[size, PARENT] = item, 0, parent
                newest_child[parent] = size
                size += 1
            reached[path] = newest_child[parent]
            tree[reached[path], WEIGHT] += weights[path]
    header[len(starts) - 1] = size
    return tree[:size], header


@kernel
def _bottom_up(
    nodes: Ints, used: int, whole: Ints, whole_header: Longs, low: int, high: int, min_count: int, depth: int
) -> int:
    tally, seen = np.zeros(high + 1, np.int32), np.empty(high + 1, np.int32)
    pending = [(whole, whole_header, ZERO, low, high, depth - 1)]
    while pending:
        tree, header, first, low, high, depth = pending.pop()
        if low >= high:
            continue
        item = high - 1
        pending.append((tree, header, first, low, item, depth))
        distinct = 0
        for node in range(header[item], header[item + 1]):
            ancestor = tree[node, PARENT]
            while ancestor:
                other = tree[ancestor, ITEM]
                seen[distinct] = other
                distinct += tally[other] == 0
                tally[other] += tree[node, WEIGHT]
                ancestor = tree[ancestor, PARENT]
        size = add_children(nodes, used, first + item, first, first + item, tally, seen, distinct, min_count)
        if size == FULL:
            return FULL
        if size > 1 and depth > 1:
            inner, inner_header = _conditional(tree, header[item], header[item + 1], tally, seen, size)
            for child in range(1, size):
                if nodes[used + child, COUNT] < nodes[first + item, COUNT]:
                    pending.append((inner, inner_header, used, child, child + 1, depth - 1))
        used += size
    return used


@kernel
def _conditional(
    tree: Ints, first: int, last: int, slots: Ints, items: Ints, size: int
) -> tuple[Ints, Longs]:
    """The tree of the paths above the nodes `first` up to `last`, cut down to `items[:size]`."""
    for slot in range(size):
        slots[items[slot]] = slot + 1
    starts, weights = np.zeros(size + 1, np.int64), np.empty(last - first, np.int32)
    for node in range(first, last):
        weights[node - first] = tree[node, WEIGHT]
        ancestor = tree[node, PARENT]
        while ancestor:
            starts[slots[tree[ancestor, ITEM]]] += 1
            ancestor = tree[ancestor, PARENT]
    starts[0] = 0
    for slot in range(size):
        starts[slot + 1] += starts[slot]
    paths, dealt = np.empty(starts[size], np.int32), starts.copy()
    for node in range(first, last):
        ancestor = tree[node, PARENT]
        while ancestor:
            slot = slots[tree[ancestor, ITEM]] - 1
            if slot >= 0:
                paths[dealt[slot]] = node - first
                dealt[slot] += 1
            ancestor = tree[ancestor, PARENT]
    for slot in range(size):
        slots[items[slot]] = 0
    return _build_tree(paths, starts, weights)


@kernel
def _top_down(
    nodes: Ints, used: int, tree: Ints, header: Longs, low: int, high: int, min_count: int, depth: int
) -> int:
    """No further tree is built: counts and links are overwritten above nodes whose turn has come."""
    size = header[high]
    weight, link, visitor = np.empty(size, np.int32), np.empty(size, np.int32), np.zeros(size, np.int32)
    for node in range(header[low], size):
        weight[node] = tree[node, WEIGHT]
        link[node] = node + 1 if node + 1 < header[tree[node, ITEM] + 1] else 0
    tally, seen, heads = np.zeros(high + 1, np.int32), np.empty(high + 1, np.int32), np.empty(high, np.int64)
    pending = [(single, header[single], depth - 1) for single in range(high - 1, low - 1, -1)]
    while pending:
        suffix, node, depth = pending.pop()
        distinct = 0
        while node:
            ancestor = tree[node, PARENT]
            while ancestor:
                item = tree[ancestor, ITEM]
                if tally[item] == 0:
                    seen[distinct], heads[item] = item, 0
                    distinct += 1
                if visitor[ancestor] != suffix:
                    visitor[ancestor], weight[ancestor] = suffix, 0
                    link[ancestor], heads[item] = heads[item], ancestor
                weight[ancestor] += weight[node]
                tally[item] += weight[node]
                ancestor = tree[ancestor, PARENT]
            node = link[node]
        commoner = ZERO + nodes[suffix, RANK]
        children = add_children(nodes, used, suffix, ZERO, commoner, tally, seen, distinct, min_count)
        if children == FULL:
            return FULL
        for child in range(children - 1, 0, -1):
            if depth > 1 and nodes[used + child, COUNT] < nodes[suffix, COUNT]:
                pending.append((used + child, heads[seen[child]], depth - 1))
        used += children
    return used
