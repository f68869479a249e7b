"""Sets of a lattice as the values that users take away: frozensets, and Polars list columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.language.parser import collector_paused
from ruleengine.mine.arrays import thread_parts
from ruleengine.mine.baskets import Item
from ruleengine.mine.mining import Mined
from ruleengine.threads import map_threads

PREVIEWED = 10
_SETS_AT_ONCE = 1 << 14


def item_tuples(mined: Mined, sets: NDArray[Any]) -> Iterator[tuple[Item, ...]]:
    """Each set's items, commonest first."""
    return _tuples(mined, sets, np.fromiter(mined.items, object, len(mined.items)))


def rank_tuples(mined: Mined, sets: NDArray[Any]) -> Iterator[tuple[int, ...]]:
    return _tuples(mined, sets, np.arange(len(mined.codes)))


def _tuples(mined: Mined, sets: NDArray[Any], items: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(sets), _SETS_AT_ONCE):
        distinct, position = np.unique(sets[start : start + _SETS_AT_ONCE], return_inverse=True)
        members: list[tuple[Item, ...]] = []
        for size, group in mined.lattice.by_size(distinct):
            members += zip(*items[mined.lattice.members(group, size).T].tolist(), strict=True)
        yield from map(members.__getitem__, position.tolist())


def item_lists(mined: Mined, sets: NDArray[Any]) -> pl.Series:
    """Each set as a list of whole numbers, if every item is one, or else of text."""
    names, lattice = _names(mined.items), mined.lattice
    dtype = pl.List(names.dtype)
    if not len(sets):
        return pl.Series([], dtype=dtype)
    if (sets[1:] <= sets[:-1]).any():
        used = np.zeros(len(lattice), np.bool_)
        used[sets] = True
        positions: NDArray[np.uint32] = np.cumsum(used, dtype=np.uint32)[sets] - 1
        return item_lists(mined, np.flatnonzero(used)).rechunk()[positions]

    def lists(part: slice) -> list[pl.Series]:
        groups = lattice.by_size(sets[part])
        starts = [0, *accumulate(size * len(group) for size, group in groups)]
        ranks = np.empty(starts[-1], np.int32)
        for (size, group), start in zip(groups, starts, strict=False):
            lattice.members(group, size, ranks[start:])
        flat = names[ranks.view(np.uint32)]
        return [
            flat.slice(start, size * len(group)).reshape((-1, size)).cast(dtype)
            for (size, group), start in zip(groups, starts, strict=False)
        ]

    parts = map_threads(lists, thread_parts(len(sets), 30 * len(sets), 2))
    return pl.concat([piece for part in parts for piece in part], rechunk=False)


def pandas_frame(columns: dict[str, Any]) -> Any:
    import pandas

    return pandas.DataFrame(columns)


@collector_paused()
def frozensets(mined: Mined, sets: NDArray[Any]) -> NDArray[np.object_]:
    distinct, position = np.unique(sets, return_inverse=True)
    return np.fromiter(map(frozenset, item_tuples(mined, distinct)), object, len(distinct))[position]


def _names(items: Sequence[Any]) -> pl.Series:
    types = set(map(type, items))
    if types and bool not in types and all(issubclass(kind, Integral) for kind in types):
        numbers = pl.Series(list(map(int, items)), dtype=pl.Int64, strict=False)
        if not numbers.null_count():
            return numbers
    return pl.Series(list(map(str, items)), dtype=pl.String)


def preview(summary: str, head: pl.DataFrame, rows: int) -> str:
    """A result as it shows at a prompt: its summary and its first rows."""
    with pl.Config(
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        fmt_table_cell_list_len=8,
        fmt_str_lengths=60,
        tbl_cols=-1,
        tbl_width_chars=120,
        float_precision=3,
    ):
        table = f"\n{head}" if rows else ""
    return summary + table + (f"\nand {rows - len(head):,} more" if rows > len(head) else "")
