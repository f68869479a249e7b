"""Goes from some rows through the items of nested frames, in batches of bounded size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ruleengine.core import make, nodes
from ruleengine.core.joins import MOST_MATCHES, Search, steps_of_search
from ruleengine.core.nodes import FALSE, TRUE, Condition, Frame
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.items import spans
from ruleengine.engine.table.search import ItemIndex

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows

MATCHES_AT_ONCE = 1 << 19
# Trying this many items for each row costs less than a search.
ITEMS_WORTH_TRYING = 8

# For each match, the row that it comes from; and the matches as rows.
Batch = tuple[Array, "Rows"]


def matches(
    rows: Rows, over: Sequence[Frame], condition: Condition, settled: Array | None = None
) -> Iterator[Batch]:
    """Each row's matches come in order. A row that the caller marks as `settled` may get no more of them."""
    return _Walk(rows, settled).through(rows, rows.numbers, tuple(over), condition)


class _Walk:
    def __init__(self, start: Rows, settled: Array | None) -> None:
        self._start, self._settled = start, settled
        self._tried: Array | None = None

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
        home, is_table = rows.run.home(frame), isinstance(frame.items, nodes.TableRows)
        if is_table and home.count <= ITEMS_WORTH_TRYING:
            yield from (
                (None, rows.on_items(frame, slice(None), row), condition) for row in range(home.count)
            )
            return
        if rows is home.parent and frame is frame.items.frame:
            yield home.holders, home, condition
            return
        holders = None if is_table else rows.item_numbers(frame.holder)
        if search and (is_table or (rows.is_on_items and _worth_an_index(rows, frame, holders))):
            waived = rows.where(rows.holds(search.waived))
            sure = rows.where(rows.holds(make.negation(search.waived))) if len(waived) else rows.numbers
            if len(sure):
                some, index = rows.subset(sure), _index(rows, frame, search)
                probes = [some.value(link.probe) for link in search.links]
                firsts, counts = index.find(
                    probes, None if holders is None else holders[sure], rows.run.books
                )
                for which, items in self._batches(rows, origin, sure, firsts, counts):
                    items = index.order.take(items)
                    if index.is_ranged and which is not None:
                        items = np.sort(which * home.count + items) - which * home.count
                    yield (
                        which,
                        rows.on_items(frame, slice(None) if which is None else which, items),
                        search.rest,
                    )
            if search.waived is FALSE or not len(waived):
                return
        else:
            waived = rows.numbers
        starts = np.array([0, home.count]) if is_table else rows.run.starts[frame.items.attribute.items]  # type: ignore[index]
        own = np.zeros(len(waived), np.intp) if holders is None else holders[waived]
        firsts, counts = starts[own, None], (starts[own + 1] - starts[own])[:, None]
        for which, items in self._batches(rows, origin, waived, firsts, counts):
            yield which, rows.on_items(frame, slice(None) if which is None else which, items), condition

    def _batches(
        self, rows: Rows, origin: Array, chosen: Array, firsts: Array, counts: Array
    ) -> Iterator[tuple[Array | None, Array]]:
        """Spells out the spans of the chosen rows. It gives no rows where each has exactly one item."""
        if counts.shape == (rows.count, 1) and (counts == 1).all():
            yield None, firsts[:, 0]
            return
        yield from self._limited(rows, origin, chosen, firsts, counts)

    def _limited(
        self, rows: Rows, origin: Array, chosen: Array, firsts: Array, counts: Array
    ) -> Iterator[tuple[Array, Array]]:
        sizes = counts.sum(axis=1)
        if sizes.sum() > rows.count and rows.is_on_items:
            cases = rows.item_numbers(None)[chosen]
            tried = np.bincount(cases, sizes, rows.run.case.count)
            tried = self._tried = tried if self._tried is None else self._tried + tried
            rows.run.over_the_limit |= tried > MOST_MATCHES
            allowed = ~rows.run.over_the_limit[cases]
            counts, sizes = counts * allowed[:, None], sizes * allowed
        ends, at = np.cumsum(sizes), 0
        while at < len(ends):
            end = max(at + 1, int(np.searchsorted(ends, ends[at] - sizes[at] + MATCHES_AT_ONCE, "right")))
            own = counts[at:end]
            if self._settled is not None:
                own = own * ~self._settled[origin[chosen[at:end]], None]
            which, items = spans(firsts[at:end].ravel(), own.ravel())
            yield chosen[at:end].take(which // counts.shape[1] if counts.shape[1] > 1 else which), items
            at = end


def _kept(rows: Rows, origin: Array, condition: Condition) -> tuple[Rows, Array]:
    index = rows.where(rows.holds(condition))
    return (rows, origin) if len(index) == rows.count else (rows.subset(index), origin.take(index))


def _worth_an_index(rows: Rows, frame: Frame, holders: Array | None) -> bool:
    lengths = np.diff(rows.run.starts[frame.items.attribute.items])  # type: ignore[index]
    return bool(lengths[holders].sum() > ITEMS_WORTH_TRYING * (rows.count + rows.run.home(frame).count))


def _index(rows: Rows, frame: Frame, search: Search) -> ItemIndex:
    """A table's index serves every run."""
    run, home = rows.run, rows.run.home(frame)
    is_table = isinstance(frame.items, nodes.TableRows)
    kept, key = run.table_indexes if is_table else run.indexes, (frame, search.keys, search.low, search.high)
    if key not in kept:
        items = home if frame is frame.items.frame else home.on_items(frame, slice(None), home.numbers)
        columns = [items.value(link.own) for link in search.links]
        kept[key] = ItemIndex(search, columns, None if is_table else home.holders, run.books)
    return kept[key]
