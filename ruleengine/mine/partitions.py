"""The second half of mining in parts (SON): count each part's itemsets everywhere, then join the counts.

    candidates = {items for part in parts for items, _ in frequent_itemsets(part, min_support)}
    counts = sum(count_itemsets(part, candidates) for part in parts)
    sets = itemsets_from_counts(zip(candidates, counts), baskets, min_support)

`association_rules(sets)` then gives the rules.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ruleengine.language.diagnostics import RuleError
from ruleengine.mine.arrays import Longs
from ruleengine.mine.baskets import Baskets, Item
from ruleengine.mine.counting import count_sets
from ruleengine.mine.inputs import read_baskets
from ruleengine.mine.itemsets import KINDS, FrequentItemsets, select
from ruleengine.mine.lattice import Lattice, Level, empty_set
from ruleengine.mine.mining import Mined
from ruleengine.mine.ranking import commonest_first, item_counts, rank_items
from ruleengine.mine.thresholds import least_count, one_of


def count_itemsets(baskets: Any, candidates: Collection[Collection[Item]]) -> Longs:
    """How many of the baskets hold each candidate, in the order given."""
    encoded = read_baskets(baskets)
    wanted = {item for candidate in candidates for item in candidate}
    ranked = rank_items(
        encoded, item_counts(encoded), np.array([item in wanted for item in encoded.items], np.bool_)
    )
    rank_of = {encoded.items[code]: rank for rank, code in enumerate(ranked.codes.tolist())}
    by_size: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    for position, candidate in enumerate(candidates):
        if all(map(rank_of.__contains__, candidate)):
            by_size[len(candidate)].append((position, *sorted(map(rank_of.__getitem__, candidate))))
    counts = np.zeros(len(candidates), np.int64)
    for size, listed in by_size.items():
        rows = np.array(listed, np.int32)
        rows = rows[np.lexsort(rows.T)]
        counts[rows[:, 0]] = count_sets(ranked, rows[:, 1:].copy()) if size else len(encoded)
    return counts


def itemsets_from_counts(
    counts: Iterable[tuple[Collection[Item], int]],
    baskets: int,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    kind: str = "all",
    max_length: int | None = None,
) -> FrequentItemsets:
    """What `frequent_itemsets` gives, from the counts of at least every frequent set over `baskets` baskets.

    To tell which sets of `max_length` items are closed or maximal, it needs those of one item more.
    """
    least = least_count(baskets, min_support, min_count) or 1
    by_size: dict[int, list[tuple[Collection[Item], int]]] = defaultdict(list)
    for itemset, count in counts:
        if count >= least:
            by_size[len(itemset)].append((itemset, int(count)))
    items = [item for (item,), _ in by_size[1]]  # type: ignore[misc]
    codes = commonest_first(items, np.array([count for _, count in by_size[1]], np.int64))
    rank_of = {items[code]: rank for rank, code in enumerate(codes.tolist())}
    levels = [empty_set(baskets)]
    position_of: dict[tuple[int, ...], int] = {(): 0}
    try:
        for size in range(1, max(by_size) + 1):
            paths = sorted(
                (tuple(sorted(map(rank_of.__getitem__, itemset), reverse=True)), count)
                for itemset, count in by_size[size]
            )
            rows = [(position_of[path[:-1]], path[-1], count) for path, count in paths]
            levels.append(Level(*np.array(rows, np.int32).reshape(-1, 3).T.copy()))
            position_of = {path: position for position, (path, _) in enumerate(paths)}
        lattice = Lattice(levels)
        complete = all(subsets.min() >= 0 for subsets in lattice.subsets())
    except KeyError:
        complete = False
    if not complete:
        raise RuleError("a frequent itemset is given without one of its subsets")
    source = Baskets(items, np.zeros(0, np.int32), np.zeros(1, np.int64), "baskets (in parts)")
    return select(
        Mined(lattice, source, codes, least, "SON"), one_of("kind of itemset", kind, KINDS), max_length, []
    )
