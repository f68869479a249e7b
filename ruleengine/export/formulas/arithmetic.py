"""The engine's arithmetic as functions of the exported model, traced from the engine's own code."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from ruleengine.export.formulas.syntax import Syntax
from ruleengine.language.values import Kind
from ruleengine.plan import operators
from ruleengine.plan.operators import OPERATIONS, Numbers

LARGEST = sys.float_info.max


def _sign(sign: str, mirrored: bool = False) -> Callable[[Term, Term | float], Term]:
    def apply(self: Term, other: Term | float) -> Term:
        left, right = self.text, spelled(self.syntax, other)
        return Term(
            self.syntax, self.syntax.infix(*((right, sign, left) if mirrored else (left, sign, right)))
        )

    return apply


class Term:
    """A formula that is never null, and that Python's operators build on."""

    def __init__(self, syntax: Syntax, text: str) -> None:
        self.syntax, self.text = syntax, text

    __add__, __sub__, __mul__, __truediv__ = _sign("+"), _sign("-"), _sign("*"), _sign("/")
    __radd__, __rsub__, __rmul__ = _sign("+", True), _sign("-", True), _sign("*", True)
    __lt__, __le__, __gt__, __ge__ = _sign("<"), _sign("<="), _sign(">"), _sign(">=")

    def __neg__(self) -> Term:
        return _sign("-", True)(self, 0.0)

    def __abs__(self) -> Term:
        return Term(self.syntax, self.syntax.builtin("abs", self.text))

    def __and__(self, other: Term) -> Term:
        return Term(self.syntax, self.syntax.all(self.text, other.text))


def spelled(syntax: Syntax, value: Term | float) -> str:
    return value.text if isinstance(value, Term) else syntax.number(value)


class Arithmetic:
    """Each method takes formulas that may be null, and gives null where the result is undefined."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._numbers = Numbers(
            floor=partial(self._helper, "down", self._floor),
            nearest_whole=partial(self._builtin, "rint"),
            sqrt=lambda value: self._choose(value >= 0, self._builtin("sqrt", value), math.inf),
            power=partial(self._helper, "raised", self._power),
            smaller=partial(self._builtin, "min"),
            larger=partial(self._builtin, "max"),
            choose=self._choose,
            unit=partial(self._helper, "unit", self._unit),
            finite=self._finite,
        )

    def apply(self, operation: str, arguments: Sequence[str]) -> str:
        body = partial(OPERATIONS[operation].apply, self._numbers)
        if operation in ("min", "max"):
            body = partial(self._builtin, operation)
        varies = OPERATIONS[operation].most != OPERATIONS[operation].least
        return self._call(f"{operation}{len(arguments) if varies else ''}", body, arguments)

    def add(self, terms: Sequence[str], subtracted: Sequence[bool], finished: bool = True) -> str:
        def body(*values: Term) -> Term:
            signed = (-value if minus else value for value, minus in zip(values, subtracted, strict=True))
            total = self._builtin("sum", *signed)
            return Term(
                self._syntax, self.tidy(total.text, self._builtin("max", *map(abs, values)).text, finished)
            )

        signs = "".join("m" if minus else "p" for minus in subtracted)
        return self._call(f"{'sum' if finished else 'subtotal'}_{signs}", body, terms)

    def tidy(self, total: str, scale: str, finished: bool = True) -> str:
        tolerance = operators.FINISHED_TOLERANCE if finished else operators.INNER_TOLERANCE

        def body(value: Term, largest: Term) -> Term:
            return self._choose(
                abs(value) <= LARGEST, operators.tidy(self._numbers, value, largest, tolerance), math.inf
            )

        return self._call("tidy" if finished else "tidy_subtotal", body, [total, scale])

    def multiply(self, factors: Sequence[str], divided: Sequence[bool]) -> str:
        def step(total: str, factor: tuple[str, bool]) -> str:
            if factor[1]:
                return self._call("over", self._over, [total, factor[0]])
            return self._call("times", lambda left, right: self._finite(left * right), [total, factor[0]])

        return reduce(step, zip(factors[1:], divided[1:], strict=True), factors[0])

    def to_days(self, day: str) -> str:
        return self._call("to_days", partial(self._builtin, "days"), [day])

    def to_date(self, days: str, kind: Kind = Kind.DATE) -> str:
        """With the kind `TEXT` it is spelled as ISO."""

        def body(number: Term) -> Term:
            parts = (self.apply(part, [number.text]) for part in ("year", "month", "day"))
            return Term(self._syntax, self._syntax.builtin("date", *parts))

        return self._call(f"to_{kind}", body, [days], kind)

    def _call(
        self, name: str, body: Callable[..., Term], arguments: Sequence[str], kind: Kind = Kind.NUMBER
    ) -> str:
        syntax, name = self._syntax, f"_{name}"
        if name not in syntax.functions:
            parameters = [f"_x{number}" for number in range(1, len(arguments) + 1)]
            fields = list(map(syntax.field, parameters))
            formula = body(*(Term(syntax, field) for field in fields)).text
            guarded = syntax.choose(syntax.any(*map(syntax.missing, fields)), None, formula)
            syntax.functions[name] = parameters, guarded, kind
        return syntax.call(name, arguments)

    def _helper(self, name: str, body: Callable[..., Term], *arguments: Term | float) -> Any:
        if name == "down" and isinstance(arguments[0], float):
            return float(math.floor(arguments[0]))
        return Term(self._syntax, self._call(name, body, [spelled(self._syntax, each) for each in arguments]))

    def _builtin(self, name: str, *arguments: Term | float) -> Term:
        return Term(
            self._syntax, self._syntax.builtin(name, *(spelled(self._syntax, each) for each in arguments))
        )

    def _choose(self, condition: Term, chosen: Term | float, otherwise: Term | float) -> Term:
        """Infinity stands for undefined."""
        branches = (None if each == math.inf else spelled(self._syntax, each) for each in (chosen, otherwise))
        return Term(self._syntax, self._syntax.choose(condition.text, *branches))

    def _finite(self, value: Term) -> Any:
        return self._helper(
            "finite", lambda number: self._choose(abs(number) <= LARGEST, number, math.inf), value
        )

    def _floor(self, value: Term) -> Term:
        nearest = self._builtin("rint", value)
        return self._choose(nearest > value, nearest - 1, nearest) + 0

    def _over(self, top: Term, bottom: Term) -> Term:
        return self._choose(abs(bottom) > 0, self._finite(top / bottom), math.inf)

    def _power(self, base: Term, exponent: Term) -> Term:
        result = self._finite(_sign("^")(base, exponent))
        whole = abs(self._builtin("rint", exponent) - exponent) <= 0
        if_not_positive = self._choose(
            base < 0, self._choose(whole, result, math.inf), self._choose(exponent < 0, math.inf, result)
        )
        return self._choose(base > 0, result, if_not_positive)

    def _unit(self, scale: Term) -> Term:
        unit: Any = operators.UNITS[-1]
        for decade, below in reversed(list(zip(operators.DECADES, operators.UNITS, strict=False))):
            unit = self._choose(scale < decade, below, unit)
        return unit  # type: ignore[no-any-return]
