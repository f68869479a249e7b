"""Which rows of a table may match the same case. Where it cannot tell, it says that they may."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ruleengine.importers.conditions import listed_values
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, to_days

MOST_PAIRS = 5_000_000
_MOST_SETS_KEPT = 2_000
# The least and the greatest number that pass a test.
Span = tuple[float, float]


def span_of(test: ast.Condition) -> Span | None:
    match test:
        case ast.Between(
            ast.Attribute(), ast.Number() | ast.Date() as low, ast.Number() | ast.Date() as high
        ):
            return _amount(low), _amount(high)
        case ast.Compare(ast.Attribute(), operator, ast.Number() | ast.Date() as bound):
            amount = _amount(bound)
            return {
                "<": (-math.inf, math.nextafter(amount, -math.inf)),
                "<=": (-math.inf, amount),
                ">": (math.nextafter(amount, math.inf), math.inf),
                ">=": (amount, math.inf),
                "=": (amount, amount),
            }.get(operator)
        case ast.And(parts):
            spans = list(filter(None, map(span_of, parts)))
            return (
                (max(low for low, _ in spans), min(high for _, high in spans))
                if len(spans) == len(parts)
                else None
            )
    return None


def _amount(value: ast.Number | ast.Date) -> float:
    return value.value if isinstance(value, ast.Number) else to_days(value.value)


def value_key(value: ast.Value) -> object:
    return fold(value.value) if isinstance(value, ast.Text) else value.value


class _SortedBounds:
    """Finds the rows whose bound is above a number. To save memory it may miss a few of the nearest."""

    def __init__(self, bounds: Iterable[tuple[float, int]]) -> None:
        ordered = sorted(bounds, reverse=True)
        step, rows = 1 + len(ordered) // _MOST_SETS_KEPT, 0
        # The bounds at which a set is kept, from the lowest; and for each, the rows from that bound up.
        self._bounds: list[float] = []
        self._rows = [0]
        for count, (bound, row) in enumerate(ordered, 1):
            rows |= 1 << row
            if count % step == 0:
                self._bounds.append(bound)
                self._rows.append(rows)
        self._bounds.reverse()
        self._rows.reverse()

    def above(self, number: float) -> int:
        return self._rows[bisect_right(self._bounds, number)]


class Overlaps:
    """Sets of rows are the bits of an integer, so that rows with other values or ranges are ruled out all at once."""

    def __init__(self, conditions: Sequence[ast.Condition | None], place: str) -> None:
        self._place, self._pairs, self._sorted = place, 0, cache(self._sorted_bounds)
        self._values: list[dict[str, set[object]]] = []
        self._spans: list[dict[str, Span]] = []
        self._listing: dict[str, int] = defaultdict(int)
        self._allowing: dict[tuple[str, object], int] = defaultdict(int)
        for row, condition in enumerate(conditions):
            self._add(
                row,
                condition.operands if isinstance(condition, ast.And) else [condition] if condition else [],
            )

    def _add(self, row: int, tests: Sequence[ast.Condition]) -> None:
        values: dict[str, set[object]] = {}
        spans: dict[str, Span] = {}
        for test in tests:
            subject = test.left if isinstance(test, ast.Compare) else getattr(test, "subject", None)
            if not isinstance(subject, ast.Attribute):
                continue
            name = fold(subject.name)
            if listed := listed_values(test):
                values[name] = set(map(value_key, listed))
            if span := span_of(test):
                low, high = spans.get(name, span)
                spans[name] = max(low, span[0]), min(high, span[1])
        for name, keys in values.items():
            self._listing[name] |= 1 << row
            for key in keys:
                self._allowing[name, key] |= 1 << row
        self._values.append(values)
        self._spans.append(spans)

    def _sorted_bounds(self, name: str) -> tuple[_SortedBounds, _SortedBounds]:
        """The lower ends of an attribute's ranges, and the upper ends negated."""
        spans = [(own[name], row) for row, own in enumerate(self._spans) if name in own]
        lows = _SortedBounds((low, row) for (low, _), row in spans)
        return lows, _SortedBounds((-high, row) for (_, high), row in spans)

    def among(self, row: int, others: int) -> Iterator[int]:
        """Those of the other rows that may match with this one."""
        for name, keys in self._values[row].items():
            allowed = ~self._listing[name]
            for key in keys:
                allowed |= self._allowing[name, key]
            others &= allowed
        for name, (low, high) in self._spans[row].items() if others else ():
            lows, highs = self._sorted(name)
            others &= ~(lows.above(high) | highs.above(-low))
        if not others:
            return
        self._pairs += others.bit_count()
        if self._pairs > MOST_PAIRS:
            message = msg(
                "it takes more than the limit of {most_pairs:,} comparisons to tell which rows overlap",
                most_pairs=MOST_PAIRS,
            )
            raise RuleError(
                message, place=self._place, hint=msg("fill in every conclusion, or split the table")
            )
        first = (others & -others).bit_length() - 1
        bits, at = f"{others >> first:b}"[::-1], -1
        while (at := bits.find("1", at + 1)) >= 0:
            other = first + at
            theirs = self._spans[other]
            if all(
                name not in theirs or (low <= theirs[name][1] and theirs[name][0] <= high)
                for name, (low, high) in self._spans[row].items()
            ):
                yield other
