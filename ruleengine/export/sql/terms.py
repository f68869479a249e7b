"""Arithmetic in SQL. The engine's own operators run over terms, which record what is done to them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import Any

from ruleengine.export.sql.dialects import Dialect
from ruleengine.export.sql.query import Query
from ruleengine.plan.operators import FLOATS, Numbers

# How tightly a term binds.
_TEST, _SUM, _PRODUCT, _ATOM = range(4)
# A term past these depths, which parsers limit, gets a name.
_MOST_NESTED = 6
_TALLEST = 60
_MOST_ARGUMENTS = 100
_order = count()


class Term:
    """SQL as a template over operands, which are terms or floats. It is null where it is undefined."""

    __slots__ = ("binds", "finite", "label", "least", "operands", "order", "repeatable", "template")

    def __init__(
        self, template: str, *operands: Any, binds: int = _ATOM, least: tuple[int, ...] = ()
    ) -> None:
        self.template, self.operands, self.binds = template, operands, binds
        # How tightly each operand must bind to do without parentheses.
        self.least = least or (_TEST,) * len(operands)
        self.order = next(_order)
        self.finite = self.repeatable = False
        self.label = "x"

    def named(self, label: str) -> Term:
        """Says what to call it, should it need a name."""
        self.label = label
        return self

    @classmethod
    def of(cls, text: str, repeatable: bool = False) -> Term:
        """A finite value, or null, that is already SQL and needs no parentheses."""
        term = cls(text)
        term.finite, term.repeatable = True, repeatable
        return term

    def __add__(self, other: Any) -> Term:
        return _infix(self, "+", other, _SUM)

    def __radd__(self, other: float) -> Term:
        return self if other == 0 else _infix(other, "+", self, _SUM)

    def __sub__(self, other: Any) -> Term:
        return _infix(self, "-", other, _SUM)

    def __rsub__(self, other: float) -> Term:
        return _infix(other, "-", self, _SUM)

    def __mul__(self, other: Any) -> Term:
        return self if other == 1 else _infix(self, "*", other, _PRODUCT)

    def __rmul__(self, other: float) -> Term:
        return _infix(other, "*", self, _PRODUCT)

    def __truediv__(self, other: Any) -> Term:
        return self if other == 1 else _infix(self, "/", other, _PRODUCT)

    def __rtruediv__(self, other: float) -> Term:
        return _infix(other, "/", self, _PRODUCT)

    def __neg__(self) -> Term:
        return 0.0 - self

    def __abs__(self) -> Term:
        return Term("ABS({0})", self)

    def __lt__(self, other: Any) -> Term:
        return _infix(self, "<", other, _TEST)

    def __le__(self, other: Any) -> Term:
        return _infix(self, "<=", other, _TEST)

    def __ge__(self, other: Any) -> Term:
        return _infix(self, ">=", other, _TEST)

    def __and__(self, other: Term) -> Term:
        return Term("{0} AND {1}", self, other, binds=_TEST)


def _infix(left: Any, operator: str, right: Any, binds: int) -> Term:
    return Term(f"{{0}} {operator} {{1}}", left, right, binds=binds, least=(binds, binds + 1))


def call(template: str, *operands: Any) -> Term:
    """A template in which operands stand beside operators, and so may need parentheses."""
    return Term(template, *operands, least=(_ATOM,) * len(operands))


def write(term: Term | float, dialect: Dialect, query: Query | None = None, about: str = "") -> str:
    """The term's SQL. What it names goes in columns of `query`, or else stays within the expression."""
    if not isinstance(term, Term):
        return dialect.number(float(term))
    uses = {term: 1}
    reached = [term]
    for each in reached:
        for position, operand in enumerate(each.operands):
            if isinstance(operand, Term):
                if operand not in uses:
                    reached.append(operand)
                uses[operand] = uses.get(operand, 0) + each.template.count(f"{{{position}}}")
    levels: list[dict[str, str]] = []
    # Each term's text, how tightly that binds, its nesting and height, and the deepest level that it reads.
    written: dict[Term, tuple[str, int, int, int, int]] = {}
    labels: Counter[str] = Counter()
    for each in sorted(reached, key=lambda each: each.order):
        texts, nesting, height, level = [], 0, 0, 0
        for position, (operand, least) in enumerate(zip(each.operands, each.least, strict=True)):
            if not isinstance(operand, Term):
                texts.append(dialect.number(float(operand)) if math.isfinite(operand) else "NULL")
                continue
            text, binds, nested, tall, reads = written[operand]
            texts.append(text if binds >= least else f"({text})")
            chained = position == 0 and least <= binds < _ATOM
            nesting, height, level = (
                max(nesting, nested + (not chained)),
                max(height, tall + 1),
                max(level, reads),
            )
        text = each.template.format(*texts) if texts else each.template
        repeated = uses[each] > 1 and len(text) > dialect.longest_repeated and not each.repeatable
        if each is term or not (repeated or nesting >= _MOST_NESTED or height >= _TALLEST):
            written[each] = text, each.binds, nesting, height, level
        elif query:
            written[each] = query.add(f"{about} {each.label}", text), _ATOM, 0, 0, 0
        else:
            levels += [{}] * (level == len(levels))
            labels[each.label] += 1
            name = f"{each.label}{labels[each.label]}"
            levels[level][name] = text
            written[each] = dialect.bound(name), _ATOM, 0, 0, level + 1
    return dialect.let(levels, written[term][0]) if levels else written[term][0]


