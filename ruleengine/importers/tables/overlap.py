"""Which rows of a table may match the same case. Where it cannot tell, it says that they may."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ruleengine.importers.conditions import listed_values
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, to_days

MOST_PAIRS = 5_000_000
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


class Overlaps:
    """Sets of rows are the bits of an integer, so that rows with other values are ruled out all at once."""

    def __init__(self, conditions: Sequence[ast.Condition | None], place: str) -> None:
        self._place, self._pairs = place, 0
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

    def among(self, row: int, others: int) -> Iterator[int]:
        """Those of the other rows that may match with this one."""
        for name, keys in self._values[row].items():
            possible = ~self._listing[name]
            for key in keys:
                possible |= self._allowing[name, key]
            others &= possible
        self._pairs += others.bit_count()
        if self._pairs > MOST_PAIRS:
            message = msg(
                "it takes more than the limit of {most_pairs:,} comparisons to tell which rows overlap",
                most_pairs=MOST_PAIRS,
            )
            raise RuleError(
                message, place=self._place, hint=msg("fill in every conclusion, or split the table")
            )
        bits, other = f"{others:b}"[::-1], -1
        while (other := bits.find("1", other + 1)) >= 0:
            theirs = self._spans[other]
            if all(
                name not in theirs or (low <= theirs[name][1] and theirs[name][0] <= high)
                for name, (low, high) in self._spans[row].items()
            ):
                yield other
