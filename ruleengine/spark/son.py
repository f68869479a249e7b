"""Mining in parts (Savasere, Omiecinski and Navathe): a frequent set is frequent in at least one part."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ruleengine.language.messages import msg
from ruleengine.mine.arrays import Ints, Longs
from ruleengine.mine.baskets import Baskets, Item
from ruleengine.mine.counting import count_sets
from ruleengine.mine.lattice import Lattice, Level, empty_set
from ruleengine.mine.mining import Mined, Miner
from ruleengine.mine.ranking import Ranked, commonest_first, item_counts

FORM = msg("a Spark data frame")


@dataclass(frozen=True)
class Found:
    """Itemsets with their counts. Their ranks are places in `items`."""

    items: list[Item]
    levels: list[Level]


def mine_part(baskets: Baskets, support: Fraction, depth: int | None, limit: int) -> Found:
    mined = Miner(baskets, "auto").mine(max(1, math.ceil(support * len(baskets))), depth, limit)
    return Found(mined.items, mined.lattice.levels)


def candidates(parts: Sequence[Found]) -> tuple[Found, Longs]:
    """All the parts' sets with their summed counts, and the numbers of the sets that must be counted again."""
    if len(parts) == 1:
        return parts[0], np.zeros(0, np.int64)
    totals: dict[Item, int] = {}
    for part in parts:
        for level in part.levels[1:2]:
            for rank, count in zip(level.rank.tolist(), level.count.tolist(), strict=True):
                totals[part.items[rank]] = totals.get(part.items[rank], 0) + count
    items = _ranked(totals)
    levels, sightings = _merged(parts, items, 0)
    return Found(items, levels), np.flatnonzero(sightings < len(parts))


def members(found: Found, sets: Longs) -> list[Ints]:
    """Some of the sets as rows of ranks, in a matrix for each size."""
    lattice = Lattice(found.levels)
    return [lattice.members(group, size) for size, group in lattice.by_size(sets)]


def count_part(baskets: Baskets, items: list[Item], sets: list[Ints]) -> Longs:
    """How many of the baskets hold each set, given as `members` lists them."""
    rank_of = {item: rank for rank, item in enumerate(items)}
    baskets = baskets.recoded(items, np.array([rank_of.get(item, -1) for item in baskets.items], np.int32))
    ranked = Ranked(baskets, np.arange(len(items)), item_counts(baskets))
    counts = [count_sets(ranked, rows) for rows in sets]
    return np.concatenate(counts, dtype=np.int64)


def frequent(found: Found, recounted: Longs, counts: Longs, baskets: int, least: int) -> Mined:
    """The candidates that reach `least`, as the local miner would give them."""
    # Sets that are frequent in every part are frequent, and already in order.
    if len(recounted):
        found = _reaching(found, recounted, counts, least)
    items, levels = found.items, [empty_set(baskets), *found.levels[1:]]
    source = Baskets(items, np.zeros(0, np.int32), np.zeros(1, np.int64), FORM)
    return Mined(Lattice(levels), source, np.arange(len(items)), least, "SON")


def _reaching(found: Found, recounted: Longs, counts: Longs, least: int) -> Found:
    lattice = Lattice(found.levels)
    totals = lattice.counts.astype(np.int32)
    totals[recounted] = counts
    levels = [
        Level(level.parent, level.rank, totals[lattice.span(n)]) for n, level in enumerate(lattice.levels)
    ]
    singles = (zip(level.rank.tolist(), level.count.tolist(), strict=True) for level in levels[1:2])
    items = _ranked(
        {found.items[rank]: count for pairs in singles for rank, count in pairs if count >= least}
    )
    return Found(items, _merged([Found(found.items, levels)], items, least)[0])


def _ranked(counts: dict[Item, int]) -> list[Item]:
    items = list(counts)
    return [
        items[code] for code in commonest_first(items, np.array(list(counts.values()), np.int64)).tolist()
    ]


def _merged(parts: Sequence[Found], items: list[Item], least: int) -> tuple[list[Level], Longs]:
    """One lattice over `items` of the sets counted `least` times or more, and in how many parts each is."""
    rank_of = {item: rank for rank, item in enumerate(items)}
    lattices = [
        (Lattice(part.levels), np.array([rank_of.get(i, -1) for i in part.items], np.int32)) for part in parts
    ]
    levels, sightings = [empty_set(1)], [np.array([len(parts)])]
    # For each level, each set's parent and last rank in one rising number.
    keys: list[Longs] = []
    # For each part, where the sets of its last level went.
    places = [np.zeros(1, np.int64) for _ in parts]
    for size in range(1, max((len(lattice.levels) for lattice, _ in lattices), default=0)):
        own_keys, counts, taken = [], [], {}
        for part, (lattice, new_rank) in enumerate(lattices):
            if size < len(lattice.levels):
                chosen = taken[part] = np.flatnonzero(lattice.levels[size].count >= least)
                level = lattice.levels[size].take(chosen)
                parent, rank = places[part][level.parent], new_rank[level.rank]
                key = parent * len(items) + rank
                # A set keeps its parent unless the new order moves its last item up.
                moved = np.flatnonzero(rank > levels[-1].rank[parent])
                key[moved] = _keys(
                    new_rank[lattice.members(chosen[moved] + lattice.starts[size], size)], keys, len(items)
                )
                own_keys.append(key)
                counts.append(level.count)
        distinct, place, seen = np.unique(np.concatenate(own_keys), return_inverse=True, return_counts=True)
        for (part, chosen), own in zip(
            taken.items(), np.split(place, np.cumsum(list(map(len, counts)))), strict=False
        ):
            places[part] = np.zeros(len(lattices[part][0].levels[size]), np.int64)
            places[part][chosen] = own
        totals = np.bincount(place, np.concatenate(counts))
        levels.append(
            Level(*(each.astype(np.int32) for each in (*np.divmod(distinct, max(1, len(items))), totals)))
        )
        keys.append(distinct)
        sightings.append(seen)
    return levels, np.concatenate(sightings)


def _keys(sets: Ints, keys: list[Longs], items: int) -> Longs:
    """Walks down the levels so far, along each set's ranks from the rarest."""
    sets.sort(axis=1)
    key = sets[:, -1].astype(np.int64)
    for depth, level_keys in enumerate(keys, 2):
        key = np.searchsorted(level_keys, key) * items + sets[:, -depth]
    return key
