"""Walks over a plan's conditions and expressions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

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

_READING_ONE_SLOT = frozenset((Read, Member, Known, Contains))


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
    found: dict[int, None] = {}
    waiting: list[Any] = [node]
    while waiting:
        part = waiting.pop()
        kind = type(part)
        if kind in _READING_ONE_SLOT:
            found[part.slot] = None
        elif kind is Compare:
            if type(part.left) is Read and type(part.right) is Constant:
                found[part.left.slot] = None
            else:
                waiting += part.right, part.left
        elif kind is All or kind is AnyOf:
            waiting += part.parts[::-1]
        elif kind is IfMissing and not fallbacks:
            waiting.append(part.fallback)
        elif kind is not Constant:
            waiting += operands(part)[::-1]
    return tuple(found)


def threshold(test: Condition) -> tuple[int, float] | None:
    """The slot and the number, if the test compares just those two."""
    if isinstance(test, Compare) and isinstance(test.left, Read) and isinstance(test.right, Constant):
        return test.left.slot, float(test.right.value)
    return None
