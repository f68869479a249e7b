"""The tests on the way to a leaf, merged into one condition for each attribute."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ruleengine.language import ast
from ruleengine.learn.conditions import Conditions


class Span(NamedTuple):
    """Numbers above `low` and up to `high`, and perhaps a missing value."""

    low: float = -math.inf
    high: float = math.inf
    unknown: bool = False

    def __and__(self, other: Span) -> Span:
        return Span(max(self.low, other.low), min(self.high, other.high), self.unknown and other.unknown)


class Choice(NamedTuple):
    """Some categories, or with `negated` every other value, and perhaps a missing one."""

    codes: frozenset[int]
    negated: bool = False
    unknown: bool = False

    def __and__(self, other: Choice) -> Choice:
        unknown = self.unknown and other.unknown
        if self.negated and other.negated:
            return Choice(self.codes | other.codes, True, unknown)
        wanted, rest = (other, self) if self.negated else (self, other)
        return Choice(
            wanted.codes - rest.codes if rest.negated else wanted.codes & rest.codes, False, unknown
        )


Test = Span | Choice
# For each attribute, in order of first use: what its tests leave, and that as a condition.
Path = dict[int, tuple[Test, ast.Condition]]
Writer = Callable[[int, Test], ast.Condition]


def extended(path: Path, attribute: int, test: Test, write: Writer) -> Path:
    """The path with one more test. Rules that share a test share its nodes."""
    if attribute in path:
        test = path[attribute][0] & test  # type: ignore[operator]
    return {**path, attribute: (test, write(attribute, test))}


def conditions_of(path: Path) -> list[ast.Condition]:
    return [condition for _, condition in path.values()]


def writer(conditions: Conditions) -> Writer:
    written: dict[tuple[int, Test], ast.Condition] = {}

    def write(attribute: int, test: Test) -> ast.Condition:
        if (attribute, test) not in written:
            written[attribute, test] = _condition(conditions, attribute, test)
        return written[attribute, test]

    return write


def _condition(conditions: Conditions, attribute: int, test: Test) -> ast.Condition:
    if isinstance(test, Choice):
        known = conditions.one_of(attribute, sorted(test.codes), negated=test.negated)
    elif test.low >= test.high and test.unknown:
        return conditions.missing(attribute)
    else:
        known = conditions.interval(attribute, test.low, test.high)
    return conditions.or_missing(attribute, known) if test.unknown else known
