"""The one definition of every distance: a term for each attribute, and how the terms add up.

A *point* is a row of float64 with one entry per attribute, NaN where it is missing. A *total* is a
distance before its root.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import inner_kernel, kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

GAP = 0
OVERLAP = 1
# Under these two, a point's entry is a row of `Terms.shares`.
SHARES_SQUARED = 2
SHARES_ABSOLUTE = 3
# A gap between numbers in [0, 1], where a missing one lies as far away as it could.
WIDEST_GAP = 4

# With this in place of a power, the total is the largest term (Chebyshev's distance).
LARGEST = 0


class Terms(NamedTuple):
    """By attribute: its kind, what multiplies a gap, its weight, and its term for a missing value."""

    kinds: Integers
    scales: Floats
    weights: Floats
    missing: Floats
    shares: Floats
    power: int

    def root(self, totals: Floats) -> Floats:
        return np.sqrt(totals) if self.power == 2 else totals


@inner_kernel
def total_between(
    terms: Terms, left: Floats, one: int, right: Floats, other: int, first: int, last: int
) -> float:
    """What the attributes from `first` up to `last` put between `left[one]` and `right[other]`."""
    total = 0.0
    for attribute in range(first, last):
        x, y, kind = left[one, attribute], right[other, attribute], terms.kinds[attribute]
        if x != x or y != y:
            term = terms.missing[attribute]
            if kind == WIDEST_GAP:
                known = y if x != x else x
                term = max(known, 1.0 - known) if known == known else 1.0
        elif kind == SHARES_SQUARED:
            term = 0.0
            for label in range(terms.shares.shape[1]):
                apart = terms.shares[int(x), label] - terms.shares[int(y), label]
                term += apart * apart
            term *= terms.weights[attribute]
        else:
            if kind == OVERLAP:
                apart = 1.0 if x != y else 0.0
            elif kind == SHARES_ABSOLUTE:
                apart = 0.0
                for label in range(terms.shares.shape[1]):
                    apart += abs(terms.shares[int(x), label] - terms.shares[int(y), label])
            else:
                apart = abs(x - y) * terms.scales[attribute]
            term = terms.weights[attribute] * (apart * apart if terms.power == 2 else apart)
        total = max(total, term) if terms.power == LARGEST else total + term
    return total


@inner_kernel
def ranked_total(terms: Terms, left: Floats, one: int, right: Floats, other: int) -> float:
    """The total, rounded to 36 bits so that rows tie whatever the order in which their terms add up."""
    total = min(total_between(terms, left, one, right, other, 0, left.shape[1]), 1e300)
    spread = total * 131073.0
    return spread - (spread - total)


@kernel
def _fill_pairs(terms: Terms, left: Floats, right: Floats, first: int, last: int, totals: Floats) -> None:
    for one in range(len(left)):
        for other in range(len(right)):
            totals[one, other] = total_between(terms, left, one, right, other, first, last)


def pair_totals(terms: Terms, left: Floats, right: Floats, attribute: int | None = None) -> Floats:
    """The total between each left point and each right one, or one attribute's term."""
    first, last = (0, left.shape[1]) if attribute is None else (attribute, attribute + 1)
    totals = np.empty((len(left), len(right)))
    _fill_pairs.sized(totals.size * (last - first) * 4)(terms, left, right, first, last, totals)
    return totals
