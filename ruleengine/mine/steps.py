"""Apriori's steps, level by level, as textbooks lay them out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ruleengine import measures
from ruleengine.data.records import table_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import counted, msg
from ruleengine.mine.apriori import candidate_members, candidates
from ruleengine.mine.arrays import Ints
from ruleengine.mine.baskets import Baskets
from ruleengine.mine.counting import count_sets
from ruleengine.mine.lattice import Lattice, Level, empty_set, subsets_of
from ruleengine.mine.ranking import Ranked, item_counts, rank_items

MOST_ROWS = 5_000


def apriori_steps(baskets: Baskets, min_count: int, max_length: int | None = None) -> str:
    """A table for each size: the candidates, their counts, and what became of each."""
    counts = item_counts(baskets)
    _check_size(int(np.count_nonzero(counts)))
    # Textbooks join the sets that share their first items by name, and a path starts with the highest rank.
    codes = rank_items(baskets, np.zeros_like(counts), counts > 0).codes[::-1]
    return "\n".join(_tables(Ranked(baskets, codes, counts[codes]), min_count, max_length))


def _tables(ranked: Ranked, min_count: int, max_length: int | None) -> Iterator[str]:
    baskets, singles = ranked.baskets, len(ranked.codes)
    names = [str(baskets.items[code]) for code in ranked.codes.tolist()]
    admits = baskets.taxonomy.admission(ranked.codes) if baskets.taxonomy else None
    lattice, subsets = Lattice([empty_set(len(baskets))]), np.zeros((1, 0), np.int32)
    joined = Level(np.zeros(singles, np.int32), np.arange(singles, dtype=np.int32), ranked.counts)
    before: set[tuple[int, ...]] = {()}
    shown = 0
    while len(joined) and (size := len(lattice.levels)) <= (max_length or singles):
        sets: Ints = candidate_members(lattice, joined)
        counts = count_sets(ranked, sets)
        rows: list[tuple[object, ...]] = []
        for ranks, count in zip(sets[::-1].tolist(), counts[::-1].tolist(), strict=True):
            items = _braces(ranks, names)
            if lacking := [subset for subset in combinations(ranks, size - 1) if subset not in before]:
                rows.append((items, None, None, f"pruned: {_braces(lacking[0], names)} is not frequent"))
            else:
                support = measures.rounded(measures.support(count, len(baskets)))
                rows.append((items, count, support, "frequent" if count >= min_count else "too rare"))
        frequent = counts >= min_count
        pruned = sum(row[1] is None for row in rows)
        title = f"Size {size}: {counted(len(rows), 'candidate', 'candidates')}, {f'{pruned:,} pruned, ' if pruned else ''}"
        table = table_text(("itemset", "count", "support", "outcome"), rows)
        yield f"{title}{int(frequent.sum()):,} frequent (count {min_count:,} or more)\n{table}"
        level, before = joined.take(frequent), set(map(tuple, sets[frequent].tolist()))
        if not len(level) or size == max_length:
            return
        lattice, subsets = Lattice([*lattice.levels, level]), subsets_of(level, lattice.levels[-1], subsets)
        shown += len(rows)
        joined, _ = next(candidates(level, subsets))
        _check_size(shown + len(joined))
        joined = joined.take(admits(lattice.levels, joined)) if admits else joined


def _braces(ranks: Sequence[int], names: list[str]) -> str:
    return "{" + ", ".join(names[rank] for rank in reversed(ranks)) + "}"


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise RuleError(
            msg("the steps would fill more than the limit of {most_rows:,} rows", most_rows=MOST_ROWS),
            hint=msg("raise the minimum support, set a maximum length, or do without the steps"),
        )
