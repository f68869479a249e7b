"""Finds the rules over a taxonomy that say more than their generalisations lead one to expect."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache

import numpy as np

from ruleengine.mine.arrays import Flags, Ints
from ruleengine.mine.columns import rank_tuples
from ruleengine.mine.mining import Mined
from ruleengine.mine.rule_search import ANTECEDENT, BOTH, CONSEQUENT

Ranks = tuple[int, ...]


def interesting(mined: Mined, rules: Ints, min_interest: Fraction) -> Flags:
    """Whether each rule's support or confidence is `min_interest` times what each closest kept generalisation
    predicts from the items' own counts."""
    assert mined.source.taxonomy is not None
    ancestors = mined.source.taxonomy.ancestor_ranks(mined.codes)
    lattice = mined.lattice
    counts: list[int] = lattice.counts.tolist()
    sides = np.unique(rules[:, [ANTECEDENT, CONSEQUENT]])
    ranks_of = dict(zip(sides.tolist(), rank_tuples(mined, sides), strict=True))
    side_of = {ranks: side for side, ranks in ranks_of.items()}
    weight = {side: math.prod(counts[1 + rank] for rank in ranks) for side, ranks in ranks_of.items()}

    @cache
    def broadened(ranks: Ranks) -> frozenset[Ranks]:
        """The ranks with any of them replaced by an ancestor."""
        if not ranks:
            return frozenset([()])
        choices = (ranks[0], *ancestors[ranks[0]])
        return frozenset(
            tuple(sorted((rank, *rest)))
            for rest in broadened(ranks[1:])
            for rank in choices
            if rank not in rest
        )

    broader = {
        side: frozenset(side_of[other] for other in broadened(ranks) if other in side_of)
        for side, ranks in ranks_of.items()
    }
    # A generalisation has fewer ancestors, so it is judged first.
    depth = np.zeros(len(lattice), np.int64)
    depth[sides] = [sum(len(ancestors[rank]) for rank in ranks) for ranks in ranks_of.values()]
    order = np.argsort(depth[rules[:, ANTECEDENT]] + depth[rules[:, CONSEQUENT]], kind="stable")
    kept: dict[int, dict[int, int]] = {}
    found = np.zeros(len(rules), np.bool_)
    times, over = min_interest.numerator, min_interest.denominator
    for row, (both, left, right) in zip(
        order.tolist(), rules[order][:, [BOTH, ANTECEDENT, CONSEQUENT]].tolist(), strict=True
    ):
        above = [
            (wide_left, wide_right)
            for wide_left in broader[left]
            if wide_left in kept
            for wide_right in broader[right]
            if wide_right in kept[wide_left]
        ]
        for wide_left, wide_right in above:
            actual = over * counts[both] * weight[wide_right]
            expected = times * kept[wide_left][wide_right] * weight[right]
            if (
                actual * weight[wide_left] < expected * weight[left]
                and actual * counts[wide_left] < expected * counts[left]
                and sum(wide_left in broader[a] and wide_right in broader[c] for a, c in above) == 1
            ):
                break
        else:
            kept.setdefault(left, {})[right] = counts[both]
            found[row] = True
    return found
