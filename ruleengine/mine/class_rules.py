"""Class association rules: Apriori within each class, under one budget of candidates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine import measures
from ruleengine.mine.apriori import candidates, spell_candidates
from ruleengine.mine.arrays import Flags, Ints, Longs
from ruleengine.mine.baskets import Baskets
from ruleengine.mine.counting import count_sets
from ruleengine.mine.lattice import Lattice, Level, empty_set, subsets_of
from ruleengine.mine.ranking import Ranked

Floats = NDArray[np.float64]

_WEIGHT_BITS = 16
# Sums of weights are floats, so a rule on a threshold gets this much slack.
_SLACK = 1 - 1e-12


class ClassRule(NamedTuple):
    codes: tuple[int, ...]
    label: int
    confidence: float
    weight: float


class _Scales:
    """Weighs the baskets that hold each set, by counting them once for each binary digit of their weights."""

    def __init__(self, baskets: Baskets, weights: Floats, codes: Longs) -> None:
        self._unit = float(weights.min())
        if (weights % self._unit).any() or weights.max() > self._unit * 2**_WEIGHT_BITS:
            whole = not (weights % 1).any() and weights.max() <= 2**_WEIGHT_BITS
            self._unit = 1.0 if whole else float(weights.max()) / 2**_WEIGHT_BITS
        units = np.maximum(1, np.rint(weights / self._unit)).astype(np.int64)
        digits = {digit: (units >> digit & 1).astype(np.bool_) for digit in range(_WEIGHT_BITS + 1)}
        unused = np.zeros(len(codes), np.int32)
        self._parts = {
            digit: Ranked(baskets.take(rows), codes, unused) for digit, rows in digits.items() if rows.any()
        }

    def __call__(self, sets: Ints) -> Floats:
        units = sum(count_sets(part, sets).astype(np.int64) << digit for digit, part in self._parts.items())
        return self._unit * np.asarray(units, np.float64)


class _ClassSearch:
    """The sets that are frequent within one class, a level at a time."""

    def __init__(self, scales: _Scales, singles: int, columns: Longs) -> None:
        self.scales, self._columns = scales, columns
        self._lattice, self._subsets = Lattice([empty_set(0)]), np.zeros((1, 0), np.int32)
        zeros = np.zeros(singles, np.int32)
        self.waiting = Level(zeros, np.arange(singles, dtype=np.int32), zeros)

    def spelled(self) -> Ints:
        return spell_candidates(self._lattice, self.waiting)

    def advance(self, extended: Flags, most: int) -> None:
        """Keeps some of the waiting sets, and makes about `most` candidates of them, or all if they are fewer."""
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
    weights: Floats,
    min_support: float,
    min_confidence: float,
    max_length: int | None,
    max_candidates: int,
) -> Iterator[ClassRule]:
    """`columns` tells which items exclude each other. Single items are always tried; when the budget runs out,
    each class tries its share of the last level, the commonest items first."""
    least = min_support * float(weights.sum()) * _SLACK
    item_weights = np.bincount(
        baskets.codes, np.repeat(weights, np.diff(baskets.offsets)), len(baskets.items)
    )
    codes = np.argsort(-item_weights, kind="stable")
    codes = codes[item_weights[codes] >= least]
    everywhere = _Scales(baskets, weights, codes)
    searches = {
        label: _ClassSearch(
            _Scales(baskets.take(labels == label), weights[labels == label], codes),
            len(codes),
            columns[codes],
        )
        for label in np.flatnonzero((totals := np.bincount(labels, weights)) >= least).tolist()
        if totals[label]
    }
    left, size = max_candidates, 1
    while searches := {label: search for label, search in searches.items() if len(search.waiting)}:
        waiting = sum(len(search.waiting) for search in searches.values())
        if size > 1:
            for search in searches.values():
                search.waiting = search.waiting.take(slice(len(search.waiting) * left // waiting))
            left = max(0, left - waiting)
        spelled = [search.spelled() for search in searches.values()]
        inside = [search.scales(sets) for search, sets in zip(searches.values(), spelled, strict=True)]
        frequent = [(weight >= least) & (weight > 0) for weight in inside]
        matched = _each(everywhere, [sets[kept] for sets, kept in zip(spelled, frequent, strict=True)])
        for (label, search), sets, weight, kept, total in zip(
            searches.items(), spelled, inside, frequent, matched, strict=True
        ):
            confidence = measures.confidence(weight[kept], total)
            good = confidence >= min_confidence * _SLACK
            items = map(tuple, np.sort(codes[sets[kept][good]]).tolist())
            for found, sure, rows in zip(
                items, confidence[good].tolist(), weight[kept][good].tolist(), strict=True
            ):
                yield ClassRule(found, label, sure, rows)
            # A rule that never errs outranks all its extensions, and matches their rows.
            kept[kept] = confidence < _SLACK
            search.advance(kept & bool(left and size != max_length), left)
        size += 1


def _each(scales: _Scales, batches: Sequence[Ints]) -> list[Floats]:
    return np.split(scales(np.concatenate(batches)), np.cumsum(list(map(len, batches)))[:-1])
