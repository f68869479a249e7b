"""Goes from some rows through the items of nested frames, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.joins import MOST_MATCHES, Search, steps_of_search
from ruleengine.core.nodes import TRUE, Condition, Frame
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.items import spans
from ruleengine.engine.table.search import ItemIndex

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows

MATCHES_AT_ONCE = 1 << 19
# Trying this many items for each row costs less than a search.
ITEMS_WORTH_TRYING = 8
GLANCE = 16

# For each match, the row that it comes from; and the matches as rows.
Batch = tuple[Array, "Rows"]


def matches(
    rows: Rows, over: Sequence[Frame], condition: Condition, settled: Array | None = None
) -> Iterator[Batch]:
    """Each row's matches come in order. A row that the caller marks as `settled` may get no more of them."""
    return _Walk(rows, over[0] if over else None, settled).through(rows, rows.numbers, tuple(over), condition)


class _Walk:
    def __init__(self, start: Rows, first: Frame | None, settled: Array | None) -> None:
        self._start, self._first, self._settled = start, first, settled
        self._tried: Array | int = 0

    def through(
        self, rows: Rows, origin: Array, over: tuple[Frame, ...], condition: Condition
    ) -> Iterator[Batch]:
        before, search, condition = steps_of_search(over, condition) if over else (condition, None, TRUE)
        if before is not TRUE:
            rows, origin = _kept(rows, origin, before)
        if not rows.count:
            return
        if not over:
            yield origin, rows
            return
        for index, inner, left in self._step(rows, origin, over[0], search, condition):
            own = origin if index is None else index if origin is self._start.numbers else origin.take(index)
            yield from self.through(inner, own, over[1:], left)

    def _step(
        self, rows: Rows, origin: Array, frame: Frame, search: Search | None, condition: Condition
    ) -> Iterator[tuple[Array | None, Rows, Condition]]:
        """Rows on the frame's items, which of the given rows each belongs to, and what is still to be checked."""
        home, is_table = rows.chunk.home(frame), isinstance(frame.items, nodes.TableRows)
        # Going through a small table row by row keeps the order only if no other frame comes before it.
        if is_table and home.count <= ITEMS_WORTH_TRYING and frame is self._first:
            yield from (
                (None, rows.on_items(frame, slice(None), row), condition) for row in range(home.count)
            )
            return
        if rows is home.parent and frame is frame.items.frame:
            yield home.holders, home, condition
            return
        holders = None if is_table else rows.item_numbers(frame.holder)
        order, is_sorted, waived = None, True, rows.numbers
        if search and (is_table or (rows.is_on_items and _worth_an_index(rows, frame, holders))):
            index = _index(rows, frame, search)
            firsts, counts = index.find(
                [rows.value(link.probe) for link in search.links], holders, rows.chunk.books
            )
            order, is_sorted, condition = index.order, not index.is_ranged, search.rest
            if len(waived := rows.where(rows.holds(search.waived))):
                # These rows try all their items, which come after the index's own.
                every_first, every_count = _all_items(rows, frame, holders)
                counts = counts.astype(np.intp)
                counts[waived] = 0
                firsts[waived, 0], counts[waived, 0] = (
                    len(order) + every_first[waived, 0],
                    every_count[waived, 0],
                )
                order = np.concatenate([order, home.numbers])
        else:
            firsts, counts = _all_items(rows, frame, holders)
        batches = self._batches(rows, origin, firsts, counts)
        if self._settled is not None and frame is self._first and counts[waived].max(initial=0) > 4 * GLANCE:
            # For a row that would try every item, the first few usually settle the answer.
            few = counts.copy()
            few[waived] = np.minimum(counts[waived], GLANCE)
            batches = chain(
                self._batches(rows, origin, firsts, few),
                self._batches(rows, origin, firsts + few, counts - few),
            )
        for which, items in batches:
            items = items if order is None else order.take(items)
            if not is_sorted and which is not None:
                items = np.sort(which * home.count + items, kind="stable") - which * home.count
            yield which, rows.on_items(frame, slice(None) if which is None else which, items), condition

    def _batches(
        self, rows: Rows, origin: Array, firsts: Array, counts: Array
    ) -> Iterator[tuple[Array | None, Array]]:
        """Spells out each row's spans of items. It gives no rows where each has exactly one."""
        layers = counts.shape[1]
        if self._settled is not None and self._settled.any():
            counts = counts * ~self._settled[origin, None]
        if layers == 1 and counts.max() <= 1:
            which = None if counts.all() else np.flatnonzero(counts)
            yield which, firsts[slice(None) if which is None else which, 0]
            return
        sizes = counts.sum(axis=1)
        if rows.is_on_items:
            cases = rows.item_numbers(None)
            self._tried = self._tried + np.bincount(cases, sizes, rows.chunk.case.count)
            rows.chunk.over_the_limit |= self._tried > MOST_MATCHES
            if rows.chunk.over_the_limit.any():
                allowed = ~rows.chunk.over_the_limit[cases]
                counts, sizes = counts * allowed[:, None], sizes * allowed
        ends, at = np.cumsum(sizes), 0
        while at < len(ends):
            end = max(at + 1, int(np.searchsorted(ends, ends[at] - sizes[at] + MATCHES_AT_ONCE, "right")))
            which, items = spans(firsts[at:end].ravel(), counts[at:end].ravel())
            yield at + (which // layers if layers > 1 else which), items
            at = end


def _all_items(rows: Rows, frame: Frame, holders: Array | None) -> tuple[Array, Array]:
    """As `ItemIndex.find` gives them."""
    if holders is None or frame.items.attribute.items is None:
        return np.zeros((rows.count, 1), np.intp), np.full((rows.count, 1), rows.chunk.home(frame).count)
    starts = rows.chunk.starts[frame.items.attribute.items]
    return starts[holders, None], np.diff(starts)[holders, None]


def _kept(rows: Rows, origin: Array, condition: Condition) -> tuple[Rows, Array]:
    index = rows.where(rows.holds(condition))
    return (rows, origin) if len(index) == rows.count else (rows.subset(index), origin.take(index))


def _worth_an_index(rows: Rows, frame: Frame, holders: Array | None) -> bool:
    tries = _all_items(rows, frame, holders)[1].sum()
    return bool(tries > ITEMS_WORTH_TRYING * (rows.count + rows.chunk.home(frame).count))


def _index(rows: Rows, frame: Frame, search: Search) -> ItemIndex:
    """A table's index serves every run."""
    chunk, home = rows.chunk, rows.chunk.home(frame)
    is_table = isinstance(frame.items, nodes.TableRows)
    kept, key = (
        chunk.table_indexes if is_table else chunk.indexes,
        (frame, search.keys, search.low, search.high),
    )
    if key not in kept:
        items = home if frame is frame.items.frame else home.on_items(frame, slice(None), home.numbers)
        columns = [items.value(link.own) for link in search.links]
        kept[key] = ItemIndex(search, columns, None if is_table else home.holders, chunk.books)
    return kept[key]
