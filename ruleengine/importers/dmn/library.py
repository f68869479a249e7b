"""FEEL's built-in functions, as far as rules can work them out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from ruleengine.importers.conditions import both
from ruleengine.importers.dmn.choices import choose
from ruleengine.importers.dmn.lists import Lists
from ruleengine.importers.dmn.operators import NULL, Operators, call, negated
from ruleengine.importers.dmn.temporal import temporal
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Duration,
    Formula,
    Function,
    Listed,
    Logic,
    Part,
    Value,
    constant,
    described,
    listed,
    misplaced,
    number,
    refusal,
    text,
)
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

# The grammar would end these names at a keyword.
NAMES_WITH_KEYWORDS = (
    "date and time",
    "list contains",
    "years and months duration",
    "days and time duration",
)
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": str.__contains__,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_ARGUMENTS = "..."
_ZERO = number(0)


class Library:
    def __init__(self, operators: Operators, lists: Lists) -> None:
        self._operators, self._lists, self._draft = operators, lists, operators.draft
        # Each function's parameters. One that ends in `?` may be left out, and `...` takes any number.
        self._functions: dict[str, tuple[str, Callable[..., Value]]] = {
            "not": ("negand", lambda value: negated(operators.logic(value))),
            "abs": ("n", partial(self._numeric, "abs")),
            "floor": ("n, scale?", partial(self._to_scale, "floor")),
            "ceiling": ("n, scale?", partial(self._to_scale, "ceil")),
            "round down": ("n, scale?", partial(self._to_scale, "truncate")),
            "round half up": ("n, scale", partial(self._to_scale, "round")),
            "decimal": ("n, scale", self._half_even),
            "sqrt": ("number", partial(self._numeric, "sqrt", domain=">=")),
            "log": ("number", partial(self._numeric, "ln", domain=">")),
            "exp": ("number", partial(self._numeric, "exp")),
            "modulo": ("dividend, divisor", self._modulo),
            "even": ("number", partial(self._parity, 0)),
            "odd": ("number", partial(self._parity, 1)),
            "string": ("from", self._string),
            "string length": ("string", self._length),
            "substring": ("string, start position, length?", self._substring),
            "substring before": ("string, match", partial(self._beside, 0)),
            "substring after": ("string, match", partial(self._beside, 2)),
            **{name.replace("_", " "): ("string, match", partial(self._has, name)) for name in _TEXT_TESTS},
            "date": ("from, month?, day?", self._date),
            "time": ("from", partial(self._converted, (Kind.TIME,))),
            "date and time": ("from", partial(self._converted, (Kind.DATETIME,))),
            "duration": ("from", partial(self._converted, (Duration.DAYS, Duration.MONTHS))),
            "years and months duration": ("from, to", self._months),
            "count": ("list", lambda value: lists.count(lists.of(value))),
            **{name: (_ARGUMENTS, partial(self._total, name)) for name in ("sum", "min", "max")},
            "mean": (_ARGUMENTS, self._mean),
            "all": (_ARGUMENTS, lambda *values: lists.every(self._elements(values))),
            "any": (_ARGUMENTS, lambda *values: lists.some(self._elements(values))),
            "list contains": (
                "list, element",
                lambda value, element: lists.contains(lists.of(value), element),
            ),
            "concatenate": (_ARGUMENTS, self._concatenated),
            "append": (_ARGUMENTS, lambda first, *rest: self._concatenated(first, listed(*rest))),
            "flatten": ("list", lambda value: lists.flattened(lists.of(value))),
            "sort": ("list, precedes", self._sorted),
        }

    def call(self, name: str, arguments: list[Value], named: dict[str, Value]) -> Value:
        if name not in self._functions:
            raise refusal(msg("the function {name}", name=name))
        signature, function = self._functions[name]
        parameters = [each.rstrip("?") for each in signature.split(", ")]
        wanted = ["list"] if signature == _ARGUMENTS else parameters[: len(named)]
        arguments = [named[each] for each in wanted] if named and set(wanted) == set(named) else arguments
        least = len(parameters) - signature.count("?")
        if len(arguments) < least or (signature != _ARGUMENTS and len(arguments) > len(parameters)):
            raise refusal(msg("the function {name} with these arguments", name=name))
        return function(*arguments)

    def property(self, value: Formula, name: str) -> Value:
        whole = Formula(value.expression, Kind.NUMBER, value.present)
        match value.kind, name:
            case Kind.DATE | Kind.DATETIME, "year" | "month" | "day" | "weekday":
                return call(
                    name, Kind.NUMBER, value if value.kind is Kind.DATE else call("date", Kind.DATE, value)
                )
            case Duration.DAYS, "days":
                return whole
            case Duration.MONTHS, "years":
                return self._numeric("truncate", self._operators.arithmetic(whole, "/", number(12)))
            case Duration.MONTHS, "months":
                in_years = self._operators.arithmetic(number(12), "*", self.property(value, "years"))
                return self._operators.arithmetic(whole, "-", in_years)
        raise refusal(msg("the property {name} of {value}", name=name, value=described(value)))

    def _numeric(self, function: str, value: Value, domain: str = "") -> Formula | None:
        if not (amount := self._operators.typed(value, Kind.NUMBER)):
            return None
        defined = not domain or self._operators.compare(amount, domain, number(0)).true
        result = call(function, Kind.NUMBER, amount)
        return (
            None
            if defined is False
            else Formula(result.expression, Kind.NUMBER, both(result.present, defined))
        )

    def _unit(self, scale: Value) -> Formula:
        digits = constant(scale)
        if not isinstance(digits, float) or not digits.is_integer() or abs(digits) > 15:
            raise refusal(msg("rounding to other than a fixed scale from -15 to 15"))
        return number(10.0**digits)

    def _to_scale(self, function: str, value: Value, scale: Value = _ZERO) -> Value:
        unit, arithmetic = self._unit(scale), self._operators.arithmetic
        if constant(unit) == 1:
            return self._numeric(function, value)
        if function == "round" and isinstance(scale, Formula):
            amount = self._operators.typed(value, Kind.NUMBER)
            return amount and call("round", Kind.NUMBER, amount, scale)
        return arithmetic(self._numeric(function, arithmetic(value, "*", unit)), "/", unit)

    def _half_even(self, value: Value, scale: Value) -> Value:
        """A half goes to the even digit: toward zero where the digit before it is even, and else away."""
        unit, operators = self._unit(scale), self._operators
        amount = operators.typed(value, Kind.NUMBER)
        size = self._numeric(
            "abs", amount if constant(unit) == 1 else operators.arithmetic(amount, "*", unit)
        )
        even_half = operators.equal(self._modulo(size, number(2)), number(0.5)).true
        down, nearest = (self._to_scale(each, amount, scale) for each in ("truncate", "round"))
        return choose(self._draft, [Arm(even_half, down), Arm(True, nearest)])

    def _modulo(self, dividend: Value, divisor: Value) -> Value:
        one, other = (self._operators.typed(each, Kind.NUMBER) for each in (dividend, divisor))
        quotient = self._operators.arithmetic(one, "/", other)
        if not (one and other and isinstance(quotient, Formula)):
            return None
        return Formula(call("remainder", None, one, other).expression, Kind.NUMBER, quotient.present)

    def _parity(self, remainder: int, value: Value) -> Value:
        """A number with a fraction is neither even nor odd."""
        left = self._modulo(value, number(2))
        same, other = (self._operators.equal(left, number(each)) for each in (remainder, 1 - remainder))
        return Logic(same.true, other.true)

    def _string(self, value: Value, decimals: int | None = None) -> Value:
        if isinstance(value, Logic):
            return choose(self._draft, [Arm(value.true, text("true")), Arm(value.false, text("false"))])
        if isinstance(value, Choice):
            return choose(
                self._draft, (arm._replace(value=self._string(arm.value, decimals)) for arm in value.arms)
            )
        formula = self._operators.writer.formula(value)
        if formula is None or formula.kind is Kind.TEXT:
            return formula
        if formula.kind not in (Kind.NUMBER, Kind.DATE):
            raise misplaced(formula, msg("a number, text or date"))
        self._draft.writes_numbers_in_text = True
        spelled = ast.Template((ast.Placeholder(formula.expression, decimals),))
        return Formula(spelled, Kind.TEXT, formula.present)

    def string_of_decimal(self, value: Value, scale: Value) -> Value:
        """`string(decimal(x, 2))` keeps its zeros."""
        digits = constant(scale)
        decimals = int(digits) if isinstance(digits, float) and 0 < digits < 10 else None
        return self._string(self._half_even(value, scale), decimals)

    def _texts(self, *values: Value) -> Iterator[Formula | None]:
        return (self._operators.typed(each, Kind.TEXT) for each in values)

    def _length(self, value: Value) -> Value:
        (whole,) = self._texts(value)
        if isinstance(known := constant(whole), str):
            return number(len(known))
        return whole and call("length", Kind.NUMBER, whole)

    def _substring(self, value: Value, start: Value, *length: Value) -> Value:
        (whole,), first = self._texts(value), constant(start)
        count = constant(length[0]) if length else 0.0
        if not (
            isinstance(first, float)
            and first.is_integer()
            and first
            and isinstance(count, float)
            and count >= 0
        ):
            raise refusal(msg("substring with other than a fixed start and length"))
        if whole is None:
            return None
        size = self._length(whole)
        if isinstance(known := constant(whole), str) and abs(first) <= len(known):
            return text(known[int(first) - (first > 0) :][: int(count) if length else None])
        begin = start if first > 0 else self._operators.arithmetic(size, "-", number(-first - 1))
        assert isinstance(begin, Formula) and isinstance(size, Formula)
        inside = self._operators.compare(size, ">=", number(abs(first))).true
        part = call("extract", Kind.TEXT, whole, begin, number(count) if length else size)
        return choose(self._draft, [Arm(inside, part)])

    def _beside(self, side: int, value: Value, match: Value) -> Value:
        whole, part = self._texts(value, match)
        if whole is None or part is None:
            return None
        known, sought = constant(whole), constant(part)
        if isinstance(known, str) and isinstance(sought, str) and sought:
            return text(known.partition(sought)[side] if sought in known else "")
        raise refusal(msg("the function {name}", name="substring after" if side else "substring before"))

    def _has(self, function: str, value: Value, match: Value) -> Value:
        whole, part = self._texts(value, match)
        if whole is None or part is None:
            return NULL
        known, sought = constant(whole), constant(part)
        if isinstance(known, str) and isinstance(sought, str):
            return self._operators.holds(_TEXT_TESTS[function](known, sought))
        if isinstance(sought, str) and not re.fullmatch(r"\S(.*\S)?", sought):
            raise refusal(msg("comparing with a text that is empty or has outer spaces"))
        subject = ast.Template((known,)) if isinstance(known, str) else whole.expression
        return self._operators.tested(ast.InfixTest(function, subject, part.expression), whole, part)

    def _date(self, *values: Value) -> Value:
        if len(values) == 1:
            return self._converted((Kind.DATE,), *values)
        if len(values) == 2:
            raise refusal(msg("the function {name} with these arguments", name="date"))
        parts = list(map(constant, values))
        if len(parts) == 3 and all(isinstance(each, float) and each.is_integer() for each in parts):
            return temporal(f"{parts[0]:04.0f}-{parts[1]:02.0f}-{parts[2]:02.0f}")
        year, month, day = (self._operators.typed(each, Kind.NUMBER) for each in values)
        if not (year and month and day):
            return None
        # The rules' function takes a day past the month's end for the last.
        made = call("date", Kind.DATE, year, month, day)
        compare = self._operators.compare
        bounds = [(month, ">=", 1), (month, "<=", 12), (day, ">=", 1), (day, "<=", 31)]
        in_range = both(*(compare(each, sign, number(end)).true for each, sign, end in bounds))
        real = compare(call("day", Kind.NUMBER, made), "=", day).true
        return choose(self._draft, [Arm(both(in_range, real), made)])

    def _converted(self, kinds: tuple[Kind | Duration, ...], value: Value) -> Value:
        written = constant(value)
        formula = temporal(written) if isinstance(written, str) else self._operators.writer.formula(value)
        if formula and formula.kind is None and isinstance(kinds[0], Kind):
            return self._operators.typed(formula, kinds[0])
        if formula is None or formula.kind in kinds:
            return formula
        if (
            formula.kind is Kind.DATETIME
            and kinds[0] in (Kind.DATE, Kind.TIME)
            and not isinstance(written, str)
        ):
            return call(str(kinds[0]), kinds[0], formula)
        raise refusal(msg("making a date, time or duration of {value}", value=described(formula)))

    def _months(self, start: Value, end: Value) -> Value:
        """A month is complete on the same day of the next, even where that one has no such day."""
        first, last = (self._converted((Kind.DATE,), each) for each in (start, end))
        if not (isinstance(first, Formula) and isinstance(last, Formula)):
            return None
        arithmetic = self._operators.arithmetic
        span: Value = None
        for part, weight in (("year", 12 * 32), ("month", 32), ("day", 1)):
            gap = arithmetic(call(part, Kind.NUMBER, last), "-", call(part, Kind.NUMBER, first))
            term = gap if weight == 1 else arithmetic(number(weight), "*", gap)
            span = arithmetic(span, "+", term) if span else term
        months = self._numeric("truncate", arithmetic(span, "/", number(32)))
        return months and Formula(months.expression, Duration.MONTHS, months.present)

    def _elements(self, values: tuple[Value, ...]) -> Listed:
        return self._lists.of(values[0]) if len(values) == 1 else listed(*values)

    def _total(self, name: str, *values: Value) -> Value:
        return self._lists.total(name, self._elements(values))

    def _mean(self, *values: Value) -> Value:
        count = self._lists.count(self._elements(values))
        return self._operators.arithmetic(self._total("sum", *values), "/", count)

    def _concatenated(self, *values: Value) -> Value:
        lists = list(map(self._lists.of, values))
        present = both(*(each.present for each in lists))
        parts: list[Part] = [part for each in lists for part in each.parts]
        self._draft.spend(len(parts))
        return choose(self._draft, [Arm(present, Listed(tuple(parts)))])

    def _sorted(self, value: Value, precedes: Value) -> Value:
        if not isinstance(precedes, Function) or len(precedes.parameters) != 2:
            raise misplaced(precedes, msg("a function"))

        def before(one: Value, other: Value) -> ast.Condition:
            test = self._operators.logic(precedes.call([one, other])).true
            mirrored = self._operators.logic(precedes.call([other, one])).true
            match test, mirrored:
                case ast.Compare(a, "<" | ">" as sign, b), _ if mirrored == ast.Compare(b, sign, a):
                    return ast.Compare(a, sign, b)
            raise refusal(msg("sorting by other than one key, with < or >"))

        return self._lists.sorted(self._lists.of(value), before)
