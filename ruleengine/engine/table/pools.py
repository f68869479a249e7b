"""Joins, in each row, the values of a pool's arms that count."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from ruleengine.core import make, nodes
from ruleengine.engine.table.arrays import ARRAYS
from ruleengine.engine.table.bits import Array, union, unpack
from ruleengine.engine.table.books import put
from ruleengine.language.arithmetic import tidy

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows


def pooled(rows: Rows, node: nodes.Pool) -> Array:
    lines = rows.lines(tuple(arm.condition for arm in node.arms))

    def counted() -> Iterator[tuple[Array, Array]]:
        for arm, line in zip(node.arms, lines, strict=True):
            if len(index := rows.where(line)):
                yield index, rows.subset(index).value(arm.value)

    match node.pooling:
        case "total":
            values, largest = np.zeros(rows.count), np.zeros(rows.count)
            for index, own in counted():
                np.add.at(values, index, own)
                np.maximum.at(largest, index, np.abs(own))
            values = tidy(ARRAYS, values, largest)
        case "least" | "greatest":
            values = np.full(rows.count, np.inf if node.pooling == "least" else -np.inf)
            for index, own in counted():
                (np.minimum if node.pooling == "least" else np.maximum).at(values, index, own)
        case "first":
            values = rows.value(node.empty).copy()
            for index, own in reversed(list(counted())):
                values = put(values, index, own)
        case "distinct":
            books, element = rows.run.books, make.element_of(node)
            values = np.full(rows.count, books.of(node).code(()))
            for index, own in counted():
                longer, which = books.by_distinct(_with, [(node, values[index]), (element, own)])
                values[index] = books.array(node, longer).take(which)
        case _:
            assert_never(node.pooling)
    return put(
        values,
        np.flatnonzero(~unpack(union(lines), rows.count)),
        rows.run.books.array(node, [node.empty.value]),
    )


def _with(pair: list[Any]) -> tuple[Any, ...] | None:
    held, element = pair
    return None if held is None or element is None else held if element in held else (*held, element)
