"""Class association rules: Apriori within each class, under one budget of candidates."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine import measures
from ruleengine.mine.apriori import candidate_members, candidates
from ruleengine.mine.arrays import Flags, Ints, Longs
from ruleengine.mine.baskets import Baskets
from ruleengine.mine.counting import count_sets
from ruleengine.mine.lattice import Lattice, Level, empty_set, subsets_of
from ruleengine.mine.ranking import Ranked
from ruleengine.mine.thresholds import least_count

_WEIGHT_BITS = 20
_SHARE_OF_A_CLASS = Fraction(1, 100)
_CANDIDATES_PER_CLASS, _FEWEST_CANDIDATES, _MOST_CANDIDATES = 20_000, 80_000, 1_000_000


class ClassRule(NamedTuple):
    codes: tuple[int, ...]
    label: int
    confidence: float
    weight: int


class _WeightedCounter:
    """Weighs the baskets that hold each set, by counting them once for each binary digit of their weights."""

    def __init__(self, baskets: Baskets, weights: Longs, codes: Longs) -> None:
        unit = int(np.gcd.reduce(weights))
        units, unused = weights // unit, np.zeros(len(codes), np.int32)
        digits = ((digit, units >> digit & 1 == 1) for digit in range(int(units.max()).bit_length()))
        self._parts = {
            unit << digit: Ranked(baskets.take(rows), codes, unused) for digit, rows in digits if rows.any()
        }

    def __call__(self, sets: Ints) -> Longs:
        return np.asarray(
            sum(count_sets(part, sets).astype(np.int64) * worth for worth, part in self._parts.items())
        )


class _ClassSearch:
    """The sets that are frequent within one class, a level at a time."""

    def __init__(self, counter: _WeightedCounter, singles: int, columns: Longs) -> None:
        self.counter, self._columns = counter, columns
        self._lattice, self._subsets = Lattice([empty_set(0)]), np.zeros((1, 0), np.int32)
        zeros = np.zeros(singles, np.int32)
        self.waiting = Level(zeros, np.arange(singles, dtype=np.int32), zeros)

    def members(self) -> Ints:
        return candidate_members(self._lattice, self.waiting)

    def advance(self, extended: Flags, most: int) -> None:
        """Keeps some of the waiting sets, and joins them until the candidates pass `most`."""
        level, joins = self.waiting.take(extended), []
        self.waiting = level
        if not len(level):
            return
        self._subsets = subsets_of(level, self._lattice.levels[-1], self._subsets)
        self._lattice = Lattice([*self._lattice.levels, level])
        for joined, survives in candidates(level, self._subsets):
            joins.append(
                joined.take(
                    survives & (self._columns[joined.rank] != self._columns[level.rank[joined.parent]])
                )
            )
            if sum(map(len, joins)) > most:
                break
        self.waiting = Level.joined(joins)


def class_rules(
    baskets: Baskets,
    columns: Longs,
    labels: Ints,
    row_weights: NDArray[np.float64],
    min_support: float | None,
    min_confidence: float,
    max_length: int | None,
    max_candidates: int | None,
) -> Iterator[ClassRule]:
    """The confident rules of each class. `columns` gives each item's column, and a rule has one item of a column.

    Single items are always tried. When the budget of candidates runs out, each class tries its share of the last
    level, starting with the commonest items.
    """
    # Weights become whole numbers, so that thresholds and ties are exact.
    scale = _WEIGHT_BITS - math.frexp(row_weights.max())[1]
    weights = np.maximum(1, np.rint(np.ldexp(row_weights, scale))).astype(np.int64)
    least = _least_weights(np.bincount(labels, weights), min_support)
    item_weights = np.bincount(
        baskets.codes, np.repeat(weights, np.diff(baskets.offsets)), len(baskets.items)
    )
    codes = np.argsort(-item_weights, kind="stable")
    codes = codes[item_weights[codes] >= min(least.values(), default=math.inf)]
    everywhere = _WeightedCounter(baskets, weights, codes)
    searches = {
        label: _ClassSearch(
            _WeightedCounter(baskets.take(labels == label), weights[labels == label], codes),
            len(codes),
            columns[codes],
        )
        for label in least
    }
    usual = min(max(_CANDIDATES_PER_CLASS * len(searches), _FEWEST_CANDIDATES), _MOST_CANDIDATES)
    left, size = usual if max_candidates is None else max_candidates, 1
    while searches := {label: search for label, search in searches.items() if len(search.waiting)}:
        waiting = sum(len(search.waiting) for search in searches.values())
        if size > 1:
            for search in searches.values():
                search.waiting = search.waiting.take(slice(len(search.waiting) * left // waiting))
            left = max(0, left - waiting)
        members = [search.members() for search in searches.values()]
        inside = [search.counter(sets) for search, sets in zip(searches.values(), members, strict=True)]
        frequent = [weight >= least[label] for label, weight in zip(searches, inside, strict=True)]
        matched = _each(everywhere, [sets[kept] for sets, kept in zip(members, frequent, strict=True)])
        for (label, search), sets, weight, kept, total in zip(
            searches.items(), members, inside, frequent, matched, strict=True
        ):
            confidence = measures.confidence(weight[kept], total)
            good = confidence >= min_confidence
            items = map(tuple, np.sort(codes[sets[kept][good]]).tolist())
            for found, sure, rows in zip(
                items, confidence[good].tolist(), weight[kept][good].tolist(), strict=True
            ):
                yield ClassRule(found, label, sure, rows)
            # A rule that never errs outranks all its extensions, and matches their rows.
            kept[kept] = confidence < 1
            search.advance(kept & bool(left and size != max_length), left)
        size += 1


def _least_weights(class_weights: NDArray[Any], min_support: float | None) -> dict[int, int]:
    """The minimum support of each class that can reach it, as a weight. By default each has its own, as in CBA(2)."""
    totals = list(map(int, class_weights))
    overall = least_count(sum(totals), min_support, None)
    least = (overall or max(1, math.ceil(_SHARE_OF_A_CLASS * total)) for total in totals)
    return {label: weight for label, weight in enumerate(least) if weight <= totals[label]}


def _each(counter: _WeightedCounter, batches: Sequence[Ints]) -> list[Longs]:
    return np.split(counter(np.concatenate(batches)), np.cumsum(list(map(len, batches)))[:-1])
