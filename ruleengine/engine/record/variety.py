"""How many different values a node can have. A formula of a value with few is worth caching."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.evaluation import work_out
from ruleengine.core.graph import walk
from ruleengine.core.nodes import Definition, Node, Value

FEW = 256


def variety(node: Node, known: Mapping[Definition, float]) -> float:
    """An upper bound, or infinity. `known` has that of each definition so far."""
    found = math.inf
    match node:
        case nodes.Constant():
            return 1.0
        case nodes.Read():
            return known.get(node.definition, found)
        case nodes.Input(attribute=attribute):
            if attribute.whole and attribute.bounds:
                found = attribute.bounds[1] - attribute.bounds[0] + 1
            elif attribute.owner and attribute.owner.columns is not None:
                found = len(set(attribute.owner.columns[attribute.slot]))
        case nodes.Formula():
            found = math.prod(variety(each, known) for each in node.operands)
        case nodes.Choose():
            found = variety(node.chosen, known) + variety(node.otherwise, known)
        case nodes.Pick():
            found = sum(variety(each, known) for each in set(node.values))
        case nodes.Pool() if node.pooling != "total":
            found = 1 + sum(variety(arm.value, known) for arm in node.arms)
        case nodes.Pool() if not any(arm.over for arm in node.arms):
            found = math.prod(1 + variety(arm.value, known) for arm in node.arms)
    return found if found <= FEW else math.inf


def only_input(formula: Value) -> nodes.Read | None:
    """The one value that a formula is worked out from, if all else in it is constant."""
    read = [node for node in walk(formula) if not isinstance(node, nodes.Formula | nodes.Constant)]
    return read[0] if len(read) == 1 and isinstance(read[0], nodes.Read) else None


def result_for(formula: Value, given: Any) -> Any:
    """Given the value of its only input. Both have NaN for a missing number."""

    def of(node: Value) -> Any:
        if isinstance(node, nodes.Formula):
            return work_out(node, [*map(of, node.operands)])
        return node.value if isinstance(node, nodes.Constant) else given if given == given else None

    found = of(formula)
    return math.nan if found is None and formula.numeric else found
