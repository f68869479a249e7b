"""Walks over a plan's conditions and expressions."""

from __future__ import annotations

from collections.abc import Iterator

from ruleengine.plan.model import (
    All,
    AnyOf,
    Apply,
    Compare,
    Condition,
    Constant,
    Contains,
    Expression,
    IfMissing,
    Known,
    Member,
    NewItem,
    Product,
    Read,
    Sum,
    Test,
    Written,
)


def operands(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Sum():
            return expression.terms
        case Product():
            return expression.factors
        case Apply():
            return expression.arguments
        case IfMissing():
            return Read(expression.slot), expression.fallback
        case Written() | NewItem():
            return expression.parts
    return ()


def tests_in(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, All | AnyOf):
        for part in condition.parts:
            yield from tests_in(part)
    else:
        yield condition


def slots_in(node: Condition | Expression, fallbacks: bool = True) -> tuple[int, ...]:
    """The slots that a condition or expression reads, each once, in order; perhaps not those that have a fallback."""
    if isinstance(node, (Read, Member, Known, Contains)):
        return (node.slot,)
    if type(node) is Compare and type(node.left) is Read and type(node.right) is Constant:
        return (node.left.slot,)
    found: dict[int, None] = {}
    waiting: list[Condition | Expression] = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, (Read, Member, Known, Contains)):
            found[node.slot] = None
        elif isinstance(node, Compare):
            waiting += (node.left,) if type(node.right) is Constant else (node.right, node.left)
        elif isinstance(node, (All, AnyOf)):
            waiting += reversed(node.parts)
        elif isinstance(node, IfMissing) and not fallbacks:
            waiting.append(node.fallback)
        elif not isinstance(node, Constant):
            waiting += reversed(operands(node))
    return tuple(found)


def threshold(test: Condition) -> tuple[int, float] | None:
    """The slot and the number, if the test compares just those two."""
    if isinstance(test, Compare) and isinstance(test.left, Read) and isinstance(test.right, Constant):
        return test.left.slot, float(test.right.value)
    return None
