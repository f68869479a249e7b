"""RISE on arrays: from one rule for each row to the rules that survive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.distance.layout import WIDTH, spatial_order
from ruleengine.distance.sketch import Singles
from ruleengine.distance.terms import Floats, Integers
from ruleengine.language.messages import msg
from ruleengine.learn.rise import passes
from ruleengine.learn.rise.boxes import ANY, Boxes, Scales, boxes_of
from ruleengine.learn.rise.passes import NONE, TOLERANCE, UNSOUGHT, Nearest, Rows, Rules, Scratch

_RULES_AT_ONCE = 1024


@dataclass(frozen=True)
class Outlines:
    """Rules by attribute: the ends of numbers, infinite if untested; nominal codes, `ANY` if untested."""

    lows: Floats
    highs: Floats
    codes: NDArray[np.uint16]
    labels: Integers

    def take(self, rules: Integers) -> Outlines:
        return Outlines(self.lows[rules], self.highs[rules], self.codes[rules], self.labels[rules])


def generalise(
    scales: Scales, seeds: Outlines, weights: Floats, coordinates: Singles, strict: bool
) -> tuple[Outlines, list[float]]:
    """The rules in tie-break order, and the leave-one-out accuracy at the start and after each pass."""
    rows = _lay_out(seeds, weights, coordinates)
    slots, present = len(rows.weights), rows.weights > 0
    rules = Rules(
        Boxes._make(array.copy() for array in rows.boxes),
        np.zeros(slots, np.bool_),
        np.zeros(slots),
        # Such a row stands for copies, and each copy may use another's rule.
        rows.weights >= 2,
        rows.numbers.copy(),
        np.full(slots, UNSOUGHT),
        bool(strict),
    )
    nearest_rules = Nearest(
        np.full(slots, NONE), np.full(slots, -1.0), np.full(slots, -1.0), np.zeros(slots // WIDTH)
    )
    scratch = Scratch(
        Boxes._make(array[:1].copy() for array in rows.boxes),
        *(np.empty(WIDTH), np.empty(WIDTH), np.empty(WIDTH, np.int64)),
        *(np.empty(slots, np.int64), np.empty(slots), np.empty(slots, np.int64)),
    )
    steps = len(weights) * (slots + WIDTH) * (len(scales.spans) + len(scales.sizes) + 2) * 10
    passes.bound_distances.sized(steps)(scales, rows, nearest_rules, scratch)
    order = np.flatnonzero(present)[np.argsort(rows.numbers[present])]
    right: list[float] = []
    while len(right) < 2 or right[-1] > right[-2] + TOLERANCE:
        with progress.task(msg("RISE, pass {number}", number=len(right)), len(order)) as advance:
            for first in range(0, len(order), _RULES_AT_ONCE):
                part = order[first : first + _RULES_AT_ONCE]
                passes.visit.sized(steps)(scales, rows, rules, nearest_rules, scratch, part, not right)
                advance(len(part))
        order = order[rules.alive[order]]
        correct = (nearest_rules.winners != NONE) & (rows.labels[nearest_rules.winners] == rows.labels)
        right.append(float(rows.weights[correct].sum()))
    commonness = rows.class_weights[rows.labels[order]]
    order = order[np.lexsort((rules.numbers[order], -commonness, -rules.laplace[order]))]
    lows, highs, codes = Boxes._make(array[order // WIDTH, :, order % WIDTH] for array in rules.boxes)
    return Outlines(lows, highs, codes, rows.labels[order]), [
        weight / float(weights.sum()) for weight in right
    ]


def _lay_out(seeds: Outlines, weights: Floats, coordinates: Singles) -> Rows:
    class_weights = np.bincount(seeds.labels, weights).astype(np.float64)
    parts, present = [], []
    for label in range(len(class_weights)):
        members = np.flatnonzero(seeds.labels == label)
        ordered = members[spatial_order(coordinates[members])]
        # Copies of its last row fill a class's last leaf without widening it.
        parts.append(np.concatenate([ordered, ordered[-1:].repeat(-len(ordered) % WIDTH)]))
        present.append(np.arange(len(parts[-1])) < len(ordered))
    numbers = np.concatenate(parts)
    laid = seeds.take(numbers)
    boxes = boxes_of(laid.lows, laid.highs, laid.codes)
    shared: NDArray[Any] = np.where(
        (boxes.codes == boxes.codes[:, :, :1]).all(axis=2), boxes.codes[:, :, 0], ANY
    )
    return Rows(
        boxes,
        boxes_of(boxes.lows.min(axis=2), boxes.highs.max(axis=2), shared),
        laid.labels,
        weights[numbers] * np.concatenate(present),
        numbers,
        class_weights,
        np.cumsum([0, *map(len, parts)]) // WIDTH,
    )
