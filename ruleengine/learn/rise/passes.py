"""RISE's passes. Rows sit in leaves of one class, and a rule has the slot of the row that it grew from.

Each row remembers its winning rule, so a changed rule is compared only with the leaves that it could win in.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.distance.layout import WIDTH
from ruleengine.distance.terms import Floats, Integers
from ruleengine.jit import inner_kernel, kernel
from ruleengine.learn.rise.boxes import Boxes, Scales, copy_box, has_values_of, measure, same_box, stretch

NONE = -1
UNSOUGHT = -2
# Sums of weights that differ by less are equal.
TOLERANCE = 1e-9


class Rows(NamedTuple):
    """By slot, with no weight where a leaf has no row. `leaves` bounds each leaf."""

    boxes: Boxes
    leaves: Boxes
    labels: Integers
    weights: Floats
    numbers: Integers
    # By class: its total weight, and its first leaf, with one more entry for the end.
    class_weights: Floats
    first_leaves: Integers


class Rules(NamedTuple):
    """By slot. `numbers` gives the order among tied rules, and `targets` the nearest uncovered classmate."""

    boxes: Boxes
    alive: NDArray[np.bool_]
    laplace: Floats
    # Whether the row that a rule grew from may use it in the leave-one-out count.
    usable: NDArray[np.bool_]
    numbers: Integers
    targets: Integers
    strict: bool


class Nearest(NamedTuple):
    """By slot: the winning rule, its distance, and a Laplace that no other rule at that distance exceeds."""

    winners: Integers
    distances: Floats
    rivals: Floats
    # By leaf: the greatest of its distances.
    reaches: Floats


class Scratch(NamedTuple):
    """Room for a draft rule, two blocks of distances, and the rows that the draft is near enough to."""

    draft: Boxes
    to_leaves: Floats
    to_rows: Floats
    agreeing: Integers
    slots: Integers
    distances: Floats
    winners: Integers


@kernel
def bound_distances(scales: Scales, rows: Rows, nearest_rules: Nearest, scratch: Scratch) -> None:
    """Starts each row at the distance of its nearest leaf-mate, so that even the first rules skip leaves."""
    for slot in range(len(rows.weights)):
        leaf = slot // WIDTH
        if rows.weights[slot] > 0:
            measure(scales, rows.boxes, slot, rows.boxes, leaf, scratch.to_rows)
            least = np.inf
            for box in range(WIDTH):
                if rows.weights[leaf * WIDTH + box] > 0 and leaf * WIDTH + box != slot:
                    least = min(least, scratch.to_rows[box])
            nearest_rules.distances[slot] = least
            nearest_rules.reaches[leaf] = max(nearest_rules.reaches[leaf], least)


@kernel
def visit(
    scales: Scales,
    rows: Rows,
    rules: Rules,
    nearest_rules: Nearest,
    scratch: Scratch,
    order: Integers,
    seeding: bool,
) -> None:
    """Tries to generalise each rule; or, when `seeding`, enters each as it is."""
    for rule in order:
        copy_box(rules.boxes, rule, scratch.draft, 0)
        if not seeding:
            if rules.alive[rule] and rules.targets[rule] == UNSOUGHT:
                rules.targets[rule] = _nearest_uncovered(scales, rows, rows.labels[rule], scratch)
            if not rules.alive[rule] or rules.targets[rule] == NONE:
                continue
            stretch(scratch.draft, rows.boxes, rules.targets[rule])
            if rules.strict:
                # A rejected generalisation is not tried again, since retrying on every pass would take most of the time.
                rules.targets[rule] = NONE
        near, covered, laplace = _survey(scales, rows, nearest_rules, rows.labels[rule], scratch)
        usable = rules.usable[rule] or (covered > 1 and not rules.strict)
        guarded = rules.strict and not seeding
        if guarded and _gain_with_ties(rows, nearest_rules, scratch, rule, near, usable) < -TOLERANCE:
            continue
        gain = _gain(scales, rows, rules, nearest_rules, scratch, rule, near, usable, laplace)
        if seeding or gain >= -TOLERANCE:
            _enter(rules, nearest_rules, scratch, rule, near, usable, laplace)
            _drop_if_repeated(rows, rules, nearest_rules, scratch, rule, near)


@inner_kernel
def _nearest_uncovered(scales: Scales, rows: Rows, label: int, scratch: Scratch) -> int:
    nearest, least = NONE, np.inf
    first = rows.first_leaves[label]
    for leaf in range(first, rows.first_leaves[label + 1]):
        if leaf == first or leaf % WIDTH == 0:
            measure(scales, scratch.draft, 0, rows.leaves, leaf // WIDTH, scratch.to_leaves)
        if scratch.to_leaves[leaf % WIDTH] > least:
            continue
        measure(scales, scratch.draft, 0, rows.boxes, leaf, scratch.to_rows)
        has_values_of(scratch.draft, 0, rows.boxes, leaf, scratch.agreeing)
        for box in range(WIDTH):
            slot, distance = leaf * WIDTH + box, scratch.to_rows[box]
            eligible = (
                distance <= least and rows.weights[slot] > 0 and (distance > 0 or not scratch.agreeing[box])
            )
            if eligible and (distance < least or rows.numbers[slot] < rows.numbers[nearest]):
                nearest, least = slot, distance
    return nearest


@inner_kernel
def _survey(
    scales: Scales, rows: Rows, nearest_rules: Nearest, label: int, scratch: Scratch
) -> tuple[int, int, float]:
    """Lists the rows that the draft wins or ties. Gives their number, the rows covered and the Laplace."""
    near = covered = 0
    matched = right = 0.0
    for leaf in range(len(nearest_rules.reaches)):
        if leaf % WIDTH == 0:
            measure(scales, scratch.draft, 0, rows.leaves, leaf // WIDTH, scratch.to_leaves)
        if scratch.to_leaves[leaf % WIDTH] > nearest_rules.reaches[leaf]:
            continue
        measure(scales, scratch.draft, 0, rows.boxes, leaf, scratch.to_rows)
        start, within = np.uint32(leaf * WIDTH), 0
        for box in range(WIDTH):
            within += scratch.to_rows[box] <= nearest_rules.distances[start + box]
        if not within:
            continue
        has_values_of(scratch.draft, 0, rows.boxes, leaf, scratch.agreeing)
        for box in range(WIDTH):
            slot, distance = leaf * WIDTH + box, scratch.to_rows[box]
            if distance <= nearest_rules.distances[slot]:
                scratch.slots[near], scratch.distances[near] = slot, distance
                near += 1
                if distance == 0 and scratch.agreeing[box]:
                    covered += 1
                    matched += rows.weights[slot]
                    right += rows.weights[slot] * (rows.labels[slot] == label)
    return near, covered, (right + 1) / (matched + len(rows.class_weights))


@inner_kernel
def _outranks(rows: Rows, rules: Rules, rule: int, laplace: float, other: int) -> bool:
    """At equal distance: the higher Laplace, then the commoner class, then the earlier rule."""
    if other == NONE or laplace != rules.laplace[other]:
        return bool(other == NONE or laplace > rules.laplace[other])
    own, theirs = rows.class_weights[rows.labels[rule]], rows.class_weights[rows.labels[other]]
    return bool(own > theirs or (own == theirs and rules.numbers[rule] < rules.numbers[other]))


@inner_kernel
def _gain_with_ties(
    rows: Rows, nearest_rules: Nearest, scratch: Scratch, rule: int, near: int, usable: bool
) -> float:
    """The gain if the draft won every tie.

    A poor rule loses its ties, so it could spread over other classes at no cost in accuracy, and would then
    take the new rows that fall between their rules.
    """
    gain = 0.0
    for place in range(near):
        slot = scratch.slots[place]
        label, winner = rows.labels[slot], nearest_rules.winners[slot]
        if slot != rule or usable:
            gain += rows.weights[slot] * (int(rows.labels[rule] == label) - int(rows.labels[winner] == label))
    return gain


@inner_kernel
def _gain(
    scales: Scales,
    rows: Rows,
    rules: Rules,
    nearest_rules: Nearest,
    scratch: Scratch,
    rule: int,
    near: int,
    usable: bool,
    laplace: float,
) -> float:
    """Finds the winner that each listed row would have, and the weight corrected less the weight spoiled."""
    gain = 0.0
    for place in range(near):
        slot = scratch.slots[place]
        old = winner = nearest_rules.winners[slot]
        if slot == rule and not usable:
            scratch.distances[place] = np.inf
        elif scratch.distances[place] < nearest_rules.distances[slot]:
            winner = rule
        else:
            if old == rule and laplace < rules.laplace[rule] and laplace <= nearest_rules.rivals[slot]:
                winner = _runner_up(scales, rows, rules, nearest_rules, slot, scratch)
            if winner != rule and _outranks(rows, rules, rule, laplace, winner):
                winner = rule
        scratch.winners[place] = winner
        if winner != old and old != NONE:
            label = rows.labels[slot]
            gain += rows.weights[slot] * (int(rows.labels[winner] == label) - int(rows.labels[old] == label))
    return gain


@inner_kernel
def _runner_up(
    scales: Scales, rows: Rows, rules: Rules, nearest_rules: Nearest, slot: int, scratch: Scratch
) -> int:
    """The best rule that ties with a row's winner."""
    best = NONE
    for block in range(len(nearest_rules.reaches)):
        measure(scales, rows.boxes, slot, rules.boxes, block, scratch.to_rows)
        for box in range(WIDTH):
            rule = block * WIDTH + box
            if scratch.to_rows[box] == nearest_rules.distances[slot] and rules.alive[rule]:
                allowed = rule != nearest_rules.winners[slot] and (rule != slot or rules.usable[rule])
                if allowed and _outranks(rows, rules, rule, rules.laplace[rule], best):
                    best = rule
    nearest_rules.rivals[slot] = -1.0 if best == NONE else rules.laplace[best]
    return best


