"""C4.5's pruning: pessimistic errors, subtree replacement and subtree raising."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from ruleengine.jit import inlined_kernel, kernel
from ruleengine.learn.trees.routing import send_down
from ruleengine.learn.trees.split_kernels import (
    TOLERANCE,
    Codes,
    Floats,
    Inputs,
    Integers,
    doubled,
    majority,
    weight_and_errors,
)
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import BRANCHES, FIRST, HEAVIEST, Tree

# A simpler tree wins unless it is estimated to err by this much more.
SLACK = 0.1 + TOLERANCE


@kernel
def pessimistic_errors(total: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a leaf's errors; `z` is `deviations(confidence)`."""
    if total <= TOLERANCE:
        return 0.0
    whole_errors = max(errors, 1.0)
    limit = max(total, whole_errors)
    if whole_errors + 0.5 < total:
        rate = (whole_errors + 0.5) / total
        spread = math.sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
        limit = total * (rate + z * z / (2 * total) + z * spread) / (1 + z * z / total)
    if errors >= 1.0:
        return limit
    flawless = total * (1 - math.pow(confidence, 1 / total))
    return flawless + errors * (limit - flawless)


@lru_cache(maxsize=8)
def deviations(confidence: float) -> float:
    return NormalDist().inv_cdf(1 - confidence)


@kernel
def leaf_estimate(counts: Floats, confidence: float, z: float) -> float:
    total, errors = weight_and_errors(counts)
    return pessimistic_errors(total, errors, confidence, z)


@inlined_kernel
def _added_errors(
    leaves: Integers,
    rows: Codes,
    weights: Floats,
    labels: Codes,
    counts: Floats,
    slot_of: Integers,
    confidence: float,
    z: float,
) -> float:
    """The rise in the leaves' estimated errors if these rows arrived. `slot_of` is scratch, all -1."""
    reached = np.empty(len(leaves), np.int64)
    slots = 0
    for leaf in leaves:
        if slot_of[leaf] < 0:
            slot_of[leaf], reached[slots] = slots, leaf
            slots += 1
    after = np.zeros((slots, counts.shape[1]))
    for arrival in range(len(leaves)):
        after[slot_of[leaves[arrival]], labels[rows[arrival]]] += weights[arrival]
    added = 0.0
    for slot in range(slots):
        leaf = reached[slot]
        slot_of[leaf] = -1
        for label in range(counts.shape[1]):
            after[slot, label] += counts[leaf, label]
        added += leaf_estimate(after[slot], confidence, z) - leaf_estimate(counts[leaf], confidence, z)
    return added


def prune(tree: Tree, splitter: Splitter, confidence: float) -> None:
    _prune.light(splitter.row_steps)(tree, splitter.inputs, float(confidence), deviations(confidence))


@kernel
def _prune(tree: Tree, inputs: Inputs, confidence: float, z: float) -> None:
    """Prunes from the leaves up.

    The heaviest branch already knows its own rows, so raising it is judged by sending down only the others,
    and only the nodes that they reach are pruned again.
    """
    tests, totals, counts, parents = tree.tests, tree.totals, tree.counts, tree.parents
    rows, weights, filled = tree.rows, tree.weights, len(tree.rows)
    last, earlier = _chains(tree)
    # A node that has yet to be pruned has no estimate.
    estimates, slot_of = np.full(len(tests), np.nan), np.full(len(tests), -1)
    scratch = np.zeros(len(inputs.labels))
    waiting = [0]
    while len(waiting) > 0:
        node = waiting.pop()
        first, end = tests[node, FIRST], tests[node, FIRST] + tests[node, BRANCHES]
        as_tree = 0.0
        for child in range(first, end):
            as_tree += estimates[child]
        if math.isnan(as_tree):
            waiting.append(node)
            for child in range(first, end):
                if math.isnan(estimates[child]):
                    waiting.append(child)
            continue
        as_leaf = estimates[node] = leaf_estimate(counts[node], confidence, z)
        if first == end:
            continue
        largest = tests[node, HEAVIEST] = first + majority(totals[first:end])
        for child in range(largest, end):
            largest = child if totals[child] >= totals[tests[node, HEAVIEST]] - TOLERANCE else largest
        is_fork = tests[largest, BRANCHES] > 0
        # A leaf is never raised, so it is sent no rows.
        others = _positions_under(tests, node, largest if is_fork else node, last, earlier)
        other_rows, other_weights = np.empty(len(others), np.uint32), np.empty(len(others))
        for place in range(len(others)):
            other_rows[place], other_weights[place] = rows[others[place]], weights[others[place]]
        leaves, arrived, arrived_weights = send_down(
            tree, inputs.codes, inputs.grain, scratch, largest, other_rows, other_weights
        )
        added = _added_errors(leaves, arrived, arrived_weights, inputs.labels, counts, slot_of, confidence, z)
        raised = estimates[largest] + added if is_fork else math.inf
        if as_leaf <= min(as_tree, raised) + SLACK:
            for position in _positions_under(tests, node, len(tests), last, earlier):
                earlier[position], last[node] = last[node], position
            tests[node, BRANCHES] = 0
        elif raised > as_tree + SLACK:
            estimates[node] = as_tree
        else:
            while filled + len(leaves) > len(rows):
                rows, weights, earlier = doubled(rows), doubled(weights), doubled(earlier)
            for arrival in range(len(leaves)):
                below, row, weight = leaves[arrival], arrived[arrival], arrived_weights[arrival]
                rows[filled], weights[filled], earlier[filled] = row, weight, last[below]
                last[below] = filled
                filled += 1
                while below != largest:
                    counts[below, inputs.labels[row]] += weight
                    totals[below] += weight
                    estimates[below], below = math.nan, parents[below]
            for field in range(tests.shape[1]):
                tests[node, field] = tests[largest, field]
            for child in range(tests[node, FIRST], tests[node, FIRST] + tests[node, BRANCHES]):
                parents[child] = node
            estimates[node] = math.nan
            waiting.append(node)


@inlined_kernel
def _chains(tree: Tree) -> tuple[Integers, Integers]:
    """Each leaf's rows as a chain of their positions: its last one, and the one before each; -1 for none."""
    last, earlier = np.full(len(tree.tests), -1), np.full(len(tree.rows), -1)
    # Nodes under one that became a leaf hand it their rows.
    homes = np.full(len(tree.tests), 0)
    for node in range(len(tree.tests)):
        above = homes[tree.parents[node]]
        home = homes[node] = node if tree.tests[above, BRANCHES] > 0 else above
        for position in range(tree.spans[node, 0], tree.spans[node, 1]):
            earlier[position], last[home] = last[home], position
    return last, earlier


@kernel
def _positions_under(tests: Integers, top: int, spared: int, last: Integers, earlier: Integers) -> list[int]:
    """The positions of the rows under a node, but for those under `spared`."""
    nodes, positions = [top], [0]
    positions.pop()
    while len(nodes) > 0:
        node = nodes.pop()
        if node == spared:
            continue
        for child in range(tests[node, FIRST], tests[node, FIRST] + tests[node, BRANCHES]):
            nodes.append(child)
        position = last[node]
        while position >= 0:
            positions.append(position)
            position = earlier[position]
    return positions
