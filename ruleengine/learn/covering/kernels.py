"""The inner loops of the search for a rule's next test.

Each column has a run of bins: first its missing values, then its values in order. A row's mass is its weight with a
sign: positive if the rule should match the row, and negative if it should not.
"""

from __future__ import annotations

from math import log

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int32]
Rows = NDArray[np.uint32]

# Heuristics
PRECISION, FOIL_GAIN = range(2)
# Kinds of test. Code -1 is the missing value.
AT_MOST, ABOVE, EQUALS, DIFFERS = range(4)
# What a column offers, as bits.
CUTS, VALUES, MISSING, KNOWN = 1, 2, 4, 8
# The fields of a column's best test. A cut lies between the codes LOW and HIGH.
SCORE, POSITIVE, NEGATIVE, KIND, LOW, HIGH = range(6)


@kernel
def count_bins(bins: Rows, rows: Rows, mass: Floats, counts: Floats) -> None:
    """Fills `counts` with the positive and the negative mass of each bin."""
    for position in range(counts.shape[1]):
        counts[0, position] = counts[1, position] = 0.0
    for row in rows:
        amount, side = abs(mass[row]), np.uint32(mass[row] < 0)
        for column in range(bins.shape[1]):
            counts[side, bins[row, column]] += amount


@kernel
def count_near(codes: Integers, rows: Rows, mass: Floats, first: int, counts: Floats) -> tuple[int, int]:
    """Adds one column's masses to `counts`: a bin for missing values, then one for each rank from `first`.

    The outer two also take all ranks beyond them. Gives the innermost rank that each of those holds.
    """
    last = first + counts.shape[1] - 2
    below, above = -1, 2**31
    for row in rows:
        code = int(codes[row])
        below = max(below, code if code <= first else -1)
        above = min(above, code if code >= last else 2**31)
        position = min(max(code, first), last) - first + 1 if code >= 0 else 0
        counts[np.uint32(mass[row] < 0), np.uint32(position)] += abs(mass[row])
    return below, above


@kernel
def merit(heuristic: int, positive: float, negative: float, base: float) -> float:
    """`base` is the logarithm of the precision so far, which FOIL's gain needs."""
    if heuristic == PRECISION:
        return positive / (positive + negative)
    return positive * (log((positive + 1) / (positive + negative + 1)) - base)


@kernel
def best_tests(counts: Floats, starts: Integers, offers: Integers, heuristic: int, best: Floats) -> int:
    """Fills `best` with each column's best test, and gives the column that wins, or -1.

    A test must keep some positive mass and exclude some row. Ties go to the larger positive mass, then to
    the first column and value.
    """
    positives, negatives = counts[0], counts[1]
    all_positive = all_mass = 0.0
    for position in range(starts[0], starts[1]):
        all_positive += positives[position]
        all_mass += positives[position] + negatives[position]
    base = log((all_positive + 1) / (all_mass + 1))
    most_mass = all_mass * (1 - 1e-12)
    winner = -1
    for column in range(len(offers)):
        first, end, offer = starts[column] + 1, starts[column + 1], offers[column]
        known_positive = all_positive - positives[first - 1]
        known_negative = all_mass - all_positive - negatives[first - 1]
        top = (-np.inf, 0.0, 0.0, 0.0, 0.0, 0.0)
        below_positive = below_negative = 0.0
        previous = -1
        # The missing value comes last, so that it loses ties.
        for position in range(first, end + 1 if offer else first):
            code = position - first if position < end else -1
            here_positive, here_negative = positives[first + code], negatives[first + code]
            if here_positive + here_negative == 0:
                continue
            for side in range(2):
                low = high = code
                if code >= 0 and offer & CUTS:
                    # A cut can be best only if the last value that it keeps has positive mass.
                    if previous < 0 or (here_positive if side else positives[first + previous]) == 0:
                        continue
                    kind, low = AT_MOST + side, previous
                    positive = known_positive - below_positive if side else below_positive
                    negative = known_negative - below_negative if side else below_negative
                elif side == 0 and offer & (VALUES if code >= 0 else MISSING):
                    kind, positive, negative = EQUALS, here_positive, here_negative
                elif side == 1 and code < 0 and offer & KNOWN:
                    kind, positive, negative = DIFFERS, known_positive, known_negative
                else:
                    continue
                if negative < all_mass * 1e-13:
                    negative = 0.0
                if positive <= all_positive * 1e-13 or positive + negative >= most_mass:
                    continue
                if heuristic == FOIL_GAIN and -base * positive < top[0]:
                    continue
                score = merit(heuristic, positive, negative, base)
                if score > top[0] + 1e-13 or (score > top[0] - 1e-13 and positive > top[1] * (1 + 1e-12)):
                    top = (score, positive, negative, float(kind), float(low), float(high))
            below_positive += here_positive
            below_negative += here_negative
            previous = code
        for field in range(6):
            best[column, field] = top[field]
        if top[1] > 0 and (
            winner < 0
            or top[0] > best[winner, SCORE] + 1e-13
            or (top[0] > best[winner, SCORE] - 1e-13 and top[1] > best[winner, POSITIVE] * (1 + 1e-12))
        ):
            winner = column
    return winner


