"""The inner loops of the split finder.

A cell is a code: 0 if missing, else one more than its category or than its rank among the column's numbers.
Comparisons allow Weka's tolerance, so that ties fall the same way whatever the order of a sum.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import inlined_kernel, kernel

Codes = NDArray[np.uint32]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

TOLERANCE = 1e-6
FEW_VALUES = 32
GAIN, RATIO, BELOW, ABOVE = range(4)
INVALID = -1.0
_POSITION = (1 << 32) - 1


class Inputs(NamedTuple):
    """A table as the kernels read it. Attributes go by line, and `scores` holds those of the last node scored.

    An attribute's code stands for `levels[offsets[attribute] + code - 1]`.
    """

    codes: Codes
    sizes: Integers
    numeric: NDArray[np.bool_]
    scores: Floats
    averaged: NDArray[np.bool_]
    levels: Floats
    offsets: Integers
    labels: Codes
    bits: Floats
    least: float
    grain: float


@kernel
def doubled(array: NDArray[Any]) -> NDArray[Any]:
    longer = np.empty(2 * len(array) + 1, array.dtype)
    for position in range(len(array)):
        longer[position] = array[position]
    return longer


@kernel
def majority(counts: Floats | list[float]) -> int:
    """The heaviest class or branch; the first, among those that tie."""
    enough = -math.inf
    for count in counts:
        enough = max(enough, count - TOLERANCE)
    index = 0
    while counts[index] < enough:
        index += 1
    return index


@kernel
def weight_and_errors(counts: Floats) -> tuple[float, float]:
    """A node's weight, and the part of it outside its heaviest class."""
    total = most = 0.0
    for count in counts:
        total, most = total + count, max(most, count)
    return total, total - most


@kernel
def worth_splitting(counts: Floats, least: float) -> bool:
    total, errors = weight_and_errors(counts)
    return errors > TOLERANCE and total >= 2 * least - TOLERANCE


@kernel
def weighted_bits(weight: float, table: Floats) -> float:
    """weight × log2(weight), or 0 for a sum that has drifted below 0. `table` holds it for whole numbers."""
    whole = int(weight)
    if whole == weight and whole < len(table):
        return float(table[np.uint64(whole)])
    return weight * math.log2(weight) if weight > 0.0 else 0.0


@kernel
def least_side(least: float, known: float, class_count: int) -> float:
    """The weight that C4.5 wants on each side of a cut."""
    return max(least, min(25.0, 0.1 * known / class_count)) if least > 0 else least


@kernel
def tie_margin(total: float) -> float:
    """The bits by which a cut must beat a lower one."""
    return TOLERANCE * min(total, 1e4)


@kernel
def gain_ratio(gain: float, total: float, size_bits: float, unknown: float, table: Floats) -> float:
    information = weighted_bits(total, table) - size_bits - weighted_bits(unknown, table)
    return gain * total / information if information > TOLERANCE else 0.0


