"""Scores for the large nodes that PART meets again in tree after tree, less a few rows each time.

Each attribute's values are cut into blocks. A remembered node keeps its class weights at the blocks' edges, and
for each block a lower bound on the bits that a cut inside it leaves. A row that comes or goes updates those in one
step for each block, and only the blocks that may still hold the best cut are read again. The node's split is the one
that `score_attributes` leads to.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ruleengine.jit import inner_kernel, kernel
from ruleengine.learn.trees.split_kernels import (
    ABOVE,
    BELOW,
    GAIN,
    INVALID,
    RATIO,
    TOLERANCE,
    Codes,
    Floats,
    Inputs,
    Integers,
    choose_attribute,
    gain_ratio,
    least_gain,
    least_side,
    score_attributes,
    tie_margin,
    weighted_bits,
)

# A smaller node is scored anew as quickly as it is updated.
FEWEST_ROWS = 1000
_MOST_NODES = 16
_MOST_CELLS = 2**24
_STRETCH = 128
# Reading a node anew costs as much as this many updates of a block, for each of its rows.
_UPDATES_PER_ROW = 2
# The fields of an edge: the weight below it and the bits that a cut there leaves. Those of the block above it: the
# fewest bits that its cuts may leave, and its number of distinct values, or -1 if that is not known.
_WEIGHT, _BITS, _FEWEST_BITS, _VALUES = range(4)
_LEAST_GAIN, _MOST_GAIN, _MOST_RATIO = range(3)
# Near ties go to the lower cut, so a cut within this many tie margins of the best may still decide the choice.
_MARGINS = 20


class Columns(NamedTuple):
    """The rows in play, numbered from 0 by `numbers`, and sorted by each of the numeric `attributes`.

    The other arrays have a line for each attribute: each number's place in the order; the number, code and class at
    each place; and the places at which its blocks start.
    """

    attributes: Integers
    numbers: Codes
    places: Codes
    order: Codes
    codes: Codes
    labels: Codes
    starts: Integers


class Nodes(NamedTuple):
    """For each remembered node: the weight of each row and of each class, and the turn at which it was last met.

    `edges` goes by node, attribute and edge, and `classes_below` by node, attribute, class and edge.
    """

    weights: Floats
    counts: Floats
    turns: Integers
    edges: Floats
    classes_below: Floats


class Memory(NamedTuple):
    """`others` offers only the attributes that are scored anew each time."""

    columns: Columns
    nodes: Nodes
    others: Inputs
    fewest_rows: int


def memory_for(inputs: Inputs, rows: Codes, class_count: int, rows_per_rule: float) -> Memory | None:
    """An empty memory for nodes among these rows; None if it would not pay."""
    blocks = int(0.6 * math.sqrt(len(rows)))
    fewest_rows = max(
        FEWEST_ROWS, len(rows) // 16, int(2 * blocks * rows_per_rule), blocks * class_count // 8
    )
    attributes = np.flatnonzero(inputs.numeric & (inputs.sizes > 4 * blocks))
    node_count = min(_MOST_NODES, _MOST_CELLS // ((len(attributes) + 1) * (blocks + 1) * (class_count + 4)))
    if len(rows) < 1.25 * fewest_rows or not len(attributes) or node_count < 2:
        return None
    numbers = np.empty(len(inputs.labels), np.uint32)
    numbers[rows] = np.arange(len(rows))
    codes = inputs.codes[attributes[:, None], rows]
    order = codes.argsort(axis=1).astype(np.uint32)
    codes = np.take_along_axis(codes, order, axis=1)
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(len(rows)), axis=1)
    # Missing values come before the first block, and equal values stay in one block.
    firsts = np.maximum(codes[:, np.arange(blocks) * len(rows) // blocks], 1)
    starts = np.array([[*line.searchsorted(own), len(rows)] for line, own in zip(codes, firsts, strict=True)])
    sizes = inputs.sizes.copy()
    sizes[attributes] = 0
    return Memory(
        Columns(attributes, numbers, places, order, codes, inputs.labels[rows][order], starts),
        Nodes(
            np.zeros((node_count, len(rows))),
            np.zeros((node_count, class_count)),
            np.zeros(node_count, np.int64),
            np.empty((node_count, len(attributes), blocks + 1, 4)),
            np.empty((node_count, len(attributes), class_count, blocks + 1)),
        ),
        inputs._replace(sizes=sizes),
        fewest_rows,
    )


@kernel
def score_recurring(inputs: Inputs, memory: Memory, rows: Codes, weights: Floats, counts: Floats) -> None:
    """Scores a node well enough for `choose_attribute`. An attribute that cannot be chosen gets only a bound."""
    columns, nodes, scores = memory.columns, memory.nodes, inputs.scores
    attributes = columns.attributes
    if len(attributes) < len(scores):
        score_attributes(memory.others, rows, weights, counts)
    by_row, places = np.zeros(columns.order.shape[1]), np.empty(columns.order.shape[1] + 1, np.uint32)
    total = 0.0
    for position in range(len(rows)):
        by_row[columns.numbers[rows[position]]] += weights[position]
    for count in counts:
        total += count
    node = _recalled(inputs, columns, nodes, by_row, counts, len(rows), places)

    # Each attribute's bounds, until its score is exact. Meanwhile `scores` holds its least gain, and no ratio.
    bounds, below = np.empty((len(attributes), 3)), np.empty(len(counts))
    for line in range(len(attributes)):
        _bound(nodes.edges[node, line], inputs, total, len(counts), len(rows), bounds[line])
        least = bounds[line, _LEAST_GAIN]
        scores[attributes[line], GAIN] = least if least > TOLERANCE else INVALID
        scores[attributes[line], RATIO] = 0.0
    while True:
        line = _next_to_read(inputs, attributes, bounds)
        if line < 0:
            return
        _score_exactly(inputs, columns, nodes, node, line, total, below, places)
        bounds[line, _MOST_GAIN] = INVALID


@inner_kernel
def _next_to_read(inputs: Inputs, attributes: Integers, bounds: Floats) -> int:
    """The attribute whose exact score is most needed for the choice; -1 if the bounds settle it."""
    scores = inputs.scores
    for line in range(len(attributes)):
        if bounds[line, _MOST_GAIN] > TOLERANCE and scores[attributes[line], GAIN] == INVALID:
            return line
    chosen, enough = choose_attribute(inputs), least_gain(inputs)
    to_beat = scores[chosen, RATIO] - len(scores) * TOLERANCE if chosen >= 0 else 0.0
    rival = loosest = -1
    widest = 0.0
    for line in range(len(attributes)):
        most = bounds[line, _MOST_GAIN]
        if most > TOLERANCE:
            scores[attributes[line], GAIN] = most
            may_win = most >= enough and bounds[line, _MOST_RATIO] >= to_beat
            if may_win and (rival < 0 or most > bounds[rival, _MOST_GAIN]):
                rival = line
            if most - bounds[line, _LEAST_GAIN] > widest:
                loosest, widest = line, most - bounds[line, _LEAST_GAIN]
    # With no rival, the bounds move only the average. A choice that holds at both ends holds between them.
    is_settled = rival < 0 and choose_attribute(inputs) == chosen
    for line in range(len(attributes)):
        if bounds[line, _MOST_GAIN] > TOLERANCE:
            scores[attributes[line], GAIN] = bounds[line, _LEAST_GAIN]
    return -1 if is_settled else rival if rival >= 0 else loosest


@inner_kernel
def _recalled(
    inputs: Inputs, columns: Columns, nodes: Nodes, by_row: Floats, counts: Floats, rows: int, changed: Codes
) -> int:
    """The place of a node with these weights: the most similar one, updated; or else the oldest, cleared."""
    node = oldest = turn = changes = 0
    nearest = math.inf
    for other in range(len(nodes.turns)):
        distance = 0.0
        for label in range(len(counts)):
            distance += abs(nodes.counts[other, label] - counts[label])
        if distance < nearest:
            node, nearest = other, distance
        oldest = other if nodes.turns[other] < nodes.turns[oldest] else oldest
        turn = max(turn, nodes.turns[other])
    # Few rows differ, and counting those of a stretch is quicker than testing each.
    held = nodes.weights[node]
    for start in range(0, len(by_row), _STRETCH):
        new, old, differing = by_row[start : start + _STRETCH], held[start : start + _STRETCH], 0
        for place in range(len(new)):
            differing += new[place] != old[place]
        for place in range(len(new) if differing else 0):
            changed[changes] = start + place
            changes += new[place] != old[place]
    if nodes.turns[node] > 0 and changes * columns.starts.shape[1] <= _UPDATES_PER_ROW * rows:
        for line in range(len(columns.attributes)):
            for place in range(changes):
                number = changed[place]
                _update(columns, nodes, node, line, number, by_row[number], inputs.bits)
        for place in range(changes):
            nodes.weights[node, changed[place]] = by_row[changed[place]]
    else:
        node = oldest
        for line in range(len(columns.attributes)):
            _clear(inputs, columns, nodes, node, line, by_row, counts)
        for number in range(len(by_row)):
            nodes.weights[node, number] = by_row[number]
    for label in range(len(counts)):
        nodes.counts[node, label] = counts[label]
    nodes.turns[node] = turn + 1
    return node


@inner_kernel
def _clear(
    inputs: Inputs, columns: Columns, nodes: Nodes, node: int, line: int, by_row: Floats, counts: Floats
) -> None:
    """Sets an attribute's outer edges, and marks all its blocks to be read."""
    edges, classes_below = nodes.edges[node, line], nodes.classes_below[node, line]
    last = len(edges) - 1
    for label in range(len(counts)):
        classes_below[label, 0], classes_below[label, last] = 0.0, counts[label]
    for place in range(columns.starts[line, 0]):
        classes_below[columns.labels[line, place], last] -= by_row[columns.order[line, place]]
    known = within = 0.0
    for label in range(len(counts)):
        known += classes_below[label, last]
        within += weighted_bits(classes_below[label, last], inputs.bits)
    for edge in range(last + 1):
        edges[edge, _WEIGHT], edges[edge, _BITS] = 0.0, weighted_bits(known, inputs.bits) - within
        edges[edge, _FEWEST_BITS], edges[edge, _VALUES] = -math.inf, -1.0
    edges[last, _WEIGHT] = known


