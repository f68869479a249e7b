"""Exact nearest-neighbour search: float32 bounds rule rows out, and the true distance ranks the rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ruleengine.distance.layout import WIDTH
from ruleengine.distance.sketch import Singles
from ruleengine.distance.terms import LARGEST, Floats, Integers, Terms, ranked_total
from ruleengine.jit import inner_kernel, kernel

Four = tuple[np.float32, np.float32, np.float32, np.float32]

# Queries in one sweep.
BATCH = 128
# Up to this many rows, bounding a whole leaf costs more than measuring each row.
FEW_ROWS = 24
LOW, HIGH, CAP = 0, 1, 2
# Columns of `Found.tied`; a count for each label follows them.
TIED_ROWS, TIED_AMOUNT, TIED_LABELS = 0, 1, 2
# Finite, so that the infinite bound of an absent row is always out of reach.
_ANY_BOUND = 3e38


class Stored(NamedTuple):
    """The rows that are searched, by slot: `WIDTH` slots make a leaf."""

    points: Floats
    rows: Integers
    labels: Integers
    amounts: Floats
    # By leaf and slot: 0, or infinity where there is no row.
    absences: Singles


class Tree(NamedTuple):
    """`boxes` has a block for each branch, bounding its leaves; then blocks that bound the branches."""

    leaves: Singles
    boxes: Singles
    costs: Singles
    slack: float


class Found(NamedTuple):
    """Each query's nearest rows, by total and then by row, and a tally of further rows tied with the last."""

    rows: Integers
    totals: Floats
    tied: Floats


@inner_kernel
def clear_found(found: Found, query: int) -> None:
    for rank in range(found.rows.shape[1]):
        found.rows[query, rank], found.totals[query, rank] = -1, np.inf
    for column in range(found.tied.shape[1]):
        found.tied[query, column] = 0.0


@inner_kernel
def slots_to_rows(stored: Stored, found: Found, query: int) -> None:
    """A search lists slots, and ends by turning them into rows."""
    for rank in range(found.rows.shape[1]):
        if found.rows[query, rank] >= 0:
            found.rows[query, rank] = stored.rows[found.rows[query, rank]]


@inner_kernel
def _offer(terms: Terms, stored: Stored, slot: int, points: Floats, query: int, found: Found) -> float:
    """Lists the slot if it is among the nearest, and gives the total that the list now ends with."""
    slots, totals, tied = found
    last = slots.shape[1] - 1
    total = ranked_total(terms, points, query, stored.points, slot)
    radius = totals[query, last]
    if total <= radius:
        row, left_out = stored.rows[slot], slot
        if total < radius or row < stored.rows[slots[query, last]]:
            left_out, rank = slots[query, last], last
            while rank and (
                total < totals[query, rank - 1]
                or (total == totals[query, rank - 1] and row < stored.rows[slots[query, rank - 1]])
            ):
                slots[query, rank], totals[query, rank] = slots[query, rank - 1], totals[query, rank - 1]
                rank -= 1
            slots[query, rank], totals[query, rank] = slot, total
        if totals[query, last] == radius and left_out >= 0:
            tied[query, TIED_ROWS] += 1.0
            tied[query, TIED_AMOUNT] += stored.amounts[left_out]
            tied[query, TIED_LABELS + stored.labels[left_out]] += 1.0
        elif tied[query, TIED_ROWS]:
            for column in range(tied.shape[1]):
                tied[query, column] = 0.0
    return float(totals[query, last])


@inner_kernel
def _reach(total: float, power: int, slack: float, error: float) -> np.float32:
    """The largest float32 bound that a row within `total` can have, if coordinates are off by `error`."""
    total = min(total, _ANY_BOUND)
    reach = total * (1.0 + slack) + error + 1e-30
    if power == 2:
        reach = (total * (1.0 + slack) + error * (2.0 * np.sqrt(total) + error)) * (1.0 + slack) + 1e-30
    return np.float32(min(reach, _ANY_BOUND))


