"""Counts given itemsets in one pass over the baskets."""

from __future__ import annotations

from functools import partial

import numpy as np

from ruleengine.jit import kernel
from ruleengine.mine.arrays import Ints, Longs, popcount, thread_parts
from ruleengine.mine.ranking import Ranked
from ruleengine.threads import map_threads

_WORDS_PER_BLOCK = 1 << 22


def count_sets(ranked: Ranked, sets: Ints) -> Ints:
    """How many baskets hold each row of ranks. Neighbours that differ only in column 0 share their work."""
    counts = np.zeros(len(sets), np.int32)
    baskets = len(ranked.baskets) if len(sets) else 0
    block = 64 * max(1, _WORDS_PER_BLOCK // max(1, len(ranked.codes)))
    for first in range(0, baskets, block):
        bits = ranked.bitsets(slice(first, min(baskets, first + block)))
        steps = sets.size * (bits.shape[1] + 4)
        add = partial(_add_counts.sized(steps), bits)
        map_threads(lambda part, add=add: add(sets[part], counts[part]), thread_parts(len(sets), steps, 8))  # type: ignore[misc]
    return counts


@kernel
def _add_counts(bits: Longs, sets: Ints, counts: Ints) -> None:
    words = bits.shape[1]
    shared, occupied = np.empty(words, np.int64), np.empty(words, np.uint32)
    in_use = 0
    for row in range(len(sets)):
        same = row > 0
        for column in range(1, sets.shape[1]):
            same = same and sets[row, column] == sets[row - 1, column]
        if not same:
            for word in range(words):
                shared[word] = -1
            for column in range(1, sets.shape[1]):
                rank = sets[row, column]
                for word in range(words):
                    shared[word] &= bits[rank, word]
            in_use = 0
            for word in range(words):
                occupied[in_use] = word
                in_use += shared[word] != 0
        rank, total = sets[row, 0], 0
        if 4 * in_use > words:
            for word in range(words):
                total += popcount(shared[word] & bits[rank, word])
        else:
            for position in range(in_use):
                total += popcount(shared[occupied[position]] & bits[rank, occupied[position]])
        counts[row] += total
