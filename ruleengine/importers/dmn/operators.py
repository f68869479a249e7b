"""FEEL's operators on single values, with its nulls. Operands of unlike types are refused."""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from ruleengine.importers.conditions import Test, any_value, both, either, equality, listed_values, opposite
from ruleengine.importers.dmn.choices import choose, flattened
from ruleengine.importers.dmn.logic import simplified
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Duration,
    Formula,
    Listed,
    Logic,
    Range,
    Record,
    Value,
    constant,
    described,
    misplaced,
    number,
    refusal,
    text,
    truth,
)
from ruleengine.importers.dmn.writer import Writer
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

NULL = Logic(False, False)
_SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq},
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow},
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_LEVELS = {"+": 0, "-": 0, "*": 1, "/": 1, "^": 2}
_DECIMAL_128 = decimal.Context(prec=34, Emax=6144, Emin=-6143, traps=[])


def exact(amount: Decimal) -> Formula | None:
    """The number, if a 64-bit float reads back as it."""
    held = float(amount)
    return number(held) if math.isfinite(held) and Decimal(repr(held)) == amount else None


def in_decimal(value: Value) -> Decimal | None:
    return Decimal(repr(amount)) if isinstance(amount := constant(value), float) else None


def negated(value: Logic) -> Logic:
    return Logic(value.false, value.true, value.total)


def all_true(values: Iterable[Logic]) -> Logic:
    parts = list(values)
    true, false = both(*(each.true for each in parts)), either(*(each.false for each in parts))
    return Logic(true, false, all(each.total for each in parts))


def any_true(values: Iterable[Logic]) -> Logic:
    return negated(all_true(map(negated, values)))