@kernel
def select_rows(codes: Integers, rows: Rows, kind: int, code: int, kept: Rows) -> int:
    """Copies the rows that pass a test into `kept`, and gives their number."""
    low = code + 1 if kind == ABOVE else code if kind == EQUALS else 0
    high = code if kind == AT_MOST or kind == EQUALS else 2**31  # noqa: SIM109
    barred = code if kind == DIFFERS else -2
    size = np.uint32(0)
    for row in rows:
        cell = codes[row]
        kept[size] = row
        size += np.uint32((cell >= low) & (cell <= high) & (cell != barred))
    return int(size)


@kernel
def descend(
    encoded: tuple[Rows, Integers, Integers, Integers],
    scratch: tuple[Floats, Floats, Floats],
    rows: Rows,
    mass: Floats,
    offers: Integers,
    heuristic: int,
    least: tuple[float, float],
    most_steps: int,
    counted: bool,
) -> tuple[int, Rows, int]:
    """Takes best tests until one needs the caller: it ends the rule, falls short of `least` or is coarse.

    Gives the steps taken, whose fields and column are in `path`; the rows left; and the column that wins
    their survey. With `counted`, `counts` are those of the rows already.
    """
    bins, codes, starts, shifts = encoded
    counts, best, path = scratch
    taken = 0
    while True:
        if taken or not counted:
            count_bins(bins, rows, mass, counts)
        column = best_tests(counts, starts, offers, heuristic, best)
        if column < 0 or taken >= min(most_steps, len(path)) or shifts[column] or best[column, NEGATIVE] == 0:
            return taken, rows, column
        if best[column, SCORE] <= least[0] or best[column, POSITIVE] < least[1]:
            return taken, rows, column
        for field in range(6):
            path[taken, field] = best[column, field]
        path[taken, 6] = column
        taken += 1
        kept = np.empty(len(rows), np.uint32)
        rows = kept[: select_rows(codes[column], rows, int(best[column, KIND]), int(best[column, LOW]), kept)]


@kernel
def tally_rows(rows: Rows, mass: Floats) -> tuple[float, float]:
    """The positive and the negative mass of some rows."""
    positive = negative = 0.0
    for row in rows:
        positive += max(mass[row], 0.0)
        negative += max(-mass[row], 0.0)
    return positive, negative


@kernel
def split_rows(rows: Rows, mass: Floats, chances: Floats, growing: Rows, pruning: Rows) -> None:
    """Draws `pruning` at random, a third of the positives in it, and leaves the rest in `growing`."""
    positives = 0
    for row in rows:
        positives += int(mass[row] > 0)
    negatives = len(rows) - positives
    wanted_positives = max(positives // 3, len(pruning) - negatives)
    wanted_negatives = len(pruning) - wanted_positives
    pruned = 0
    for position, row in enumerate(rows):
        if mass[row] > 0:
            drawn = int(chances[position] * positives < wanted_positives)
            positives, wanted_positives = positives - 1, wanted_positives - drawn
        else:
            drawn = int(chances[position] * negatives < wanted_negatives)
            negatives, wanted_negatives = negatives - 1, wanted_negatives - drawn
        if drawn:
            pruning[pruned] = row
        else:
            growing[position - pruned] = row
        pruned += drawn
