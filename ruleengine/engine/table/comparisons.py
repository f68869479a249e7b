"""Bitmaps for many comparisons of one slot with constants.

A few are made one by one. For many, each row gets a small whole number, which is split into two digits.
Only their bits are read row by row; the rest is done 64 rows to an operation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ruleengine.engine.table.bits import Array, Bits, pack
from ruleengine.engine.table.codebooks import present
from ruleengine.plan.model import Relation

WORTH_DIGITS = 40
FEW_CONSTANTS = 3
BUCKETS_PER_CUT = 32
BUCKETS_IN_THE_CACHE = 1 << 16
MOST_CUTS_IN_A_BUCKET = 4
STRETCH_ROWS = 1 << 13
FLAGS_AT_ONCE = 1 << 22


class Comparisons:
    """All are `=` and `!=`, or all are orderings; each is kept as `=` or `<`, perhaps negated.

    `order` gives the test of each line. Lines that are made alike stand together, and are made in place.
    """

    def __init__(self, tests: Sequence[tuple[Relation, Any]]) -> None:
        self._equality = tests[0][0] in ("=", "!=")
        cuts = [
            math.nextafter(value, math.inf) if relation in ("<=", ">") else value for relation, value in tests
        ]
        negated = [relation in ("!=", ">", ">=") for relation, _ in tests]
        distinct, which = np.unique(cuts, return_inverse=True)
        coded = distinct.dtype.kind == "i"
        if coded:
            distinct = distinct.astype(np.min_scalar_type(distinct[-1]))
        self.order: list[int] = np.lexsort((which, np.array(negated))).tolist()
        self._cuts, self._which, self._first_negated = distinct, which[self.order], negated.count(False)
        self._places: Callable[[Array], Array] | None = None
        if len(distinct) >= WORTH_DIGITS:
            find = _places_of_codes if coded else _places_of_numbers if self._equality else places_among
            self._places = find(distinct)
        self._base = 1 << (len(distinct).bit_length() + 1) // 2

    def fill(self, values: Array, lines: Bits, everything: Bits, nullable: bool) -> None:
        known = pack(present(values)) if nullable and self._first_negated < len(lines) else everything
        if self._places is not None:
            self._fill_by_digits(self._places(values), known, lines, everything)
            return
        relation = np.equal if self._equality else np.less
        if len(self._cuts) == len(lines):
            _each(relation, values, self._cuts[self._which], lines)
        else:
            # With its default mode, `take` would write to a buffer first.
            _each(relation, values, self._cuts).take(self._which, 0, lines, "wrap")
        if self._first_negated < len(lines):
            lines[self._first_negated :] ^= known

    @cached_property
    def _runs(self) -> list[tuple[slice, int, Array]]:
        """Each run of lines with one sense and one high digit, that digit, and their low ones."""
        highs, lows = np.divmod(self._which, self._base)
        edges = sorted({0, *(np.flatnonzero(np.diff(highs)) + 1).tolist(), self._first_negated, len(highs)})
        return [(slice(start, end), int(highs[start]), lows[start:end]) for start, end in pairwise(edges)]

    def _fill_by_digits(self, places: Array, known: Bits, lines: Bits, everything: Bits) -> None:
        by_high = self._digit_lines(places // self._base, len(self._cuts) // self._base, everything)
        by_low = self._digit_lines(places & (self._base - 1), self._base - 1, everything)
        meet: np.ufunc = np.bitwise_and
        join: np.ufunc = np.bitwise_or
        for run, high, lows in self._runs:
            if run.start == self._first_negated:  # By De Morgan's laws, which spares a pass over the lines.
                by_high, by_low, meet, join = known & ~by_high, known & ~by_low, join, meet
            own = by_low.take(lows, 0, lines[run], "wrap")
            meet(own, by_high[high], out=own)
            if high and not self._equality:
                join(own, by_high[high - 1], out=own)

    def _digit_lines(self, digits: Array, highest: int, everything: Bits) -> Bits:
        """For each value, the rows whose digit equals it, or is at most it. Each bit doubles the lines."""
        bits = (1 << np.arange(highest.bit_length())).astype(np.min_scalar_type(highest))
        lines = np.empty((1 << len(bits), len(everything)), np.uint64)
        lines[0] = everything
        planes = _each(np.bitwise_and, digits.astype(bits.dtype, copy=False), bits)
        for bit, ones, zeros in zip(bits.tolist(), planes, planes ^ everything, strict=True):
            lower, upper = lines[:bit], lines[bit : 2 * bit]
            if self._equality:
                np.bitwise_and(lower, ones, out=upper)
            else:
                np.bitwise_or(lower, zeros, out=upper)
            lower &= zeros
        return lines


def _each(relation: Callable[..., Array], values: Array, constants: Array, lines: Bits | None = None) -> Bits:
    """A line for each constant. A stretch of the values meets every constant while it is still in the cache."""
    if lines is None:
        lines = np.empty((len(constants), -(-len(values) // 64)), np.uint64)
    if len(constants) <= FEW_CONSTANTS:
        for line, constant in zip(lines, constants, strict=True):
            line[:] = pack(relation(values, constant))
        return lines
    whole, batch = len(values) - len(values) % STRETCH_ROWS, max(1, FLAGS_AT_ONCE // len(values))
    stretches = values[:whole].reshape(-1, 1, STRETCH_ROWS)
    for at in range(0, len(constants), batch):
        own, some = lines[at : at + batch], constants[at : at + batch, None]
        if whole:
            own[:, : whole // 64] = pack(relation(stretches, some)).swapaxes(0, 1).reshape(len(own), -1)
        if whole < len(values):
            own[:, whole // 64 :] = pack(relation(values[whole:], some))
    return lines


def _places_of_codes(codes: Array) -> Callable[[Array], Array]:
    """Gives each value's place among the codes, or their number if it is not there."""
    table = np.full(int(codes[-1]) + 2, len(codes), np.min_scalar_type(len(codes)))
    table[codes] = np.arange(len(codes))
    return lambda values: table.take(values, mode="clip")