class Operators:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.draft = writer, writer.draft

    def holds(self, test: Test) -> Logic:
        return Logic(test, self.draft.fails(test), total=True)

    def tested(self, test: ast.Condition, *operands: Formula) -> Logic:
        """A test that is null where one of its operands is."""
        present = both(*(each.present for each in operands))
        true, false = (simplified(both(present, each)) for each in (test, opposite(test)))
        return Logic(true, false, present is True)

    def logic(self, value: Value) -> Logic:
        """Anything but a boolean counts as null."""
        value = self.writer.store(value) if isinstance(value, Choice) else value
        if isinstance(value, Logic):
            return value
        if isinstance(value, Formula) and value.kind is None and isinstance(value.expression, ast.Attribute):
            self.draft.settle_kind(value.expression, Kind.BOOLEAN)
            return Logic(value.expression, ast.Not(value.expression))
        if value is None or isinstance(value, Formula):
            return NULL
        raise misplaced(value, msg("a boolean"))

    def typed(self, value: Value, kind: Kind | Duration | None) -> Formula | None:
        formula = self.writer.formula(value)
        if formula is None or kind in (None, formula.kind):
            return formula
        if formula.kind is None and isinstance(kind, Kind) and isinstance(formula.expression, ast.Attribute):
            self.draft.settle_kind(formula.expression, kind)
            return Formula(formula.expression, kind, formula.present)
        raise misplaced(formula, described(Formula(formula.expression, kind)))

    def alike(self, *values: Value) -> list[Formula] | None:
        """Formulas of one kind, unless one is null."""
        formulas = list(map(self.writer.formula, values))
        kind = next((each.kind for each in formulas if each and each.kind), None)
        typed = [formula for each in formulas if (formula := self.typed(each, kind))]
        return typed if len(typed) == len(values) else None

    def is_null(self, value: Value) -> Logic:
        match self.writer.store(value) if isinstance(value, Choice) else value:
            case None:
                return truth(True)
            case Formula(present=present) | Listed(present=present):
                return negated(self.holds(present))
            case Logic(true, false, total):
                return negated(self.holds(total or either(true, false)))
            case Record(certain=True):
                return truth(False)
        raise refusal(msg("comparing {value} with null", value=described(value)))

    def equal(self, left: Value, right: Value) -> Logic:
        """Null equals null and nothing else, so the answer is never null."""
        if left is None or right is None:
            return self.is_null(right if left is None else left)
        left, right = (
            self.writer.store(each) if isinstance(each, Choice) else each for each in (left, right)
        )
        if isinstance(left, Logic) or isinstance(right, Logic):
            for each in (left, right):
                if isinstance(each, Formula) and each.kind:
                    raise misplaced(each, msg("a boolean"))
            one, other = self.logic(left), self.logic(right)
            same = either(both(one.true, other.true), both(one.false, other.false))
            left, right = one, other
        elif formulas := self.alike(left, right):
            same = self._compared(formulas[0], "=", formulas[1]).true
        else:
            same = False
        return self.holds(either(same, both(self.is_null(left).true, self.is_null(right).true)))

    def compare(self, left: Value, sign: str, right: Value) -> Logic:
        if sign in ("=", "==", "!="):
            return negated(self.equal(left, right)) if sign == "!=" else self.equal(left, right)
        if not (formulas := self.alike(left, right)):
            return NULL
        if formulas[0].kind is Kind.TEXT:
            raise refusal(msg("the alphabetical order of texts"))
        return self._compared(formulas[0], sign, formulas[1])

    def _compared(self, left: Formula, sign: Any, right: Formula) -> Logic:
        if constant(left) is not None:
            if constant(right) is not None:
                return truth(_SIGNS[sign](constant(left), constant(right)))
            left, sign, right = right, _MIRRORED[sign], left
        if isinstance(word := constant(right), str) and (word != word.strip() or not word):
            raise refusal(msg("comparing with a text that is empty or has outer spaces"))
        if sign == "=":
            return self.tested(equality(left.expression, right.expression), left, right)
        return self.tested(ast.Compare(left.expression, sign, right.expression), left, right)

    def within(self, subject: Value, span: Range) -> Logic:
        low = self.compare(subject, ">=" if span.brackets[0] == "[" else ">", span.low)
        high = self.compare(subject, "<=" if span.brackets[1] == "]" else "<", span.high)
        if not (formulas := self.alike(subject, span.low, span.high)):
            return NULL
        ends = [each.expression for each in formulas]
        if span.brackets == "[]" and constant(formulas[0]) is None:
            return self.tested(ast.Between(*ends), *formulas)
        # With an end that is null, a value past the other end is neither in nor out.
        inside, present = all_true([low, high]), both(*(each.present for each in formulas))
        return Logic(inside.true, both(present, inside.false), inside.total)

    def one_of(self, tests: list[Logic]) -> Logic:
        """Whether any holds; values of one subject come as one list."""
        plain = [each.true for each in tests]
        values = [each for each in plain if not isinstance(each, bool) and listed_values(each)]
        if len(values) == len(tests) and all(each.total for each in tests):
            return self.holds(any_value(values))
        return any_true(tests)

    def arithmetic(self, left: Value, sign: str, right: Value) -> Value:
        if sign == "+" and any(self._is_text(each) for each in (left, right)):
            return self._joined(left, right)
        one, other = self.writer.formula(left), self.writer.formula(right)
        if one is None or other is None:
            return None
        if {one.kind, other.kind} & {Kind.DATE, Duration.DAYS, Duration.MONTHS}:
            return self._with_dates(one, sign, other)
        if sign == "+" and one.kind is other.kind is None:
            raise refusal(msg("adding two values of no stated type"))
        one, other = self.typed(one, Kind.NUMBER) or one, self.typed(other, Kind.NUMBER) or other
        first, second = in_decimal(one), in_decimal(other)
        if first is not None and second is not None:
            with decimal.localcontext(_DECIMAL_128):
                result = Decimal(1) if sign == "^" and not second else _SIGNS[sign](first, second)
            if not result.is_finite():
                return None
            if folded := exact(result):
                return folded
        if sign == "/" and second == 0:
            return None
        nonzero = second is not None or sign != "/" or ast.Compare(other.expression, "!=", ast.Number(0))
        present = both(one.present, other.present, nonzero)
        return Formula(_operation(one.expression, sign, other.expression), Kind.NUMBER, present)

    def _with_dates(self, one: Formula, sign: str, other: Formula) -> Value:
        if sign == "+" and other.kind is Kind.DATE:
            one, other = other, one
        match one.kind, sign, other.kind:
            case Kind.DATE, "-", Kind.DATE:
                return call("days", Duration.DAYS, other, one)
            case Kind.DATE, "+" | "-", Duration.DAYS:
                moved = _operation(one.expression, sign, other.expression)
                return Formula(moved, Kind.DATE, both(one.present, other.present))
            case Kind.DATE, "+" | "-", Duration.MONTHS:
                return call("add_months", Kind.DATE, one, other if sign == "+" else minus(other))
            case Duration(), "+" | "-" | "/", Duration() if one.kind is other.kind:
                amounts = [Formula(each.expression, Kind.NUMBER, each.present) for each in (one, other)]
                result = self.writer.formula(self.arithmetic(amounts[0], sign, amounts[1]))
                return result and Formula(
                    result.expression, Kind.NUMBER if sign == "/" else one.kind, result.present
                )
        raise refusal(msg("{one} {sign} {other}", one=described(one), sign=sign, other=described(other)))

    def _is_text(self, value: Value) -> bool:
        if isinstance(value, Choice):
            return any(self._is_text(arm.value) for arm in flattened(self.draft, value))
        return isinstance(value, Formula) and value.kind is Kind.TEXT

    def _joined(self, left: Value, right: Value) -> Value:
        """A choice of texts is joined arm by arm, since an attribute would drop their outer spaces."""
        if isinstance(left, Choice):
            return choose(
                self.draft, (Arm(test, self._joined(each, right), why) for test, each, why in left.arms)
            )
        if isinstance(right, Choice):
            return choose(
                self.draft, (Arm(test, self._joined(left, each), why) for test, each, why in right.arms)
            )
        one, other = self.typed(left, Kind.TEXT), self.typed(right, Kind.TEXT)
        if one is None or other is None:
            return None
        parts: list[str | ast.Placeholder] = []
        for part in (*_text_parts(one.expression), *_text_parts(other.expression)):
            if isinstance(part, str) and parts and isinstance(parts[-1], str):
                parts[-1] += part
                self.draft.spend(len(part) // 8)
            elif part:
                parts.append(part)
        if all(isinstance(part, str) for part in parts):
            return text("".join(map(str, parts)))
        return Formula(ast.Template(tuple(parts)), Kind.TEXT, both(one.present, other.present))


def call(function: str, kind: Kind | Duration | None, *arguments: Formula) -> Formula:
    # Quoted text would be the name of an attribute there.
    given = (each.expression for each in arguments)
    spelled = tuple(ast.Template((each.value,)) if isinstance(each, ast.Text) else each for each in given)
    return Formula(ast.Call(function, spelled), kind, both(*(each.present for each in arguments)))


def minus(formula: Formula) -> Formula:
    inner = formula.expression
    negative = ast.Number(0.0 - inner.value) if isinstance(inner, ast.Number) else ast.Negate(inner)
    return Formula(negative, formula.kind, formula.present)


def _operation(left: ast.Expression, sign: str, right: ast.Expression) -> ast.Expression:
    if isinstance(left, ast.Arithmetic) and sign != "^" and _LEVELS[left.operators[0]] == _LEVELS[sign]:
        return ast.Arithmetic((*left.operands, right), (*left.operators, sign))
    return ast.Arithmetic((left, right), (sign,))


def _text_parts(value: ast.Expression) -> tuple[str | ast.Placeholder, ...]:
    if isinstance(value, ast.Template):
        return value.parts
    return (value.value if isinstance(value, ast.Text) else ast.Placeholder(value),)