@inner_kernel
def _rounding_error(coordinates: Singles, query: int) -> float:
    size = 0.0
    for axis in range(coordinates.shape[1]):
        value = np.float64(coordinates[query, axis])
        size += abs(value) if value == value else 0.0
    return size * 2.0**-21


@inner_kernel
def _bound_boxes(tree: Tree, block: int, coordinates: Singles, query: int, power: int, out: Singles) -> int:
    """Bounds the boxes of a block, and gives the nearest."""
    boxes, zero = tree.boxes, np.float32(0.0)
    for box in range(WIDTH):
        out[box] = zero
    for axis in range(coordinates.shape[1]):
        value, cost = coordinates[query, axis], tree.costs[axis]
        for box in range(WIDTH):
            under, over = boxes[block, axis, LOW, box] - value, value - boxes[block, axis, HIGH, box]
            gap = under if under > over else over
            gap = gap if gap > zero else zero
            term = gap * gap if power == 2 else gap
            term = term if term < boxes[block, axis, CAP, box] else boxes[block, axis, CAP, box]
            term = term if value == value else cost
            out[box] = (term if term > out[box] else out[box]) if power == LARGEST else out[box] + term
    nearest, least = 0, out[0]
    for box in range(WIDTH):
        if out[box] < least:
            nearest, least = box, out[box]
    return nearest


@inner_kernel
def _bound_leaf(
    tree: Tree, absences: Singles, leaf: int, coordinates: Singles, query: int, power: int, out: Singles
) -> None:
    leaves = tree.leaves
    for slot in range(WIDTH):
        out[slot] = absences[leaf, slot]
    for axis in range(coordinates.shape[1]):
        value, cost = coordinates[query, axis], tree.costs[axis]
        for slot in range(WIDTH):
            gap = abs(leaves[leaf, axis, slot] - value)
            term = gap * gap if power == 2 else gap
            term = term if term == term else cost
            out[slot] = (term if term > out[slot] else out[slot]) if power == LARGEST else out[slot] + term


@inner_kernel
def _count_within(bounds: Singles, reach: np.float32) -> int:
    within = np.int32(0)
    for place in range(WIDTH):
        within = np.int32(within + (bounds[place] <= reach))
    return int(within)


@inner_kernel
def _shortlist(bounds: Singles, reach: np.float32, count: int, slots: Integers) -> int:
    """Lists the slots within reach. Until there is a radius, a few near ones come first, to set it."""
    size, near = 0, np.float32(-1.0)
    if reach == np.float32(_ANY_BOUND) and bounds[0] <= reach:
        near = bounds[0]
        for _ in range(8):
            if _count_within(bounds, near * np.float32(0.6)) < count:
                break
            near *= np.float32(0.6)
        for slot in range(WIDTH):
            slots[size] = slot
            size += int(bounds[slot] <= near)
    for slot in range(WIDTH):
        slots[size] = slot
        size += int((bounds[slot] <= reach) & (bounds[slot] > near))
    return size