def _places_of_numbers(numbers: Array) -> Callable[[Array], Array]:
    reached, last = places_among(numbers), np.append(np.nan, numbers)
    return lambda values: np.where(last.take(count := reached(values)) == values, count - 1, len(numbers))


def places_among(cuts: Array) -> Callable[[Array], Array]:
    """Gives how many cuts each value has reached, and all of them for NaN.

    An even grid finds the place nearly, in far less time than a search; the cuts themselves then make it exact.
    """
    narrow = np.min_scalar_type(len(cuts))
    buckets = min(BUCKETS_PER_CUT * len(cuts), max(2 * len(cuts), BUCKETS_IN_THE_CACHE))
    if len(cuts) < 2:
        return lambda values: np.searchsorted(cuts, values, "right")

    def bucket_of(values: Array) -> Array:
        scaled: Array = values - cuts[0]
        scaled *= scale
        np.maximum(np.fmin(scaled, buckets + 1, out=scaled), 0.0, out=scaled)
        return scaled.astype(np.int32).astype(np.intp)  # Two casts that use vectors beat one that does not.

    with np.errstate(all="ignore"):
        scale = buckets / (cuts[-1] - cuts[0])
        crowds = (
            np.bincount(bucket_of(cuts), minlength=buckets + 2)
            if 0 < scale < np.inf
            else np.array([len(cuts)])
        )
    if crowds.max() > MOST_CUTS_IN_A_BUCKET:
        return lambda values: np.searchsorted(cuts, values, "right").astype(narrow)
    passed = np.cumsum(crowds) - crowds
    padded = np.append(cuts, [np.inf] * MOST_CUTS_IN_A_BUCKET)
    upcoming = [padded[passed + step] for step in range(crowds.max())]
    passed = passed.astype(narrow)

    def places(values: Array) -> Array:
        bucket = bucket_of(values)
        found = passed.take(bucket)
        for cut in upcoming:
            found += values >= cut.take(bucket)
        return found

    return places
