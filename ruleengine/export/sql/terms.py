"""Arithmetic in SQL. The engine's own operators run over terms, which record what is done to them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.make import UNDEFINED
from ruleengine.export.faults import Inexpressible
from ruleengine.export.sql.dialects import Dialect
from ruleengine.export.sql.query import Query
from ruleengine.export.sql.values import as_text, typed
from ruleengine.export.templates import DIGITS, DIGITS_WITH_COMMA, JOINED
from ruleengine.language.arithmetic import FLOATS, MissingPrimitiveError, Numbers
from ruleengine.language.functions import FINISH, Function
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

# How tightly a term binds.
_TEST, _SUM, _PRODUCT, _ATOM = range(4)
# A term past these depths, which parsers limit, gets a name.
_MOST_NESTED = 6
_TALLEST = 60
_MOST_ARGUMENTS = 100
_order = count()


def _operator(
    sign: str, binds: int, neutral: float | None = None, mirrored: bool = False
) -> Callable[[Term, Any], Term]:
    def apply(self: Term, other: Any) -> Term:
        operands = (other, self) if mirrored else (self, other)
        return (
            self
            if other == neutral
            else Term(f"{{0}} {sign} {{1}}", *operands, binds=binds, least=(binds, binds + 1))
        )

    return apply


class Term:
    """SQL as a template over operands, which are terms or floats. It is null where it is undefined."""

    __slots__ = ("binds", "finite", "label", "least", "operands", "order", "repeatable", "template")

    def __init__(
        self,
        template: str,
        *operands: Any,
        binds: int = _ATOM,
        least: tuple[int, ...] = (),
        finite: bool = False,
    ) -> None:
        self.template, self.operands, self.binds = template, operands, binds
        # How tightly each operand must bind to do without parentheses.
        self.least = least or (_TEST,) * len(operands)
        self.order = next(_order)
        self.finite, self.repeatable = finite, False
        self.label = "x"

    def named(self, label: str) -> Term:
        """Says what to call it, should it need a name."""
        self.label = label
        return self

    @classmethod
    def of(cls, text: str, repeatable: bool = False) -> Term:
        """A finite value, or null, that is already SQL and needs no parentheses."""
        term = cls(text, finite=True)
        term.repeatable = repeatable
        return term

    __add__, __radd__ = _operator("+", _SUM), _operator("+", _SUM, 0, mirrored=True)
    __sub__, __rsub__ = _operator("-", _SUM), _operator("-", _SUM, mirrored=True)
    __mul__, __rmul__ = _operator("*", _PRODUCT, 1), _operator("*", _PRODUCT, mirrored=True)
    __truediv__, __rtruediv__ = _operator("/", _PRODUCT, 1), _operator("/", _PRODUCT, mirrored=True)
    __lt__, __le__, __gt__, __ge__ = (_operator(sign, _TEST) for sign in ("<", "<=", ">", ">="))

    def __neg__(self) -> Term:
        return 0.0 - self

    def __abs__(self) -> Term:
        return Term("ABS({0})", self)

    def __and__(self, other: Term | bool) -> Term:
        return Term(
            "{0} AND {1}", self, other if isinstance(other, Term) else Term(str(other).upper()), binds=_TEST
        )

    __rand__ = __and__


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
    """What `language.arithmetic` asks of a back end, for terms. Plain floats are worked out here and now."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        # Within a function: the values that make it null if they are.
        self._nullable_inputs: list[Term] | None = None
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
            exp=lambda value: Term("CASE WHEN {0} < -700 THEN 0 WHEN {0} < 709.78 THEN EXP({0}) END", value),
            ln=lambda value: Term("CASE WHEN {0} > 0 THEN LN({0}) END", value),
            divide=lambda dividend, divisor: self._product(dividend, divisor, divides=True),
            length=lambda text: Term(dialect("as_number", "LENGTH({0})"), text),
            substring=partial(Term, "SUBSTR({0}, CAST({1} AS INTEGER) + 1, ABS(CAST({2} AS INTEGER)))"),
            contains=partial(Term, dialect.template("contains"), binds=_TEST),
            same_text=_operator("=", _TEST),
            number_in=partial(Term, dialect.template("number_in")),
        )

    def work_out(self, node: nodes.Formula, operands: list[Any]) -> Term:
        if isinstance(node, nodes.Product):
            total = operands[0]
            for factor, divides in zip(operands[1:], node.divided[1:], strict=True):
                total = self._product(total, factor, divides)
            return total if isinstance(total, Term) else Term.of(self._dialect.number(total))
        if isinstance(node, nodes.Apply) and node.function in (DIGITS, DIGITS_WITH_COMMA, JOINED):
            return self._spelled(node.function, operands)
        if not isinstance(node, nodes.Apply) or node.function is FINISH:
            return self.tidied(node.work_out(self.numbers, operands))
        nullable_inputs = self._nullable_inputs = [
            term for term, each in zip(operands[:1], node.operands, strict=False) if each.nullable
        ]
        for place, each in list(enumerate(node.operands))[1:]:
            if each.nullable and each.numeric:
                operands[place] = self._filled(operands[place])
            elif each.nullable:
                nullable_inputs.append(operands[place])
        try:
            result: Term = node.work_out(self.numbers, operands)
        except MissingPrimitiveError:
            raise Inexpressible(msg("uses {function}", function=node.function.english), node) from None
        except UNDEFINED:
            return Term.of(typed(self._dialect, "NULL", node.kind))
        finally:
            self._nullable_inputs = None
        if (
            nullable_inputs
            and result.template == "COALESCE({0}, 1)"
            and result.operands[0] is nullable_inputs[-1]
        ):
            result = nullable_inputs.pop()
        elif node.numeric and not node.function.safe:
            result = self.tidied(result)
        for term in nullable_inputs:
            result = Term("CASE WHEN {1} IS NOT NULL THEN {0} END", result, term)
        return result

    def _spelled(self, function: Function, operands: list[Any]) -> Term:
        if function is JOINED:
            return call(f"({' || '.join(f'{{{at}}}' for at in range(len(operands)))})", *operands)
        digits = as_text(self._dialect, "{0}", Kind.NUMBER)
        return Term(digits if function is DIGITS else f"REPLACE({digits}, '.', ',')", *operands)

    @staticmethod
    def _either(on_floats: Callable[..., Any], on_terms: Callable[..., Term]) -> Callable[..., Any]:
        return lambda *values: (on_terms if Term in map(type, values) else on_floats)(*values)

    def _nearest(self, value: Term) -> Term:
        return Term(self._dialect.template("nearest"), value.named("scaled"))

    def _extreme(self, which: str, first: Any, second: Any) -> Term:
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
        checked = Term(
            f"CASE WHEN ABS({{0}}) < {self._dialect('infinity')} THEN {{0}} END", value, finite=True
        )
        return checked if self._nullable_inputs is None else self._filled(checked)

    def _filled(self, value: Term) -> Term:
        """LEAST, GREATEST and CASE pass over a null. So a function goes on with 1, and is made null at its end."""
        assert self._nullable_inputs is not None
        self._nullable_inputs.append(value)
        return Term("COALESCE({0}, 1)", value, finite=True)

    def tidied(self, value: Term) -> Term:
        """Tidying gives NaN for what is undefined, and SQL would take that for the largest number."""
        return Term(self._dialect.template("defined"), value, finite=True).named("tidy")

    def _product(self, left: Any, right: Any, divides: bool) -> Any:
        if divides:
            right = self.numbers.finite(right)
            right = (
                Term("NULLIF({0}, 0)", right)
                if isinstance(right, Term)
                else right or Term.of(self._dialect("as_number", "NULL"))
            )
        constants = [abs(each) for each in (left, right) if not isinstance(each, Term)]
        if not self._dialect.overflow_is_error or any(each == 0 or 1e-8 <= each <= 1e8 for each in constants):
            return left / right if divides else left * right
        size = f"LN(NULLIF(ABS({{0}}), 0)) {'-' if divides else '+'} LN(NULLIF(ABS({{1}}), 0))"
        return call(_within_range(size, f"{{0}} {'/' if divides else '*'} {{1}}"), left, right)


def _within_range(logarithm: str, value: str) -> str:
    """For a database that stops at a result too large or too small for a float."""
    return f"CASE WHEN {logarithm} > 709.78 THEN NULL WHEN {logarithm} < -700 THEN 0 ELSE {value} END"
