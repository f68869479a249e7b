"""Spares arithmetic its rounding to 15 digits, which is most of its cost, wherever that cannot matter."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.make import LARGEST_SAFE
from ruleengine.core.nodes import Value
from ruleengine.engine.table.arrays import ARRAYS
from ruleengine.engine.table.bits import Array
from ruleengine.language.functions import FINISH, FUNCTIONS, NEGATE

# No step of rounding moves a value by more than this share of its scale.
_SLACK = 1e-14
# These move no further than their arguments do.
_STEADY = (FINISH, NEGATE, FUNCTIONS["abs"], FUNCTIONS["min"], FUNCTIONS["max"])
# Rounding leaves a whole number below this as it is.
MOST_EXACT = 1e14


def size_of(values: Array) -> float:
    """A power of two that no value is larger than, whatever its sign."""
    size = max(float(np.fmax.reduce(values, initial=0.0)), -float(np.fmin.reduce(values, initial=0.0)))
    return 2.0 ** math.frexp(size)[1] if size < LARGEST_SAFE else math.inf


def can_estimate(node: Value) -> bool:
    if type(node) is nodes.Apply:
        return node.function in _STEADY
    return type(node) is nodes.Sum or (type(node) is nodes.Product and not any(node.divided))


class Estimate:
    """A formula with no rounding. `values` takes an array for each of its `leaves`, and is null where one is."""

    def __init__(self, node: Value) -> None:
        self._node = node
        self.leaves: list[Value] = []
        self.values = self._compiled(node)
        self.error = lru_cache(16)(self._error)

    def _compiled(self, node: Value) -> Callable[[Sequence[Array]], Any]:
        if isinstance(node, nodes.Constant):
            return lambda arrays: node.value
        if not (isinstance(node, nodes.Formula) and can_estimate(node)):
            self.leaves.append(node)
            return operator.itemgetter(len(self.leaves) - 1)
        parts = [*map(self._compiled, node.operands)]
        if isinstance(node, nodes.Apply):
            define = node.function.apply
            return (
                parts[0]
                if node.function is FINISH
                else lambda arrays: define(ARRAYS, *[part(arrays) for part in parts])
            )
        if isinstance(node, nodes.Product):
            return reduce(lambda left, right: _joined(operator.mul, left, right), parts)
        assert isinstance(node, nodes.Sum)
        total = _joined(operator.sub, lambda arrays: 0.0, parts[0]) if node.subtracted[0] else parts[0]
        for part, minus in zip(parts[1:], node.subtracted[1:], strict=True):
            total = _joined(operator.sub if minus else operator.add, total, part)
        return total

    def _error(self, *sizes: float) -> float:
        """How far it can be from the true value, given its leaves' sizes; infinite if it could overflow."""
        left = iter(sizes)

        def bounds(node: Value) -> tuple[float, float]:
            if not (isinstance(node, nodes.Formula) and can_estimate(node)):
                return node.size if isinstance(node, nodes.Constant) else next(left), 0.0
            (size, error), *others = map(bounds, node.operands)
            for own, off in others:
                if isinstance(node, nodes.Product):
                    size, error = size * own, error * (own + off) + size * off
                else:
                    size, error = size + own, error + off
                size = size if size < LARGEST_SAFE else math.inf
            return size, error + _SLACK * size * len(node.operands)

        error = bounds(self._node)[1]
        return error if error < math.inf else math.inf


def _joined(
    join: Callable[[Any, Any], Any], left: Callable[..., Any], right: Callable[..., Any]
) -> Callable[..., Any]:
    return lambda arrays: join(left(arrays), right(arrays))


def whole_result(node: nodes.Formula, operands: list[Any]) -> Array | None:
    """A sum, or a value to be finished, without its rounding; if that is whole in every row."""
    if not (isinstance(node, nodes.Sum) or (isinstance(node, nodes.Apply) and node.function is FINISH)):
        return None
    signs = node.subtracted if isinstance(node, nodes.Sum) else (False,)
    for terms in ([each[:32] if each.ndim else each for each in operands], operands):
        total: Array = 0.0 - terms[0] if signs[0] else terms[0]
        for term, minus in zip(terms[1:], signs[1:], strict=True):
            total = total - term if minus else total + term
        if np.count_nonzero(np.floor(total) < total):
            return None
    return total
