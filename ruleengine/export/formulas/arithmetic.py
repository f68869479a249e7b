"""The engine's arithmetic as functions of the exported model, traced from the engine's own code."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ruleengine.core import nodes
from ruleengine.export.formulas.syntax import Named, Syntax
from ruleengine.export.templates import DIGITS, DIGITS_WITH_COMMA, JOINED
from ruleengine.language import arithmetic
from ruleengine.language.arithmetic import DECADES, FLOATS, UNITS, Numbers
from ruleengine.language.values import Kind

LARGEST = sys.float_info.max
_SIGNS = {"plus": "+", "minus": "-", "times": "*", "over": "/", "raised": "^"}
_SIGNS |= {"below": "<", "at_most": "<=", "above": ">", "at_least": ">=", "equal": "="}


def _operator(name: str, kind: Kind = Kind.NUMBER, mirrored: bool = False) -> Callable[[Term, Any], Term]:
    return lambda self, other: self.arithmetic.primitive(
        name, *(self, other)[:: -1 if mirrored else 1], kind=kind
    )


@dataclass(frozen=True)
class Term:
    """A formula that Python's operators build on. A date is its number of days, unless `kind` says otherwise."""

    arithmetic: Arithmetic
    text: str
    nullable: bool = False
    kind: Kind = Kind.NUMBER

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("plus", "minus", "times", "over"))
    __radd__, __rsub__, __rmul__ = (_operator(name, mirrored=True) for name in ("plus", "minus", "times"))
    __lt__, __le__, __gt__, __ge__, __and__ = (
        _operator(name, Kind.BOOLEAN) for name in ("below", "at_most", "above", "at_least", "and")
    )

    __rand__ = __and__

    def __neg__(self) -> Term:
        return self.arithmetic.primitive("minus", 0.0, self)

    def __abs__(self) -> Term:
        return self.arithmetic.primitive("abs", self)