@inner_kernel
def _update(
    columns: Columns, nodes: Nodes, node: int, line: int, number: int, weight: float, table: Floats
) -> None:
    """Changes a row's weight for one attribute.

    The bits of a cut change by one term for the weight of the row's side, less one for its class on that side.
    Each term is monotone along the values, so over a block it is bounded by its values at the two edges.
    """
    codes, place, old = columns.codes[line], columns.places[line, number], nodes.weights[node, number]
    code, label, change = codes[place], columns.labels[line, place], weight - old
    if code == 0:
        return
    edges, class_below = nodes.edges[node, line], nodes.classes_below[node, line, label]
    last, home = len(edges) - 1, 0
    for block in range(1, last):
        home += columns.starts[line, block] <= place
    known, of_class = edges[last, _WEIGHT], class_below[last]
    # Up to its own block the row lies above the cut, and from that block on below it.
    upper_side = _rise(known - edges[home + 1, _WEIGHT], change, table)
    upper_class = _rise(of_class - class_below[home + 1], change, table)
    lower_side, lower_class = (
        _rise(edges[home, _WEIGHT], change, table),
        _rise(class_below[home], change, table),
    )
    bound_at_home = math.inf
    for step in range(home + 1):
        edge = np.uint32(home - step)
        side_term = _rise(known - edges[edge, _WEIGHT], change, table)
        class_term = _rise(of_class - class_below[edge], change, table)
        bound = min(side_term, upper_side) - max(class_term, upper_class)
        bound_at_home = bound_at_home if step else bound
        edges[edge, _FEWEST_BITS] += bound
        edges[edge, _BITS] += side_term - class_term
        upper_side, upper_class = side_term, class_term
    for block in range(home, last):
        edge = np.uint32(block + 1)
        side_term, class_term = (
            _rise(edges[edge, _WEIGHT], change, table),
            _rise(class_below[edge], change, table),
        )
        bound = min(side_term, lower_side) - max(class_term, lower_class)
        edges[np.uint32(block), _FEWEST_BITS] += bound if block > home else min(bound - bound_at_home, 0.0)
        edges[edge, _BITS] += side_term - class_term
        edges[edge, _WEIGHT] += change
        class_below[edge] += change
        lower_side, lower_class = side_term, class_term
    is_tied = (place > 0 and codes[place - 1] == code) or (
        place + 1 < len(codes) and codes[place + 1] == code
    )
    if is_tied or edges[home, _VALUES] < 0:
        edges[home, _VALUES] = -1.0
    else:
        edges[home, _VALUES] += (1.0 if weight > 0 else 0.0) - (1.0 if old > 0 else 0.0)


