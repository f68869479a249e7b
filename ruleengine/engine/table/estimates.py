"""Spares arithmetic its rounding to 15 digits, which is most of its cost, wherever that cannot matter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.make import LARGEST_SAFE
from ruleengine.engine.table.arrays import ARRAYS
from ruleengine.engine.table.bits import Array
from ruleengine.language.functions import FINISH, FUNCTIONS, NEGATE

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows

# No step of rounding moves a value by more than this share of its scale.
_SLACK = 1e-14
# These move no further than their arguments do.
_STEADY = (FUNCTIONS["abs"], FUNCTIONS["min"], FUNCTIONS["max"], NEGATE)


class Estimate(NamedTuple):
    """No value is larger than `size`, nor further than `error` from the true one. If `sound`, nulls are right."""

    values: Any
    size: float
    error: float

    @property
    def sound(self) -> bool:
        return self.size + self.error < LARGEST_SAFE


def size_of(values: Any) -> float:
    return max(float(np.fmax.reduce(values, initial=0.0)), -float(np.fmin.reduce(values, initial=0.0)))


def can_estimate(node: nodes.Value) -> bool:
    if type(node) is nodes.Apply:
        return node.function is FINISH or node.function in _STEADY
    return type(node) is nodes.Sum or (type(node) is nodes.Product and not any(node.divided))


def estimate(rows: Rows, node: nodes.Value) -> Estimate:
    if isinstance(node, nodes.Constant):
        return Estimate(node.value, node.size, 0.0)
    if not (isinstance(node, nodes.Formula) and can_estimate(node)):
        return Estimate(rows.value(node), rows.size(node), 0.0)
    parts = [estimate(rows, operand) for operand in node.operands]
    values, size, error = parts[0]
    if isinstance(node, nodes.Product):
        for part in parts[1:]:
            error = error * (part.size + part.error) + size * part.error + _SLACK * size * part.size
            values, size = values * part.values, size * part.size
        return Estimate(values, size, error)
    size, error = sum([part.size for part in parts]), sum([part.error for part in parts])
    return Estimate(
        unrounded(node, [part.values for part in parts]), size, error + _SLACK * size * len(parts)
    )


def unrounded(node: nodes.Formula, operands: list[Any]) -> Any:
    if not isinstance(node, nodes.Sum):
        return (
            operands[0]
            if isinstance(node, nodes.Apply) and node.function is FINISH
            else node.work_out(ARRAYS, operands)
        )
    total = 0.0 - operands[0] if node.subtracted[0] else operands[0]
    for term, minus in zip(operands[1:], node.subtracted[1:], strict=True):
        total = total - term if minus else total + term
    return total


def whole_result(rows: Rows, node: nodes.Formula, operands: list[Any]) -> Array | None:
    """Rounding leaves a whole number of up to 14 digits as it is."""
    if not (isinstance(node, nodes.Sum) or (isinstance(node, nodes.Apply) and node.function is FINISH)):
        return None
    for sample in ([each[:32] if each.ndim else each for each in operands], operands):
        values: Array = unrounded(node, sample)
        if (np.floor(values) < values).any():
            return None
    return values if sum(map(rows.size, node.operands)) < 1e14 else None
