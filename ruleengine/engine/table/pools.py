"""Joins, in each row, the values of a pool's arms that count."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from ruleengine.core import make, nodes
from ruleengine.engine.table.arrays import ARRAYS, in_stretches
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.books import put
from ruleengine.engine.table.estimates import MOST_EXACT
from ruleengine.engine.table.matches import matches
from ruleengine.language.arithmetic import tidy

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows

_LEADING_BITS = np.int64(-1 << 27)


def pooled(rows: Rows, node: nodes.Pool) -> Array:
    books, counts = rows.run.books, np.zeros(rows.count, bool)
    counted = _counted(rows, node, counts)
    match node.pooling:
        case "total":
            values = _total(rows, node, counted)
        case "least" | "greatest":
            values = np.full(rows.count, np.inf if node.pooling == "least" else -np.inf)
            for index, own in counted:
                _join(np.minimum if node.pooling == "least" else np.maximum, values, index, own, rows)
        case "first":
            values = rows.value(node.empty).copy()
            for index, own in counted:
                fresh = ~counts[index]
                fresh[1:] &= index[1:] != index[:-1]
                index, own = (index, own) if fresh.all() else (index[fresh], own[fresh])
                values = put(values, slice(None) if index is rows.numbers else index, own)
        case "distinct":
            values, element = np.full(rows.count, books.of(node).code(())), make.element_of(node)
            for index, own in counted:
                firsts = np.flatnonzero(np.diff(index, prepend=-1))
                if len(firsts) == len(index):
                    added: tuple[nodes.Typed, Array] = (element, own)
                else:
                    listed, ends = books.values(element, own), pairwise([*firsts.tolist(), len(index)])
                    index, added = (
                        index[firsts],
                        (node, books.array(node, (_listed(listed[a:b]) for a, b in ends))),
                    )
                longer, which = books.by_distinct(_extended, [(node, values[index]), added])
                values[index] = books.array(node, longer).take(which)
        case _:
            assert_never(node.pooling)
    return put(values, np.flatnonzero(~counts), books.array(node, [node.empty.value]))


def _counted(rows: Rows, node: nodes.Pool, counts: Array) -> Iterator[tuple[Array, Array]]:
    """Rows in order, each with a value that counts there. Afterwards it marks them in `counts`."""
    flat = tuple(arm.condition for arm in node.arms if not arm.over)
    lines = iter(rows.lines(flat) if flat else ())
    for arm in node.arms:
        if arm.over:
            batches = matches(rows, arm.over, arm.condition, counts if node.pooling == "first" else None)
        else:
            index = rows.where(next(lines))
            batches = iter([(index, rows.subset(index))] if len(index) else [])
        for index, some in batches:
            yield index, some.value(arm.value)
            counts[slice(None) if index is rows.numbers else index] = True


def _join(join: np.ufunc, values: Array, index: Array, own: Array, rows: Rows) -> None:
    if index is rows.numbers:
        join(values, own, out=values)
    else:
        join.at(values, index, own)


def _total(rows: Rows, node: nodes.Pool, counted: Iterator[tuple[Array, Array]]) -> Array:
    # Whole constants add up exactly, and need no rounding.
    is_exact = node.size < MOST_EXACT and all(
        isinstance(arm.value, nodes.Constant) and arm.value.size % 1 == 0 for arm in node.arms
    )
    totals, scales, rests = np.zeros((3, rows.count))
    for index, own in counted:
        if is_exact:
            _join(np.add, totals, index, own, rows)
        elif node.over_items:
            # The leading halves of the terms add up with next to no error, and the error of the rests is tiny.
            leading = (own.view(np.int64) & _LEADING_BITS).view(float)
            _join(np.add, totals, index, leading, rows)
            _join(np.add, rests, index, own - leading, rows)
            if not own.min() >= 0:
                _join(np.add, scales, index, np.abs(own) - own, rows)
        else:
            _join(np.add, totals, index, own, rows)
            _join(np.maximum, scales, index, np.abs(own), rows)
    if node.over_items and not is_exact:
        totals += rests
        scales += totals
    return (
        totals if is_exact else in_stretches(lambda pair: tidy(ARRAYS, *pair), [totals, scales], rows.count)
    )


def _listed(values: list[Any]) -> tuple[Any, ...] | None:
    return None if None in values else tuple(dict.fromkeys(values))


def _extended(pair: list[Any]) -> tuple[Any, ...] | None:
    held, more = pair
    return None if None in pair else _listed([*held, *(more if isinstance(more, tuple) else (more,))])