@inner_kernel
def _enter(
    rules: Rules, nearest_rules: Nearest, scratch: Scratch, rule: int, near: int, usable: bool, laplace: float
) -> None:
    copy_box(scratch.draft, 0, rules.boxes, rule)
    rules.alive[rule], rules.usable[rule], rules.targets[rule] = True, usable, UNSOUGHT
    rules.laplace[rule] = laplace
    for place in range(near):
        slot, distance, winner = scratch.slots[place], scratch.distances[place], scratch.winners[place]
        old = nearest_rules.winners[slot]
        if distance < nearest_rules.distances[slot]:
            nearest_rules.distances[slot], nearest_rules.rivals[slot] = distance, -1.0
        elif distance == nearest_rules.distances[slot] and old != NONE and not old == winner == rule:
            nearest_rules.rivals[slot] = max(
                nearest_rules.rivals[slot], rules.laplace[old if winner == rule else rule]
            )
        nearest_rules.winners[slot] = winner
        leaf = slot // WIDTH
        if nearest_rules.reaches[leaf] > 0 and (
            place + 1 == near or scratch.slots[place + 1] // WIDTH != leaf
        ):
            reach = 0.0
            for box in range(WIDTH):
                reach = max(reach, nearest_rules.distances[leaf * WIDTH + box])
            nearest_rules.reaches[leaf] = reach


@inner_kernel
def _drop_if_repeated(
    rows: Rows, rules: Rules, nearest_rules: Nearest, scratch: Scratch, rule: int, near: int
) -> None:
    """Drops a rule if an equal one exists, which would be among those listed. The twin's row may then use the twin."""
    for place in range(near):
        twin = scratch.slots[place]
        alike = rules.alive[twin] and rules.laplace[twin] == rules.laplace[rule] and twin != rule
        if alike and rows.labels[twin] == rows.labels[rule] and same_box(rules.boxes, rule, twin):
            rules.alive[rule], rules.usable[twin] = False, True
            rules.numbers[twin] = min(rules.numbers[twin], rules.numbers[rule])
            for other in range(near):
                if nearest_rules.winners[scratch.slots[other]] == rule:
                    nearest_rules.winners[scratch.slots[other]] = twin
            return
