"""One search for frequent itemsets: picks the items and the algorithm, and gives the lattice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.language.messages import counted, join_messages, msg
from ruleengine.mine.apriori import apriori
from ruleengine.mine.arrays import Flags, Ints, Longs
from ruleengine.mine.baskets import Baskets, Item
from ruleengine.mine.eclat import DENSE, eclat
from ruleengine.mine.fpgrowth import fpgrowth, td_fpgrowth
from ruleengine.mine.lattice import Lattice
from ruleengine.mine.ranking import Ranked, item_counts, rank_items
from ruleengine.mine.search_tree import FIRST, LAST, grow, unfold
from ruleengine.mine.thresholds import TooMany

_FP_GROWTH = {"fpgrowth": fpgrowth, "td-fpgrowth": td_fpgrowth}
ALGORITHMS = ("auto", "apriori", "eclat", *_FP_GROWTH)

_SAMPLED = 10_000
# Putting an item of every basket into a prefix tree costs about as much as intersecting for this many sets.
_SETS_PER_ITEM_OF_A_BASKET = 20_000


@dataclass(frozen=True)
class Mined:
    """A lattice, and what its ranks stand for. `source` has the items and notes, but no baskets."""

    lattice: Lattice
    source: Baskets
    codes: Longs
    min_count: int
    algorithm: str

    @property
    def baskets(self) -> int:
        return int(self.lattice.levels[0].count[0])

    @cached_property
    def items(self) -> list[Item]:
        return [self.source.items[code] for code in self.codes.tolist()]

    def holding(self, codes: NDArray[Any]) -> Flags:
        """Whether each set holds any of these items."""
        return self.lattice.tally(np.isin(self.codes, codes)) > 0

    def holding_each(self, groups: Sequence[Longs]) -> Flags:
        """Whether each set that is not empty holds an item of every group."""
        found = np.ones(len(self.lattice), np.bool_)
        found[0] = False
        for codes in groups:
            found &= self.holding(codes)
        return found

    def summary(self, found: str, notes: Sequence[str]) -> str:
        source = self.source
        read = msg(
            "read as {form}: {baskets}, {count}",
            form=source.form,
            baskets=counted(self.baskets, msg("basket"), msg("baskets")),
            count=counted(len(source.items), msg("item"), msg("items")),
        )
        share = msg(" (support {share:.4g})", share=self.min_count / self.baskets) if self.baskets else ""
        least = msg(
            "in {min_count} or more{share}",
            min_count=counted(self.min_count, msg("basket"), msg("baskets")),
            share=share,
        )
        if self.min_count == 1 and self.baskets > 1:
            notes = [
                *notes,
                msg("what is in a single basket counts too; a minimum count of 2 leaves that out"),
            ]
        return join_messages(
            "\n",
            [
                read,
                *source.notes,
                msg("{found}, {least}, by {algorithm}", found=found, least=least, algorithm=self.algorithm),
                *notes,
            ],
        )


class Miner:
    """Searches some baskets, at one minimum count or several. Every set that matters holds an item of each
    `required` group, and none of the `excluded`."""

    def __init__(
        self, baskets: Baskets, algorithm: str, required: Sequence[Longs] = (), excluded: Sequence[Longs] = ()
    ) -> None:
        self.baskets, self.algorithm = baskets, algorithm
        self.counts = item_counts(baskets)
        # An item matters only if it is frequent among the baskets that hold what is required.
        self.useful_counts: Ints = self.counts.copy()
        if required:
            chosen = np.logical_and.reduce([baskets.holding(codes) for codes in required])
            self.useful_counts = item_counts(baskets.take(chosen))
        for codes in excluded:
            self.useful_counts[codes] = 0

    def rank(self, min_count: int) -> Ranked:
        return rank_items(self.baskets, self.counts, self.useful_counts >= min_count)

    def mine(self, min_count: int, depth: int | None, limit: int, kind: str = "all") -> Mined:
        """For the `kind` "closed" or "maximal", the lattice holds only the sets that are needed to find those."""
        ranked = self.rank(min_count)
        depth = max(1, min(depth or len(ranked.codes), len(ranked.codes)))
        admits = self.baskets.taxonomy.admission(ranked.codes) if self.baskets.taxonomy else None
        algorithm = _quickest(ranked, min_count, depth) if self.algorithm == "auto" else self.algorithm
        if depth == 1:
            lattice = unfold(grow(ranked, lambda nodes, used, low, high: used, limit), ranked, 1, limit)
        elif algorithm == "apriori":
            lattice = apriori(ranked, min_count, depth, limit, admits)
        else:
            kind = kind if admits is None else "all"
            search = (
                partial(eclat, maximal_only=kind == "maximal")
                if algorithm == "eclat"
                else _FP_GROWTH[algorithm]
            )
            tree = grow(ranked, search(ranked, min_count, depth), limit)
            lattice = unfold(tree, ranked, depth, limit, admits, closed_only=kind != "all")
        source = replace(self.baskets, codes=np.zeros(0, np.int32), offsets=np.zeros(1, np.int64))
        return Mined(lattice, source, ranked.codes, min_count, algorithm)

    def effort(self, min_count: int, limit: int) -> int:
        """About how many words of bitsets a search must intersect for its sets of three items."""
        ranked = self.rank(min_count)
        singles = grow(ranked, eclat(ranked, min_count, 2), limit)[: len(ranked.codes)]
        rows = len(self.baskets) if ranked.density >= DENSE else ranked.counts
        return int(((singles[:, LAST] - singles[:, FIRST]) ** 2.0 / 2 * (rows / 64 + 8)).sum())

    def falling_counts(self, floor: int) -> Iterator[int]:
        """Minimum counts down to `floor`. The steps are small, so that no search is far larger than the one before."""
        baskets = len(self.baskets)
        count = int(self.useful_counts.max(initial=0))
        while count > floor:
            yield count
            count = min(count - 1, max(count * 2 // 3, count - (baskets - count) // 3))
        yield floor


def _quickest(ranked: Ranked, min_count: int, depth: int) -> str:
    """ECLAT, unless many dense baskets repeat and hold enough sets to justify building a prefix tree."""
    baskets = ranked.baskets
    if len(baskets) < 10 * _SAMPLED or ranked.density < DENSE:
        return "eclat"
    chosen = np.zeros(len(baskets), np.bool_)
    chosen[np.random.default_rng(0).integers(len(baskets), size=_SAMPLED)] = True
    sample = baskets.take(chosen)
    trial = Ranked(sample, ranked.codes, item_counts(sample)[ranked.codes])
    rows = np.packbits(np.unpackbits(trial.bitsets(slice(0, len(sample))).view(np.uint8), axis=1).T, axis=1)
    if 2 * len(set(map(bytes, rows))) > len(sample):
        return "eclat"
    break_even = int(_SETS_PER_ITEM_OF_A_BASKET * ranked.density * len(ranked.codes))
    try:
        grow(trial, eclat(trial, max(1, min_count * len(sample) // len(baskets)), depth), break_even)
    except TooMany:
        return "td-fpgrowth"
    return "eclat"