@kernel
def _sorted_by_code(keys: Integers, spare: Integers, largest: int) -> Integers:
    """A radix sort on the upper half of each key; the result is one of the two arrays."""
    count = len(keys)
    if count <= 32:
        for filled in range(1, count):
            key = keys[filled]
            place = filled
            while place > 0 and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return keys
    width = int(math.log2(largest)) + 1
    passes = -(-width // min(11, int(math.log2(count)) + 1))
    digit_width = -(-width // passes)
    mask = (1 << digit_width) - 1
    starts = np.empty(mask + 1, np.uint32)
    for shift in range(32, 32 + width, digit_width):
        for digit in range(mask + 1):
            starts[digit] = 0
        for position in range(count):
            starts[np.uint64((keys[position] >> shift) & mask)] += 1
        start = 0
        for digit in range(mask + 1):
            start, starts[digit] = start + starts[digit], start
        for position in range(count):
            slot = np.uint64((keys[position] >> shift) & mask)
            spare[starts[slot]] = keys[position]
            starts[slot] += 1
        keys, spare = spare, keys
    return keys


@inlined_kernel
def _score_branches(
    codes: Codes, classes: Codes, weights: Floats, counts: Floats, least: float, table: Floats
) -> tuple[float, float, int]:
    """For a branch per code: the bits left within branches (-1 if invalid) and in their sizes.

    Then the number of classes in each branch, added up.
    """
    within = sizes = 0.0
    heavy_branches = start = pairs = 0
    while start < len(codes):
        end = start
        size = 0.0
        while end < len(codes) and codes[end] == codes[start]:
            counts[classes[end]] += weights[end]
            size += weights[end]
            end += 1
        for cell in range(start, end):
            within -= weighted_bits(counts[classes[cell]], table)
            pairs += counts[classes[cell]] > 0.0
            counts[classes[cell]] = 0.0
        sizes += weighted_bits(size, table)
        heavy_branches += size >= least - TOLERANCE
        start = end
    return (max(within + sizes, 0.0) if heavy_branches >= 2 else INVALID), sizes, pairs


@kernel
def _score_cuts(
    codes: Codes, classes: Codes, weights: Floats, sides: Floats, least: float, margin: float, table: Floats
) -> tuple[float, float, int, int]:
    """For the best cut: the bits left within its sides and in their sizes, and the last cell below it.

    Then the number of admissible cuts. `sides` holds each class's weight left and right, and their bits.
    """
    known = within = left = 0.0
    for label in range(len(sides)):
        sides[label, 0] = 0.0
        sides[label, 2] = weighted_bits(sides[label, 1], table)
        within += sides[label, 2]
        known += sides[label, 1]
    best, best_sizes, best_cell, cuts = math.inf, 0.0, 0, 0
    for cell in range(len(codes) - 1):
        moved = classes[cell]
        sides[moved, 0] += weights[cell]
        sides[moved, 1] -= weights[cell]
        left += weights[cell]
        both = weighted_bits(sides[moved, 0], table) + weighted_bits(sides[moved, 1], table)
        within += both - sides[moved, 2]
        sides[moved, 2] = both
        if codes[cell] != codes[cell + 1] and min(left, known - left) >= least - TOLERANCE:
            cuts += 1
            sizes = weighted_bits(left, table) + weighted_bits(known - left, table)
            if sizes - within < best - margin:
                best, best_sizes, best_cell = sizes - within, sizes, cell
    return best, best_sizes, best_cell, cuts


@inlined_kernel
def _tally_densely(
    column: Codes,
    rows: Codes,
    labels: Codes,
    weights: Floats,
    class_count: int,
    grid: Floats,
    cell_codes: Codes,
    cell_classes: Codes,
    cell_weights: Floats,
) -> int:
    """Fills the cells with the codes and classes that occur, by rising code, and gives their number."""
    stride = np.uint32(class_count)
    for position in range(len(rows)):
        grid[column[rows[position]] * stride + labels[position]] += weights[position]
    filled = 0
    for code in range(len(grid) // class_count):
        for label in range(class_count):
            slot = np.uint64(code * class_count + label)
            if grid[slot] > 0.0:
                cell_codes[filled], cell_classes[filled], cell_weights[filled] = code, label, grid[slot]
                grid[slot] = 0.0
                filled += 1
    return filled


@kernel
def score_attributes(inputs: Inputs, rows: Codes, weights: Floats, counts: Floats) -> None:
    """Gives each attribute its gain (-1 if it has no valid split), gain ratio, and the codes around its cut.

    A least weight brings C4.5's guards on numbers: larger sides, and a charge for the choice of cut. It also
    charges an attribute of many values for naming each branch's classes, since it fits any rows by chance.
    """
    codes, sizes, scores, least, table = inputs.codes, inputs.sizes, inputs.scores, inputs.least, inputs.bits
    count, cautious, all_labels = len(rows), least > 0, inputs.labels
    # Deep nodes hold few classes, so those present are numbered afresh.
    renumbered = np.empty(len(counts), np.uint32)
    present = np.empty(len(counts))
    class_count, total = 0, 0.0
    for label in range(len(counts)):
        if counts[label] > 0.0:
            renumbered[label], present[class_count] = class_count, counts[label]
            class_count += 1
            total += counts[label]
    labels = np.empty(count, np.uint32)
    for position in range(count):
        labels[position] = renumbered[all_labels[rows[position]]]

    grid_size = 0
    for size in sizes:
        if (size + 1) * class_count <= 2 * count + 32:
            grid_size = max(grid_size, (size + 1) * class_count)
    # One line of zeros serves both tallies, as each leaves it clear.
    grid = np.empty(grid_size + class_count)
    for slot in range(len(grid)):
        grid[slot] = 0.0
    keys, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    cell_codes, cell_classes = np.empty(count, np.uint32), np.empty(count, np.uint32)
    cell_weights, sides = np.empty(count), np.empty((class_count, 3))

    for attribute in range(len(codes)):
        scores[attribute, GAIN] = INVALID
        if sizes[attribute] < 2:
            continue
        column = codes[attribute]
        slots = (sizes[attribute] + 1) * class_count
        if slots <= grid_size:
            end = _tally_densely(
                column,
                rows,
                labels,
                weights,
                len(sides),
                grid[:slots],
                cell_codes,
                cell_classes,
                cell_weights,
            )
        else:
            end = count
            for position in range(count):
                keys[position] = np.int64(column[rows[position]]) << 32 | position
            ordered = _sorted_by_code(keys, spare, sizes[attribute])
            for cell in range(count):
                source = np.uint64(ordered[cell] & _POSITION)
                cell_codes[cell], cell_classes[cell] = ordered[cell] >> 32, labels[source]
                cell_weights[cell] = weights[source]

        for label in range(class_count):
            sides[label, 1] = present[label]
        start, unknown = 0, 0.0
        while start < end and cell_codes[start] == 0:
            sides[cell_classes[start], 1] -= cell_weights[start]
            unknown += cell_weights[start]
            start += 1
        if start == end or cell_codes[start] == cell_codes[end - 1]:
            continue
        before = weighted_bits(total - unknown, table)
        for label in range(class_count):
            before -= weighted_bits(sides[label, 1], table)

        known_codes, known_classes = cell_codes[start:end], cell_classes[start:end]
        known_weights = cell_weights[start:end]
        if inputs.numeric[attribute]:
            side = least_side(least, total - unknown, len(counts))
            after, size_bits, cell, cuts = _score_cuts(
                known_codes, known_classes, known_weights, sides, side, tie_margin(total), table
            )
            if cuts == 0:
                continue
            gain = (before - after - (math.log2(cuts) if cautious else 0.0)) / total
            if gain <= TOLERANCE:
                continue
            scores[attribute, BELOW], scores[attribute, ABOVE] = known_codes[cell], known_codes[cell + 1]
        else:
            after, size_bits, pairs = _score_branches(
                known_codes, known_classes, known_weights, grid, least, table
            )
            if after == INVALID:
                continue
            gain = max(0.0, before - after) / total
            if cautious and sizes[attribute] > FEW_VALUES:
                gain -= (pairs - class_count) * math.log2(class_count) / total
                if gain <= TOLERANCE:
                    continue
        scores[attribute, GAIN] = gain
        scores[attribute, RATIO] = gain_ratio(gain, total, size_bits, unknown, table)


@kernel
def least_gain(inputs: Inputs) -> float:
    """The gain that C4.5 asks of a split: about the average. It is infinite if no split is valid."""
    scores, averaged = inputs.scores, inputs.averaged
    gains, valid = 0.0, 0
    for attribute in range(len(scores)):
        if averaged[attribute] and scores[attribute, GAIN] >= 0.0:
            gains += scores[attribute, GAIN]
            valid += 1
    return max(0.0, gains / valid - 1e-3) if valid else math.inf


@kernel
def choose_attribute(inputs: Inputs) -> int:
    """The attribute of best gain, or of best ratio among those of at least average gain; -1 for none."""
    scores, by_ratio = inputs.scores, inputs.least > 0
    floor = least_gain(inputs) if by_ratio else 0.0
    chosen, best = -1, 0.0
    for attribute in range(len(scores)):
        merit = scores[attribute, RATIO if by_ratio else GAIN]
        if scores[attribute, GAIN] >= floor and merit > best + TOLERANCE:
            chosen, best = attribute, merit
    return chosen