@inner_kernel
def _rise(weight: float, change: float, table: Floats) -> float:
    """How much weight × log2(weight) grows with a change. A side that loses a row held at least that row."""
    weight = weight if weight > -change else -change
    whole, step = int(weight), int(change)
    if (whole == weight) & (step == change) & (max(whole, whole + step) < len(table)):
        return float(table[np.uint64(whole + step)] - table[np.uint64(whole)])
    return weighted_bits(weight + change, table) - weighted_bits(weight, table)


@inner_kernel
def _bound(edges: Floats, inputs: Inputs, total: float, class_count: int, rows: int, bounds: Floats) -> None:
    """Fills in the bounds on the gain and the ratio of an attribute's best cut."""
    known, before, table = edges[-1, _WEIGHT], edges[0, _BITS], inputs.bits
    side = least_side(inputs.least, known, class_count) - TOLERANCE
    reached, cuts = _fewest_at_an_edge(edges, side) + _MARGINS * tie_margin(total), 0.0
    for block in range(len(edges) - 1):
        if edges[block, _WEIGHT] >= side and known - edges[block + 1, _WEIGHT] >= side:
            cuts += max(edges[block, _VALUES], 0.0)
    charge, most_gain, most_ratio = math.log2(max(cuts, 1.0)), INVALID, 0.0
    for block in range(len(edges) - 1):
        if edges[block, _FEWEST_BITS] <= reached:
            gain = (before - edges[block, _FEWEST_BITS] - charge) / total + TOLERANCE
            # The ratio is greatest at the cut that divides the rows least evenly.
            lighter = max(side, min(edges[block, _WEIGHT], known - edges[block + 1, _WEIGHT]))
            sizes = weighted_bits(lighter, table) + weighted_bits(max(known - lighter, 0.0), table)
            most_gain = max(most_gain, gain)
            most_ratio = max(most_ratio, gain_ratio(gain, total, sizes, max(total - known, 0.0), table))
    bounds[_LEAST_GAIN] = (before - reached - math.log2(rows)) / total - TOLERANCE
    bounds[_MOST_GAIN], bounds[_MOST_RATIO] = most_gain, most_ratio