class Primitives:
    """What `plan.operators` asks of numbers, for terms. Plain floats are worked out here and now."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self.numbers = Numbers(
            floor=self._either(FLOATS.floor, lambda value: Term(dialect.template("floor"), value)),
            nearest_whole=self._either(FLOATS.nearest_whole, self._nearest),
            sqrt=self._either(
                FLOATS.sqrt, lambda value: Term("CASE WHEN {0} >= 0 THEN SQRT({0}) END", value)
            ),
            power=self._either(FLOATS.power, self._power),
            smaller=self._either(min, lambda *values: self._extreme("smaller", *values)),
            larger=self._either(max, lambda *values: self._extreme("larger", *values)),
            choose=self._choose,
            unit=self._either(FLOATS.unit, self._unit),
            finite=self._either(FLOATS.finite, self.finite),
        )

    @staticmethod
    def _either(on_floats: Callable[..., Any], on_terms: Callable[..., Term]) -> Callable[..., Any]:
        return lambda *values: (on_terms if Term in map(type, values) else on_floats)(*values)

    def _nearest(self, value: Term) -> Term:
        return Term(self._dialect.template("nearest"), value.named("scaled"))

    def _extreme(self, which: str, first: Any, second: Any) -> Term:
        if which == "larger" and first == 0 and second.template == "ABS({0})":
            return Term(second.template, *second.operands)
        opening, _, closing = self._dialect.template(which).partition("{0}")
        flat = (
            isinstance(first, Term)
            and first.template.startswith(opening)
            and 1 < len(first.operands) < _MOST_ARGUMENTS
        )
        operands = (*first.operands, second) if flat else (first, second)
        return Term(opening + ", ".join(f"{{{n}}}" for n in range(len(operands))) + closing, *operands)

    @staticmethod
    def _choose(condition: Any, chosen: Any, otherwise: Any) -> Any:
        if not isinstance(condition, Term):
            return chosen if condition else otherwise
        return Term("CASE WHEN {0} THEN {1} ELSE {2} END", condition, chosen, otherwise)

    def _unit(self, scale: Term) -> Term:
        # A logarithm may be a little off beside a power of ten, so the scale is compared with the nearest one.
        dialect = self._dialect
        decade = f"ROUND({dialect('log', '{0} + 1e-99')})"
        digits = f"CASE WHEN {{0}} < POWER(10, {decade}) THEN 15 ELSE 14 END - {decade}"
        limited = dialect("smaller", "22, " + dialect("larger", f"0, {digits}"))
        return Term(f"POWER(10, {limited})", scale.named("size")).named("unit")

    def _power(self, base: Any, exponent: Any) -> Term:
        whole = self._dialect("floor", "{1}")
        undefined = f"{{0}} < 0 AND {{1}} <> {whole} OR {{0}} = 0 AND {{1}} < 0"
        power = f"POWER({self._dialect('as_number', '{0}')}, {{1}})"
        if self._dialect.overflow_is_error:
            power = _within_range("{1} * LN(NULLIF(ABS({0}), 0))", power)
        return call(f"CASE WHEN {undefined} THEN NULL ELSE {power} END", base, exponent)

    def finite(self, value: Term) -> Term:
        if value.finite:
            return value
        return self.known_finite(
            Term(f"CASE WHEN ABS({{0}}) < {self._dialect('infinity')} THEN {{0}} END", value)
        )

    def tidied(self, value: Any) -> Any:
        """Tidying gives NaN for what is undefined, and SQL would take that for the largest number."""
        if not isinstance(value, Term):
            return value
        return self.known_finite(Term(self._dialect.template("defined"), value).named("tidy"))

    @staticmethod
    def known_finite(term: Term) -> Term:
        term.finite = True
        return term

    def product(self, left: Any, right: Any, divides: bool) -> Any:
        if divides:
            right = self.numbers.finite(right)
            right = Term("NULLIF({0}, 0)", right) if isinstance(right, Term) else right or Term.of(self.null)
        constants = [abs(each) for each in (left, right) if not isinstance(each, Term)]
        if not self._dialect.overflow_is_error or any(each == 0 or 1e-8 <= each <= 1e8 for each in constants):
            return left / right if divides else left * right
        size = f"LN(NULLIF(ABS({{0}}), 0)) {'-' if divides else '+'} LN(NULLIF(ABS({{1}}), 0))"
        return call(_within_range(size, f"{{0}} {'/' if divides else '*'} {{1}}"), left, right)

    @property
    def null(self) -> str:
        return self._dialect("as_number", "NULL")


def _within_range(logarithm: str, value: str) -> str:
    """For a database that stops at a result too large or too small for a float."""
    return f"CASE WHEN {logarithm} > 709.78 THEN NULL WHEN {logarithm} < -700 THEN 0 ELSE {value} END"
