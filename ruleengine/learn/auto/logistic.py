"""Logistic regression on yes-or-no inputs, with a ridge penalty, by Newton's method."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp, log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import kernel

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Places = NDArray[np.intp]
# Groups of like rows: where each one's inputs start, those inputs, and its offset and weight of each outcome.
Groups = tuple[Places, Places, Floats]
OFFSET, POSITIVE, NEGATIVE = range(3)

# Newton's method stops when a step promises less log-likelihood than this.
TOLERANCE = 0.01
MOST_STEPS = 40
# The weight of a rule that always holds gets almost no penalty.
INTERCEPT_RIDGE = 0.01


class Outcomes(NamedTuple):
    """For each row: whether it is positive, its weight, and the log-odds that it has before any input."""

    positive: Mask
    weights: Floats
    offsets: Floats


class Fit(NamedTuple):
    """`loss` is the negative log-likelihood with the penalty; `scores` leave out the offsets."""

    weights: Floats
    loss: float
    scores: Floats
    probabilities: Floats


class Fitter:
    """`effort` is about how many inner steps the caller's whole job takes."""

    def __init__(self, effort: float) -> None:
        self._fit = _fit.sized(effort)

    def __call__(
        self, inputs: Mask, outcomes: Outcomes, ridges: Floats, start: Floats, signs: Sequence[int]
    ) -> tuple[list[int], Fit]:
        """The inputs that stay, and their fit. One whose weight would have the wrong sign is left out.

        `inputs` has a line for each weight. A sign of 0 allows either.
        """
        kept = list(range(len(start)))
        while True:
            fit = Fit(*self._fit(inputs, *outcomes, ridges, start))
            agreement = fit.weights * [signs[place] for place in kept]
            if agreement.min(initial=0) >= 0:
                return kept, fit
            worst = int(agreement.argmin())
            inputs, ridges = np.delete(inputs, worst, axis=0), np.delete(ridges, worst)
            start = np.delete(fit.weights, worst)
            del kept[worst]


@kernel
def _fit(
    inputs: Mask, positive: Mask, row_weights: Floats, offsets: Floats, ridges: Floats, start: Floats
) -> tuple[Floats, float, Floats, Floats]:
    groups, group_of = _grouped(inputs, positive, row_weights, offsets)
    count = len(start)
    weights, tried, step = np.empty(count), np.empty(count), np.empty(count)
    for place in range(count):
        weights[place], tried[place], step[place] = start[place], start[place], 0.0
    slopes, curvatures, answers = np.empty(count), np.empty((count, count)), np.empty((2, len(groups[2])))
    loss, length = np.inf, 1.0
    for turn in range(MOST_STEPS + 1):
        reached = _derivatives(groups, ridges, tried, slopes, curvatures, answers)
        if turn == MOST_STEPS:
            break
        if reached <= loss:
            loss = reached
            for place in range(count):
                weights[place] = tried[place]
            promise = _solve(curvatures, slopes, step)
            if promise < TOLERANCE:
                break
            length = 1.0
            for place in range(count):
                length = min(length, 5 / max(abs(step[place]), 5.0))
        else:
            length /= 3
        for place in range(count):
            # The last turn only renews the answers for the best weights.
            tried[place] = weights[place] + (length * step[place] if turn + 1 < MOST_STEPS else 0.0)
    scores, probabilities = np.empty(len(group_of)), np.empty(len(group_of))
    for row in range(len(group_of)):
        scores[row], probabilities[row] = answers[0, group_of[row]], answers[1, group_of[row]]
    return weights, loss, scores, probabilities


@kernel
def _grouped(inputs: Mask, positive: Mask, weights: Floats, offsets: Floats) -> tuple[Groups, Places]:
    """Rows with the same inputs and offset count as one. A sum of random numbers serves as their hash."""
    count, rows = inputs.shape
    keys = np.empty(rows)
    for row in range(rows):
        keys[row] = offsets[row]
    state = 1
    for line in range(count):
        state = state * 48271 % 2147483647
        code = (1 + state / 2147483647) ** 0.5
        for row in range(rows):
            keys[row] += code * inputs[line, row]
    size = 2
    while size < 2 * rows:
        size *= 2
    table, firsts = np.empty(size, np.int32), np.empty(rows, np.intp)
    for slot in range(size):
        table[slot] = -1
    group_of, totals = np.empty(rows, np.intp), np.empty((rows, 3))
    found = 0
    for row in range(rows):
        slot = int(abs(keys[row]) * 1234567890123.0) & (size - 1)
        while table[slot] >= 0 and keys[firsts[table[slot]]] != keys[row]:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], firsts[found] = found, row
            totals[found, OFFSET], totals[found, POSITIVE], totals[found, NEGATIVE] = offsets[row], 0.0, 0.0
            found += 1
        group_of[row] = table[slot]
        totals[table[slot], NEGATIVE - positive[row]] += weights[row]
    starts, members = np.empty(found + 1, np.intp), np.empty(found * count + 1, np.intp)
    starts[0] = used = 0
    for group in range(found):
        for line in range(count):
            members[used] = line
            used += 1 if inputs[line, firsts[group]] else 0
        starts[group + 1] = used
    return (starts, members, totals[:found]), group_of


@kernel
def _derivatives(
    groups: Groups, ridges: Floats, weights: Floats, slopes: Floats, curvatures: Floats, answers: Floats
) -> float:
    """The loss. Fills its downhill slopes, the lower half of its curvatures, and each group's score and probability."""
    starts, members, totals = groups
    loss = 0.0
    for line in range(len(weights)):
        loss += ridges[line] * weights[line] ** 2 / 2
        slopes[line] = -ridges[line] * weights[line]
        for other in range(line):
            curvatures[line, other] = 0.0
        curvatures[line, line] = ridges[line] + 1e-9
    for group in range(len(totals)):
        score = 0.0
        for member in range(starts[group], starts[group + 1]):
            score += weights[members[member]]
        odds, yes, no = score + totals[group, OFFSET], totals[group, POSITIVE], totals[group, NEGATIVE]
        small = exp(-abs(odds))
        probability = (1 if odds > 0 else small) / (1 + small)
        answers[0, group], answers[1, group] = score, probability
        loss += (yes + no) * log1p(small) + (no * odds if odds > 0 else -yes * odds)
        slope, curvature = yes - (yes + no) * probability, (yes + no) * probability * (1 - probability)
        for member in range(starts[group], starts[group + 1]):
            line = members[member]
            slopes[line] += slope
            for earlier in range(starts[group], member + 1):
                curvatures[line, members[earlier]] += curvature
    return loss


@kernel
def _solve(lower: Floats, slopes: Floats, step: Floats) -> float:
    """Fills `step` by Cholesky's method, which overwrites `lower`. Gives the gain that the step promises."""
    count, promise = len(step), 0.0
    for line in range(count):
        for other in range(line + 1):
            rest = lower[line, other]
            for inner in range(other):
                rest -= lower[line, inner] * lower[other, inner]
            lower[line, other] = rest / lower[other, other] if other < line else max(rest, 1e-12) ** 0.5
        rest = slopes[line]
        for inner in range(line):
            rest -= lower[line, inner] * step[inner]
        step[line] = rest / lower[line, line]
        promise += step[line] ** 2 / 2
    for line in range(count - 1, -1, -1):
        for inner in range(line + 1, count):
            step[line] -= lower[inner, line] * step[inner]
        step[line] /= lower[line, line]
    return promise