@inner_kernel
def _fewest_at_an_edge(edges: Floats, side: float) -> float:
    """The bits left by the best of the cuts between blocks. The best of all cuts leaves no more."""
    fewest, known = math.inf, edges[-1, _WEIGHT]
    for edge in range(len(edges) - 1):
        if edges[edge, _WEIGHT] >= side and known - edges[edge, _WEIGHT] >= side:
            fewest = min(fewest, edges[edge, _BITS])
    return fewest


@inner_kernel
def _score_exactly(
    inputs: Inputs,
    columns: Columns,
    nodes: Nodes,
    node: int,
    line: int,
    total: float,
    below: Floats,
    places: Codes,
) -> None:
    """Reads the blocks that may hold an attribute's best cut, or whose number of cuts is not known."""
    edges, classes_below, by_row = (
        nodes.edges[node, line],
        nodes.classes_below[node, line],
        nodes.weights[node],
    )
    order, codes, labels, table = columns.order[line], columns.codes[line], columns.labels[line], inputs.bits
    last = len(edges) - 1
    known, of_class = edges[last, _WEIGHT], classes_below[:, last]
    side, margin = least_side(inputs.least, known, len(below)) - TOLERANCE, tie_margin(total)
    reached = _fewest_at_an_edge(edges, side)
    best, best_sizes, best_place, cuts = math.inf, 0.0, 0, 0.0
    for block in range(last):
        left, values = edges[block, _WEIGHT], edges[block, _VALUES]
        is_inner = left >= side and known - edges[block + 1, _WEIGHT] >= side
        is_beaten = edges[block, _FEWEST_BITS] > min(reached, best) + _MARGINS * margin
        if values == 0 or (values > 0 and is_inner and is_beaten):
            cuts += values
            continue
        members = 0
        for place in range(columns.starts[line, block], columns.starts[line, block + 1]):
            places[np.uint32(members)] = place
            members += by_row[order[np.uint32(place)]] > 0.0
        for label in range(len(below)):
            below[label] = classes_below[label, block]
        sizes = weighted_bits(left, table) + weighted_bits(known - left, table)
        within = sizes - edges[block, _BITS]
        fewest, values, previous = math.inf, 0.0, np.uint32(0)
        for member in range(members):
            at = places[member]
            if codes[at] != previous:
                fewest, values, previous = min(fewest, sizes - within), values + 1, codes[at]
                if left >= side and known - left >= side:
                    cuts += 1
                    if sizes - within < best - margin:
                        best, best_sizes, best_place = sizes - within, sizes, at
            moved, weight = labels[at], by_row[order[at]]
            own = below[moved]
            rest = of_class[moved] - own
            within += (weighted_bits(own + weight, table) - weighted_bits(own, table)) + (
                weighted_bits(rest - weight, table) - weighted_bits(rest, table)
            )
            below[moved], left = own + weight, left + weight
            sizes = weighted_bits(left, table) + weighted_bits(known - left, table)
        is_new = edges[block, _FEWEST_BITS] == -math.inf
        edges[block, _FEWEST_BITS], edges[block, _VALUES] = min(fewest, sizes - within), values
        if is_new and block + 1 < last:
            edges[block + 1, _WEIGHT], edges[block + 1, _BITS] = left, sizes - within
            for label in range(len(below)):
                classes_below[label, block + 1] = below[label]
    score, gain = inputs.scores[columns.attributes[line]], INVALID
    if cuts > 0:
        gain = (edges[0, _BITS] - best - math.log2(cuts)) / total
    score[GAIN] = gain if gain > TOLERANCE else INVALID
    if gain > TOLERANCE:
        lower = best_place - 1
        while by_row[order[lower]] == 0.0:
            lower -= 1
        score[BELOW], score[ABOVE] = codes[lower], codes[best_place]
        score[RATIO] = gain_ratio(gain, total, best_sizes, max(total - known, 0.0), table)
