"""Works out the tests of values over some rows, as an array of flags."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.evaluation import Evaluation
from ruleengine.core.graph import walk
from ruleengine.core.nodes import Value
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.codebooks import present
from ruleengine.engine.table.estimates import can_estimate
from ruleengine.plan.operators import RELATIONS

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows


def passes(rows: Rows, node: nodes.Compare | nodes.Among | nodes.Missing | nodes.Has) -> Array:
    match node:
        case nodes.Compare():
            return _compared(rows, node)
        case nodes.Missing():
            if can_estimate(node.value) and _error_in(rows, node.value) < math.inf:
                return ~reduce(
                    np.logical_and, map(present, map(rows.value, rows.chunk.estimate(node.value).leaves))
                )
            return ~present(rows.value(node.value))
        case nodes.Among():
            subject, sought = rows.value(node.subject), rows.chunk.books.array(node.subject, node.values)
            found: Array = subject == sought[0] if len(sought) == 1 else np.isin(subject, sought)
            return ~found & present(subject) if node.negated else found
        case nodes.Has():
            reads = [each for each in walk(node.test) if isinstance(each, (nodes.Read, nodes.Variable))]
            names = [each.definition if isinstance(each, nodes.Read) else each for each in reads]

            def has(values: list[Any]) -> bool:
                one = Evaluation({}, dict(zip(names, values[1:], strict=True)))
                return any(one.holds_with(node.test, node.element, each) for each in values[0] or ())

            return _by_distinct(rows, has, [node.items, *reads])
        case _:
            assert_never(node)


def _by_distinct(rows: Rows, test: Callable[[list[Any]], bool], reads: Sequence[Value]) -> Array:
    found, which = rows.chunk.books.by_distinct(test, [(each, rows.value(each)) for each in reads])
    return np.array(found, bool).take(which)


def _error_in(rows: Rows, node: Value) -> float:
    if not can_estimate(node):
        return 0.0
    estimate = rows.chunk.estimate(node)
    return estimate.error(*map(rows.size, estimate.leaves))


def _estimated(rows: Rows, node: Value) -> Any:
    if not can_estimate(node):
        return rows.operand(node)
    estimate = rows.chunk.estimate(node)
    return estimate.values([*map(rows.value, estimate.leaves)])


def _compared(rows: Rows, node: nodes.Compare) -> Array:
    if not node.left.numeric and (node.left.is_list or node.relation not in ("=", "!=")):
        relation, sides = RELATIONS[node.relation], (node.left, node.right)
        columns, which = rows.chunk.books.distinct_rows([(side, rows.value(side)) for side in sides])
        if node.left.is_list:
            columns = [[each if each is None else set(each) for each in column] for column in columns]
        pairs = zip(*columns, strict=True)
        return np.array([a is not None and b is not None and relation(a, b) for a, b in pairs], bool).take(
            which
        )
    margin = 2 * (_error_in(rows, node.left) + _error_in(rows, node.right))
    if not 0 < margin < math.inf:
        return _compared_exactly(rows, node)
    left, right = _estimated(rows, node.left), _estimated(rows, node.right)
    below, not_above = left < right - margin, left <= right + margin
    found: Array = (
        below
        if node.relation[0] == "<"
        else np.zeros_like(below)
        if node.relation == "="
        else left > right + margin
    )
    found = found | below if node.relation == "!=" else found
    if np.count_nonzero(not_above) > np.count_nonzero(below):
        close = np.flatnonzero(not_above & ~below)
        found[close] = _compared_exactly(rows.subset(close), node)
    return found


def _compared_exactly(rows: Rows, node: nodes.Compare) -> Array:
    left, right = rows.value(node.left), rows.operand(node.right)
    found: Array = RELATIONS[node.relation](left, right)
    return found & present(left) & present(right) if node.relation == "!=" or not node.left.numeric else found
