"""Simplifies conditions, and tells which of them can hold together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ruleengine.importers.conditions import Test, both, either, needs, opposite
from ruleengine.importers.overlap import Overlaps
from ruleengine.language import ast


def known(attribute: ast.Attribute) -> ast.Condition:
    return ast.Unknown(attribute, negated=True)


def conjuncts(test: Test) -> tuple[ast.Condition, ...]:
    return () if isinstance(test, bool) else test.operands if isinstance(test, ast.And) else (test,)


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


class Compatible:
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
