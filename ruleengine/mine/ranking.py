"""The frequent items, numbered from the commonest, and the baskets in those numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import kernel
from ruleengine.mine.arrays import Flags, Ints, Longs, offsets_of
from ruleengine.mine.baskets import Baskets, Item

_ROWS_IN_CACHE = 8192


@dataclass(frozen=True)
class Ranked:
    """The item of rank `r` has the code `codes[r]` and is in `counts[r]` baskets."""

    baskets: Baskets
    codes: Longs
    counts: Ints

    @cached_property
    def rank_of_code(self) -> Ints:
        ranks = np.full(len(self.baskets.items), -1, np.int32)
        ranks[self.codes] = np.arange(len(self.codes))
        return ranks

    @cached_property
    def starts(self) -> Longs:
        return offsets_of(self.counts)

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """Cells: each basket's ranks, rising, after a -1. Places: rank `r`'s cells, from `starts[r]` on."""
        cells = np.empty(self.starts[-1] + len(self.baskets), np.int32)
        places = np.empty(self.starts[-1], np.int32)
        codes, offsets = self.baskets.codes, self.baskets.offsets
        _sort_rows.sized(20 * len(codes))(codes, offsets, self.rank_of_code, self.starts, cells, places)
        return cells, places

    @property
    def density(self) -> float:
        return float(self.starts[-1]) / max(1, len(self.codes) * len(self.baskets))

    def bitsets(self, rows: slice) -> Longs:
        """For each rank, a bit for each of those baskets."""
        offsets = self.baskets.offsets[rows.start : rows.stop + 1]
        bits = np.zeros((len(self.codes), (len(offsets) + 62) // 64), np.int64)
        _set_bits.sized(20 * (offsets[-1] - offsets[0]))(self.baskets.codes, offsets, self.rank_of_code, bits)
        return bits


def item_counts(baskets: Baskets) -> Ints:
    counts = np.zeros(len(baskets.items), np.int32)
    _count_items.sized(20 * len(baskets.codes))(baskets.codes, baskets.offsets, counts)
    return counts


def rank_items(baskets: Baskets, counts: Ints, chosen: Flags) -> Ranked:
    codes = np.flatnonzero(chosen)
    codes = codes[commonest_first([baskets.items[code] for code in codes.tolist()], counts[codes])]
    return Ranked(baskets, codes, counts[codes])


def commonest_first(items: Sequence[Item], counts: NDArray[Any]) -> Longs:
    """Ties go by name, so that no result depends on the order of the baskets."""
    names: Sequence[Any] = items if set(map(type, items)) in ({int}, {str}) else list(map(repr, items))
    by_name = np.array(sorted(range(len(items)), key=names.__getitem__), np.int64)
    return by_name[np.argsort(-counts[by_name], kind="stable")]


@kernel
def _count_items(codes: Ints, offsets: Longs, counts: Ints) -> None:
    last_row = np.full(len(counts), -1, np.int32)
    for row in range(len(offsets) - 1):
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            code = np.uint32(codes[cell])
            counts[code] += last_row[code] != row
            last_row[code] = row


@kernel
def _set_bits(codes: Ints, offsets: Longs, rank_of_code: Ints, bits: Longs) -> None:
    for row in range(len(offsets) - 1):
        bit = np.int64(1) << (row & 63)
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            rank = rank_of_code[np.uint32(codes[cell])]
            if rank >= 0:
                bits[rank, row >> 6] |= bit


@kernel
def _sort_rows(
    codes: Ints, offsets: Longs, rank_of_code: Ints, starts: Longs, cells: Ints, places: Ints
) -> None:
    """Deals each block of baskets out by item and gathers it back, which sorts every basket at once."""
    ranks, rows = len(starts) - 1, len(offsets) - 1
    block = max(_ROWS_IN_CACHE, ranks)
    dealt, gathered = starts.copy(), starts.copy()
    last_row = np.full(ranks, -1, np.int32)
    next_cell = np.empty(block, np.int32)
    filled = 0
    for first_row in range(0, rows, block):
        for row in range(first_row, min(rows, first_row + block)):
            cells[filled] = -1
            filled += 1
            next_cell[row - first_row] = filled
            for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                rank = rank_of_code[np.uint32(codes[cell])]
                if rank >= 0 and last_row[rank] != row:
                    last_row[rank] = row
                    places[dealt[rank]] = row - first_row
                    dealt[rank] += 1
                    filled += 1
        for rank in range(ranks):
            for place in range(np.uint64(gathered[rank]), np.uint64(dealt[rank])):
                slot = np.uint32(places[place])
                places[place] = next_cell[slot]
                cells[np.uint32(next_cell[slot])] = rank
                next_cell[slot] += 1
            gathered[rank] = dealt[rank]