@kernel
def walk(
    terms: Terms,
    stored: Stored,
    tree: Tree,
    points: Floats,
    coordinates: Singles,
    first: int,
    last: int,
    found: Found,
) -> int:
    """Searches query by query, outward from the nearest box. Gives the number of leaves scanned."""
    to_branches = np.empty(WIDTH, np.float32)
    to_leaves = np.empty(WIDTH, np.float32)
    to_slots = np.empty(WIDTH, np.float32)
    shortlist = np.empty(WIDTH + 1, np.int64)
    leaves = len(tree.leaves)
    branches = (leaves + WIDTH - 1) // WIDTH
    scanned = 0
    for query in range(first, last):
        clear_found(found, query)
        if len(stored.rows) <= FEW_ROWS:
            for slot in range(len(stored.rows)):
                if stored.absences[0, slot] == 0:
                    _offer(terms, stored, slot, points, query, found)
            slots_to_rows(stored, found, query)
            continue
        error, reach = _rounding_error(coordinates, query), np.float32(_ANY_BOUND)
        for top in range(len(tree.boxes) - branches):
            near_branch = _bound_boxes(tree, branches + top, coordinates, query, terms.power, to_branches)
            # In k-d order, XOR with a rising step visits boxes that are ever further away in the tree.
            for branch_step in range(WIDTH):
                branch = top * WIDTH + (near_branch ^ branch_step)
                if to_branches[near_branch ^ branch_step] > reach or branch >= branches:
                    continue
                near_leaf = _bound_boxes(tree, branch, coordinates, query, terms.power, to_leaves)
                for leaf_step in range(WIDTH):
                    leaf = branch * WIDTH + (near_leaf ^ leaf_step)
                    if to_leaves[near_leaf ^ leaf_step] > reach or leaf >= leaves:
                        continue
                    scanned += 1
                    _bound_leaf(tree, stored.absences, leaf, coordinates, query, terms.power, to_slots)
                    if _count_within(to_slots, reach):
                        for place in range(_shortlist(to_slots, reach, found.rows.shape[1], shortlist)):
                            slot = shortlist[place]
                            if to_slots[slot] <= reach:
                                total = _offer(terms, stored, leaf * WIDTH + slot, points, query, found)
                                reach = _reach(total, terms.power, tree.slack, error)
                    to_leaves[near_leaf ^ leaf_step] = np.inf
                    if not _count_within(to_leaves, reach):
                        break
                to_branches[near_branch ^ branch_step] = np.inf
                if not _count_within(to_branches, reach):
                    break
        slots_to_rows(stored, found, query)
    return scanned


@inner_kernel
def _dot(left: Four, right: Four) -> np.float32:
    return (left[0] * right[0] + left[1] * right[1]) + (left[2] * right[2] + left[3] * right[3])


@inner_kernel
def _four(rows: Singles, row: int, first: int) -> Four:
    return rows[row, first], rows[row, first + 1], rows[row, first + 2], rows[row, first + 3]


@inner_kernel
def _multiply(stored_factors: Singles, slot: int, factors: Singles, products: Singles) -> None:
    """Four stored rows times a batch of queries, four factors at a time so that registers hold them.

    This outruns BLAS, whose packing and threads cost more than such thin products.
    """
    for position in range(4 * BATCH):
        products[position] = 0.0
    for step in range(len(factors) // 4):
        at = 4 * step
        first, second = _four(stored_factors, slot, at), _four(stored_factors, slot + 1, at)
        third, fourth = _four(stored_factors, slot + 2, at), _four(stored_factors, slot + 3, at)
        for query in range(BATCH):
            own = factors[at, query], factors[at + 1, query], factors[at + 2, query], factors[at + 3, query]
            products[query] += _dot(own, first)
            products[BATCH + query] += _dot(own, second)
            products[2 * BATCH + query] += _dot(own, third)
            products[3 * BATCH + query] += _dot(own, fourth)


@kernel
def sweep(
    terms: Terms,
    stored: Stored,
    stored_factors: Singles,
    leaf_order: Integers,
    points: Floats,
    factors: Singles,
    products: Singles,
    found: Found,
) -> None:
    """Searches every leaf for up to `BATCH` queries, whose `factors` are by factor and query."""
    reaches = np.empty(BATCH, np.float32)
    for query in range(BATCH):
        reaches[query] = _ANY_BOUND if query < len(points) else -np.inf
    for query in range(len(points)):
        clear_found(found, query)
    for leaf in leaf_order:
        for slot in range(leaf * WIDTH, min(leaf * WIDTH + WIDTH, len(stored.rows)), 4):
            _multiply(stored_factors, slot, factors, products)
            for offset in range(min(4, len(stored.rows) - slot)):
                start, within = np.uint32(offset * BATCH), np.int32(0)
                for query in range(BATCH):
                    within = np.int32(within + (products[start + query] <= reaches[query]))
                query = 0
                while within:
                    while products[start + query] > reaches[query]:
                        query += 1
                    total = _offer(terms, stored, slot + offset, points, query, found)
                    reaches[query] = _reach(total, 1, 2.0**-20, 0.0)
                    within, query = np.int32(within - 1), query + 1
    for query in range(len(points)):
        slots_to_rows(stored, found, query)
