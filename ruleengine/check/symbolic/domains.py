"""Where a function is defined, found by running its definition on formulas."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.values import Values
from ruleengine.language.arithmetic import Numbers
from ruleengine.language.functions import EXPONENTIAL, FUNCTIONS, POWER, Function
from ruleengine.language.values import Kind
from ruleengine.plan.model import Relation


def _operator(operation: Hashable, reflected: bool = False) -> Callable[..., _Traced]:
    return lambda *operands: operands[0].trace.apply(operation, *operands[:: -1 if reflected else 1])


def _relation(relation: Relation) -> Callable[..., _Traced]:
    return lambda left, right: _Traced(left.trace, left.trace.compare(left, relation, right))


class _Traced:
    """A value or a formula that takes Python's operators."""

    def __init__(self, trace: _Trace, node: Node) -> None:
        self.trace, self.node = trace, node

    __add__ = __radd__ = _operator(("sum", (False, False), False))
    __sub__, __rsub__ = (_operator(("sum", (False, True), False), side) for side in (False, True))
    __mul__ = __rmul__ = _operator(("product", (False, False)))
    __truediv__, __rtruediv__ = (_operator(("product", (False, True)), side) for side in (False, True))
    __abs__ = _operator(FUNCTIONS["abs"])
    __lt__, __le__, __ge__ = _relation("<"), _relation("<="), _relation(">=")

    def __neg__(self) -> _Traced:
        return self.trace.apply(("sum", (False, True), False), 0.0, self)

    def __and__(self, other: _Traced) -> _Traced:
        return _Traced(self.trace, self.trace.values.all(self.node, other.node))


class _Trace:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.needs: list[Node] = []

    def node(self, operand: _Traced | float) -> Node:
        return operand.node if isinstance(operand, _Traced) else self.values.number(operand)

    def apply(self, operation: Hashable, *operands: _Traced | float) -> _Traced:
        return _Traced(self, self.values.apply(operation, [*map(self.node, operands)]))

    def floor(self, value: _Traced | float) -> _Traced:
        """That of a constant is a constant, so that rounding to fixed digits is plainly always defined."""
        if (node := self.node(value)).operation == "constant":
            return _Traced(self, self.values.number(math.floor(node.data[1])))
        return self.apply(FUNCTIONS["floor"], value)

    def compare(self, left: Any, relation: Relation, right: Any) -> Node:
        return self.values.compare(self.node(left), relation, self.node(right))

    def from_zero(self, name: str, relation: Relation, value: Any) -> _Traced:
        self.needs.append(self.compare(value, relation, 0.0))
        return self.apply(FUNCTIONS[name], value)

    def divide(self, dividend: Any, divisor: Any) -> _Traced:
        self.needs.append(self.values.no(self.values.is_zero(self.node(divisor))))
        return self.apply(("product", (False, True)), dividend, divisor)

    def power(self, base: Any, exponent: Any) -> _Traced:
        values, times = self.values, self.node(exponent)
        if times.operation == "constant":
            whole = FALSE if times.data[1] % 1 else TRUE
        else:
            whole = values.same(times, self.apply(FUNCTIONS["floor"], exponent).node)
        divides_by_zero = values.all(values.is_zero(self.node(base)), self.compare(exponent, "<", 0.0))
        self.needs.append(values.unless(values.any(whole, self.compare(base, ">=", 0.0)), divides_by_zero))
        return self.apply(POWER, base, exponent)

    def choose(self, condition: _Traced, chosen: Any, otherwise: Any) -> Any:
        if otherwise is math.inf:
            self.needs.append(condition.node)
            return chosen
        return _Traced(self, self.values.choose(condition.node, self.node(chosen), self.node(otherwise)))


def where_defined(values: Values, function: Function, arguments: Sequence[Node]) -> Node:
    """Numbers are taken never to overflow."""
    if function.safe:
        return TRUE
    trace = _Trace(values)
    numbers = Numbers(
        floor=trace.floor,
        smaller=partial(trace.apply, FUNCTIONS["min"]),
        larger=partial(trace.apply, FUNCTIONS["max"]),
        exp=partial(trace.apply, EXPONENTIAL),
        sqrt=partial(trace.from_zero, "sqrt", ">="),
        ln=partial(trace.from_zero, "ln", ">"),
        power=trace.power,
        divide=trace.divide,
        choose=trace.choose,
        nearest_whole=lambda value: value,
        finite=lambda value: value,
        unit=lambda scale: 1.0,
    )
    # Samples should not aim for the constants of a definition.
    scales = set(values.scales)
    function.apply(numbers, *(_Traced(trace, argument) for argument in arguments))
    values.scales = scales
    defined = values.all(*trace.needs)
    if function.gives is Kind.DATE and function.name != "date":
        values.dates_in_calendar[defined] = None
    return defined
