"""Joins, in each row, the values of a pool's arms that count."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from ruleengine.core import make, nodes
from ruleengine.engine.table.arrays import ARRAYS, in_stretches
from ruleengine.engine.table.bits import Array, pairs, union, unpack
from ruleengine.engine.table.codebooks import Books, put
from ruleengine.engine.table.estimates import MOST_EXACT
from ruleengine.engine.table.matches import matches
from ruleengine.language.arithmetic import tidy

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows

MOST_ARMS_ONE_BY_ONE = 8
MOST_TURNS = 32
_LEADING_BITS = np.int64(-1 << 27)


def pooled(rows: Rows, node: nodes.Pool) -> Array:
    books, counts = rows.chunk.books, np.zeros(rows.count, bool)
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
            values = np.full(rows.count, books.of(node).code(()))
            for index, own in counted:
                for some, added in _by_turns(books, node, index, own):
                    longer, which = books.by_distinct(_extended, [(node, values[some]), added])
                    values[some] = books.array(node, longer).take(which)
        case _:
            assert_never(node.pooling)
    return put(values, np.flatnonzero(~counts), books.array(node, [node.empty.value]))


def _by_turns(
    books: Books, node: nodes.Pool, index: Array, own: Array
) -> Iterator[tuple[Array, tuple[nodes.Typed, Array]]]:
    """Rows, each once, with the next value for each; or with all its values as a list, if some row has many."""
    order, element = np.argsort(index, kind="stable"), make.element_of(node)
    index, own = index[order], own[order]
    firsts = np.flatnonzero(np.diff(index, prepend=-1))
    ends = np.append(firsts[1:], len(index))
    if (ends - firsts).max() > MOST_TURNS:
        listed = books.values(element, own)
        lists = (
            _listed(listed[start:end]) for start, end in zip(firsts.tolist(), ends.tolist(), strict=True)
        )
        yield index[firsts], (node, books.array(node, lists))
        return
    while len(firsts):
        yield index[firsts], (element, own[firsts])
        more = firsts + 1 < ends
        firsts, ends = firsts[more] + 1, ends[more]


def _counted(rows: Rows, node: nodes.Pool, counts: Array) -> Iterator[tuple[Array, Array]]:
    """Rows, each with a value that counts there; a row's values come in order. Afterwards it marks them in `counts`."""
    flat = tuple(arm.condition for arm in node.arms if not arm.over)
    if len(flat) == len(node.arms) > MOST_ARMS_ONE_BY_ONE and node.pooling != "first":
        constants = [arm.value.value for arm in node.arms if isinstance(arm.value, nodes.Constant)]
        if len(constants) == len(flat):
            values, holds = rows.chunk.books.array(make.element_of(node), constants), rows.lines(flat)
            for arms, index in pairs(holds):
                yield index, values.take(arms)
            counts |= unpack(union(holds), rows.count)
            return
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