class Arithmetic:
    """A formula that may be null goes through a function of the model, which gives null for it."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax, primitive = syntax, self.primitive
        # Whether each function can be undefined.
        self._fails: dict[str, bool] = {}
        # Within a function: a name for each call that it makes, if the target has local names.
        self._locals: dict[str, str] | None = None

        def helper(name: str, body: Callable[..., Term]) -> Callable[..., Any]:
            """Plain floats are worked out here and now."""
            return lambda *values: (
                self.call(name, body, *values)
                if Term in map(type, values)
                else getattr(FLOATS, name)(*values)
            )

        self._numbers = Numbers(
            floor=helper(
                "floor", lambda x: self._choose((near := primitive("rint", x)) > x, near - 1, near) + 0
            ),
            nearest_whole=partial(primitive, "rint"),
            sqrt=helper("sqrt", lambda x: self._choose(x >= 0, primitive("sqrt", x))),
            power=helper("power", self._power),
            smaller=helper("smaller", partial(primitive, "min")),
            larger=helper("larger", partial(primitive, "max")),
            choose=self._choose,
            unit=helper("unit", self._unit),
            finite=helper("finite", lambda x: self._choose(abs(x) <= LARGEST, x)),
            exp=helper("exp", lambda x: self._choose(x < 709.78, primitive("exp", x))),
            ln=helper("ln", lambda x: self._choose(x > 0, primitive("ln", x))),
            divide=helper("divide", lambda x, y: self._choose(abs(y) > 0, x / y)),
            civil=lambda days: (self._part(0, days), self._part(1, days), self._part(2, days)),
            number_in=helper("number_in", lambda x: Term(self, primitive("number_in", x).text, True)),
            length=partial(primitive, "length"),
            substring=partial(primitive, "substring", kind=Kind.TEXT),
            contains=partial(primitive, "contains", kind=Kind.BOOLEAN),
            same_text=partial(primitive, "equal", kind=Kind.BOOLEAN),
        )

    def work_out(self, node: nodes.Sum | nodes.Product | nodes.Apply, operands: Sequence[Term]) -> Term:
        if isinstance(node, nodes.Sum):
            signed = [-term if minus else term for term, minus in zip(operands, node.subtracted, strict=True)]
            name = "sum" if node.finished else "subtotal"
            return self.call(f"{name}{len(signed)}", lambda *terms: self.total(terms, node.finished), *signed)
        if isinstance(node, nodes.Product):
            product: Term = self._numbers.finite(node.work_out(self._numbers, list(operands)))
            return product
        if node.function in (DIGITS, DIGITS_WITH_COMMA, JOINED):
            name = node.function.name
            return self.call(
                f"{name}{len(operands)}", partial(self.primitive, name, kind=Kind.TEXT), *operands
            )
        # The count of arguments also keeps the name apart from that of a primitive.
        return self.call(
            f"{node.function.name}{len(operands)}",
            lambda *terms: node.work_out(self._numbers, [*terms]),
            *operands,
            shares=True,
        )

    def total(self, terms: Sequence[Term], finished: bool = True) -> Term:
        scale = self._syntax.join("max", [abs(each).text for each in terms])
        return self.tidied(self._syntax.join("sum", [each.text for each in terms]), scale, finished)

    def tidied(self, total: str, scale: str, finished: bool = True) -> Term:
        def tidy(value: Term, largest: Term) -> Term:
            tolerance = arithmetic.FINISHED_TOLERANCE if finished else arithmetic.INNER_TOLERANCE
            return self._choose(
                abs(value) <= LARGEST, arithmetic.tidy(self._numbers, value, largest, tolerance)
            )

        return self.call("tidy" if finished else "tidy_subtotal", tidy, Term(self, total), Term(self, scale))

    def to_date(self, days: Term, kind: Kind = Kind.DATE) -> Term:
        """With the kind `TEXT` it is spelled as ISO."""
        return self.call(
            f"to_{kind}",
            lambda x: self.primitive("date", *arithmetic.calendar(self._numbers, x), kind=kind),
            days,
        )

    def call(
        self, name: str, body: Callable[..., Term], *arguments: Term | float, shares: bool = False
    ) -> Term:
        """With `shares`, the calls in the body are worked out first, each once."""
        syntax, name, terms = self._syntax, f"_{name}", [*map(self._term, arguments)]
        if name not in syntax.named:
            parameters = {f"_x{place}": each.kind for place, each in enumerate(terms, 1)}
            outer, self._locals = self._locals, {} if shares and "let" in syntax.templates else None
            result = self._term(
                body(*(Term(self, syntax.field(each), False, kind) for each, kind in parameters.items()))
            )
            steps = [syntax("name", *each[::-1]) for each in (self._locals or {}).items()]
            self._locals = outer
            text = syntax("let", result.text, *steps) if steps else result.text
            lacking = syntax.join("or", [syntax("missing", syntax.field(each)) for each in parameters])
            syntax.named[name] = Named(
                syntax("if", lacking, syntax.null, text), result.kind, False, parameters
            )
            self._fails[name] = result.nullable
        nullable = self._fails[name] or any(each.nullable for each in terms)
        text = syntax.call(name, [each.text for each in terms])
        if self._locals is not None:
            text = self._locals.setdefault(text, f"_y{len(self._locals) + 1}")
        return Term(self, text, nullable, syntax.named[name].kind)

    def primitive(self, name: str, *arguments: Term | float, kind: Kind = Kind.NUMBER) -> Term:
        terms = [*map(self._term, arguments)]
        if any(each.nullable for each in terms):
            return self.call(f"{name}_or_null", partial(self.primitive, name, kind=kind), *terms)
        return Term(self, self._syntax(_SIGNS.get(name, name), *(each.text for each in terms)), False, kind)

    def _term(self, value: Term | float) -> Term:
        """Infinity stands for undefined."""
        if isinstance(value, Term):
            return value
        if isinstance(value, bool):
            return Term(self, self._syntax.constant(value, Kind.BOOLEAN), False, Kind.BOOLEAN)
        return (
            Term(self, self._syntax.null, True)
            if math.isinf(value)
            else Term(self, self._syntax.number(value))
        )

    def _choose(
        self, condition: Term | bool, chosen: Term | float, otherwise: Term | float = math.inf
    ) -> Term:
        syntax, first, second = self._syntax, self._term(chosen), self._term(otherwise)
        if isinstance(condition, bool):
            return first if condition else second
        text = syntax("if", condition.text, first.text, second.text)
        text = (
            syntax("if", syntax("missing", condition.text), syntax.null, text) if condition.nullable else text
        )
        return Term(self, text, condition.nullable or first.nullable or second.nullable, first.kind)

    def _part(self, place: int, days: Term) -> Term:
        plain = replace(self._numbers, civil=None)
        return self.call(
            ("year", "month", "day")[place], lambda x: arithmetic.calendar(plain, x)[place], days
        )

    def _power(self, base: Term, exponent: Term) -> Term:
        result = self._numbers.finite(self.primitive("raised", base, exponent))
        whole = abs(self.primitive("rint", exponent) - exponent) <= 0
        otherwise = self._choose(base < 0, self._choose(whole, result), self._choose(exponent >= 0, result))
        return self._choose(base > 0, result, otherwise)

    def _unit(self, scale: Term, low: int = 0, high: int = len(DECADES)) -> Term:
        if low == high:
            return self._term(UNITS[low])
        middle = (low + high) // 2
        return self._choose(
            scale < DECADES[middle], self._unit(scale, low, middle), self._unit(scale, middle + 1, high)
        )
