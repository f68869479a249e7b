"""Tests on attributes that may lack a value. Neither such a test nor its opposite holds without one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ruleengine.importers.conditions import Test, both, either, negation
from ruleengine.importers.tables.overlap import Overlaps
from ruleengine.language import ast
from ruleengine.plan.operators import OPPOSITE

_OPPOSITE_QUANTIFIER = {ast.Reduction.ANY: ast.Reduction.NONE, ast.Reduction.NONE: ast.Reduction.ANY}


def known(attribute: ast.Attribute) -> ast.Condition:
    return ast.Unknown(attribute, negated=True)


def conjuncts(test: Test) -> tuple[ast.Condition, ...]:
    return () if isinstance(test, bool) else test.operands if isinstance(test, ast.And) else (test,)


def opposite(test: ast.Condition) -> ast.Condition:
    match test:
        case ast.Compare(operator="<" | "<=" | ">" | ">=" as operator):
            return replace(test, operator=OPPOSITE[operator])
        case ast.Compare(operator="is not" | "!=" as operator):
            return replace(test, operator="is" if operator == "is not" else "=")
        case ast.Aggregate(reduction):
            return replace(test, reduction=_OPPOSITE_QUANTIFIER[reduction])
    return negation(test)


def needs(node: ast.Node) -> Iterator[ast.Attribute]:
    """The attributes without which a test does not hold."""
    if isinstance(node, ast.Attribute):
        yield node
    elif not isinstance(node, ast.Aggregate | ast.Unknown) and getattr(node, "function", "") != "position":
        for child in ast.children(node):
            yield from needs(child)


def failing(test: Test, is_optional: Callable[[ast.Attribute], bool]) -> Test:
    """Holds exactly where the test does not."""
    if isinstance(test, bool):
        return not test
    if isinstance(test, ast.And | ast.Or):
        join = either if isinstance(test, ast.And) else both
        return join(*(failing(part, is_optional) for part in test.operands))
    return either(opposite(test), *(ast.Unknown(each) for each in needs(test) if is_optional(each)))


def simplified(test: Test) -> Test:
    """Without what the plain tests of a conjunction already settle."""
    if isinstance(test, bool):
        return test
    plain = {part for part in conjuncts(test) if not isinstance(part, ast.Or)}
    implied = {known(each) for part in plain for each in needs(part)}
    facts = plain | implied

    def assuming(part: ast.Condition) -> Test:
        if isinstance(part, ast.And | ast.Or):
            return (both if isinstance(part, ast.And) else either)(*map(assuming, part.operands))
        return part in facts or (opposite(part) not in facts and part)

    return both(
        *(
            part in implied or (opposite(part) not in facts and part) if part in plain else assuming(part)
            for part in conjuncts(test)
        )
    )


class Rivals:
    """Which tests of a sequence may hold together. Sets of them are the bits of an integer."""

    def __init__(self, tests: Sequence[Test], place: str) -> None:
        self._tests = tests
        self._overlaps = Overlaps([None if isinstance(each, bool) else each for each in tests], place)

    def among(self, row: int, others: int) -> Iterator[int]:
        plain = (part for part in conjuncts(self._tests[row]) if not isinstance(part, ast.Or))
        denied = set(map(opposite, plain))
        for other in self._overlaps.among(row, others):
            if denied.isdisjoint(conjuncts(self._tests[other])):
                yield other
