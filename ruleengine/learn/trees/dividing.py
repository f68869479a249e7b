"""Divides a node's rows among the branches of its best split."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ruleengine.jit import inlined_kernel, kernel
from ruleengine.learn.trees.split_kernels import (
    ABOVE,
    BELOW,
    FEW_VALUES,
    TOLERANCE,
    Codes,
    Floats,
    Inputs,
    Integers,
    weighted_bits,
)


class Split(NamedTuple):
    """A node's rows by branch. `cut` is the last code of the lower branch, or 0 on a nominal attribute.

    The rows that lack the value come first, up to `bounds[0]`. `counts` and the figures after it include the
    branches' `shares` of those rows.
    """

    attribute: int
    cut: int
    codes: Integers
    bounds: Integers
    rows: Codes
    weights: Floats
    counts: Floats
    shares: Floats
    totals: Floats
    entropies: Floats


@kernel
def divide(inputs: Inputs, attribute: int, rows: Codes, weights: Floats, class_count: int) -> Split:
    """The split of some rows on an attribute, just after they were scored."""
    cut = _cut(inputs, attribute) if inputs.numeric[attribute] else 0
    size = 2 if cut else inputs.sizes[attribute]
    # Among many values, only those that reach the node get a branch.
    codes, bounds, rows, weights, groups = _partition(
        inputs.codes[attribute], size, cut, size <= FEW_VALUES, inputs.labels, class_count, rows, weights
    )
    # With no least weight to stop them, pieces of rows would be split without end, so ID3 cuts none.
    summary = _share_out(groups, inputs.least > 0, inputs.bits)
    return Split(
        attribute, cut, codes[1:], bounds[1:], rows, weights, groups[1:], summary[0], summary[1], summary[2]
    )


@inlined_kernel
def _cut(inputs: Inputs, attribute: int) -> int:
    """The code of the largest number in the whole table that is not above the cut's midpoint."""
    below, above = int(inputs.scores[attribute, BELOW]), int(inputs.scores[attribute, ABOVE])
    levels = inputs.levels[inputs.offsets[attribute] :]
    middle = levels[below - 1] / 2 + levels[above - 1] / 2
    while above > below + 1:
        code = (below + above) // 2
        below, above = (code, above) if levels[code - 1] <= middle else (below, code)
    return below


@inlined_kernel
def _partition(
    column: Codes,
    size: int,
    cut: int,
    keep_empty: bool,
    labels: Codes,
    class_count: int,
    rows: Codes,
    weights: Floats,
) -> tuple[Integers, Integers, Codes, Floats, Floats]:
    """Groups rows by code, or into codes 1 and 2 around a `cut`. The first group is the unknown rows.

    Gives each group's code, the groups' bounds, the rows and weights in that order, and each group's classes.
    """
    found = np.empty(len(rows), np.uint32)
    tally = np.zeros(size + 1, np.int64)
    if cut:
        known = above = 0
        for position in range(len(rows)):
            code = column[rows[position]]
            is_known, is_above = 1 if code > 0 else 0, 1 if code > cut else 0
            found[position], known, above = is_known + is_above, known + is_known, above + is_above
        tally[0], tally[1], tally[2] = len(rows) - known, known - above, above
    else:
        for position in range(len(rows)):
            found[position] = column[rows[position]]
            tally[found[position]] += 1
    values, bounds = np.empty(size + 1, np.int64), np.zeros(size + 2, np.int64)
    group_of, free = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)
    groups = 0
    for value in range(size + 1):
        if keep_empty or value == 0 or tally[value]:
            values[groups], group_of[value], free[value] = value, groups, bounds[groups]
            bounds[groups + 1] = bounds[groups] + tally[value]
            groups += 1
    grouped_rows, grouped_weights = np.empty(len(rows), np.uint32), np.empty(len(rows))
    counts = np.zeros((groups, class_count))
    for position in range(len(rows)):
        code, row, weight = found[position], rows[position], weights[position]
        place = free[code]
        grouped_rows[place], grouped_weights[place], free[code] = row, weight, place + 1
        counts[group_of[code], labels[row]] += weight
    return values[:groups], bounds[: groups + 1], grouped_rows, grouped_weights, counts


@inlined_kernel
def _share_out(groups: Floats, spread: bool, table: Floats) -> Floats:
    """Adds the first group's classes to the others: in proportion if `spread`, else all to the heaviest.

    Gives a line each of the other groups' shares, weights and entropies.
    """
    summary = np.zeros((3, len(groups) - 1))
    shares, totals, entropies = summary[0], summary[1], summary[2]
    known, heaviest = 0.0, 0
    for branch in range(len(shares)):
        for label in range(groups.shape[1]):
            shares[branch] += groups[branch + 1, label]
        known += shares[branch]
        heaviest = branch if shares[branch] > shares[heaviest] + TOLERANCE else heaviest
    for branch in range(len(shares)):
        shares[branch] = shares[branch] / known if spread else 1.0 if branch == heaviest else 0.0
        total = bits = 0.0
        for label in range(groups.shape[1]):
            count = groups[branch + 1, label] + shares[branch] * groups[0, label]
            groups[branch + 1, label] = count
            total, bits = total + count, bits + weighted_bits(count, table)
        totals[branch] = total
        entropies[branch] = (weighted_bits(total, table) - bits) / total if total else 0.0
    return summary


@kernel
def branch_rows(inputs: Inputs, split: Split, branch: int) -> tuple[Codes, Floats]:
    """A branch's own rows, and its share of each row that lacks the value.

    Shares lighter than the grain are pooled by class, or their number would multiply at every level.
    """
    rows, weights, share, labels, grain = (
        split.rows,
        split.weights,
        split.shares[branch],
        inputs.labels,
        inputs.grain,
    )
    unknown, start, end = split.bounds[0], split.bounds[branch], split.bounds[branch + 1]
    if unknown == 0 or share == 0:
        return rows[start:end], weights[start:end]
    class_count = split.counts.shape[1]
    room = end - start + unknown
    joined_rows, joined_weights = np.empty(room, np.uint32), np.empty(room)
    filled = 0
    for position in range(start, end):
        joined_rows[filled], joined_weights[filled] = rows[position], weights[position]
        filled += 1
    pooled, last_pooled = np.zeros(class_count), np.empty(class_count, np.uint32)
    for position in range(unknown):
        weight = weights[position] * share
        if weight < grain:
            label = labels[rows[position]]
            pooled[label] += weight
            last_pooled[label] = rows[position]
            if pooled[label] < grain:
                continue
            weight, pooled[label] = pooled[label], 0.0
        joined_rows[filled], joined_weights[filled] = rows[position], weight
        filled += 1
    for label in range(class_count):
        if pooled[label] > 0.0:
            joined_rows[filled], joined_weights[filled] = last_pooled[label], pooled[label]
            filled += 1
    return joined_rows[:filled], joined_weights[:filled]
