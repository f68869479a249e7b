"""Makes the nodes of conditions as the grammar recognises them. A token arrives as its position."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from typing import Any, TypeVar

from ruleengine.language import ast, literals
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError
from ruleengine.language.keywords import members
from ruleengine.language.lexer import Tokens
from ruleengine.language.values import fold

T = TypeVar("T")

_FUNCTIONS = members("FUNCTION")
_ORDERINGS: dict[str, ast.Comparator] = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "≤": "<=", "≥": ">="}
_OPERATORS = {"+": "+", "*": "*", "×": "*", "/": "/", "÷": "/"} | dict.fromkeys("-‐‑–—−", "-")
_COMPOUND_WORD = re.compile(r"\w+(?:[-‐‑–/]\w+)+")
_CONDITIONS = frozenset(ast.Condition.__args__)
_EXPRESSIONS = frozenset(ast.Expression.__args__)


class ConditionBuilder:
    """Values, expressions and conditions. A fault is noted and a stand-in made, so that parsing goes on."""

    def __init__(self, tokens: Tokens) -> None:
        self.ahead = 0
        self.faults: list[Diagnostic] = []
        # Numbers that are faults if the file turns out to be Spanish.
        self.like_thousands: list[int] = []
        # How many nodes of the statement in hand can hold one of their own kind.
        self.nesting = 0
        self.tokens = tokens
        self.source, self.texts, self.starts, self.ends = (
            tokens.source,
            tokens.texts,
            tokens.starts,
            tokens.ends,
        )
        self._names: dict[str, str] = {}
        self._numbers: dict[str, float] = {}

    def fault(self, message: str, place: Place | None, hint: str | None = None) -> None:
        self.faults.append(Diagnostic(message, place, hint))

    def since(self, token: int) -> Place:
        """From a token to the last that was read."""
        return Place(self.source, self.starts[token], self.ends[self.ahead - 1])

    def since_node(self, node: Any) -> Place:
        return Place(self.source, node.place.start, self.ends[self.ahead - 1])

    def read(self, reader: Callable[[str], T], token: int) -> T | None:
        try:
            return reader(self.texts[token])
        except RuleError as error:
            self.fault(error.diagnostics[0].message, self.tokens.place(token), error.diagnostics[0].hint)
            return None

    def name(self, token: int) -> str:
        text = self.texts[token]
        name = self._names.get(text)
        if name is None:
            name = self.read(literals.read_name, token)
            if name is None:
                return text
            self._names[text] = name
        return name

    # Lists

    def first(self, item: T) -> list[T]:
        return [item]

    def pair(self, left: T, _: int, right: T) -> list[T]:
        return [left, right]

    def more(self, items: list[T], _: int, item: T) -> list[T]:
        items.append(item)
        return items

    # Values

    def attribute(self, token: int) -> ast.Attribute:
        name = self._names.get(self.texts[token]) or self.name(token)
        return ast.Attribute(name, place=Place(self.source, self.starts[token], self.ends[token]))

    def number(self, token: int) -> ast.Number:
        text = self.texts[token]
        value = self._numbers.get(text)
        if value is None:
            value = self.read(literals.read_number, token)
            if literals.looks_like_thousands(text):
                self.like_thousands.append(token)
            elif value is not None:
                self._numbers[text] = value
        return ast.Number(value or 0.0, place=Place(self.source, self.starts[token], self.ends[token]))

    def negative(self, minus: int, token: int) -> ast.Number:
        return ast.Number(0.0 - self.number(token).value, place=self.since(minus))

    def date(self, token: int) -> ast.Date:
        return ast.Date(self.read(literals.read_date, token) or datetime.date.min, place=self.since(token))

    def true(self, token: int) -> ast.Boolean:
        return ast.Boolean(True, place=self.since(token))

    def false(self, token: int) -> ast.Boolean:
        return ast.Boolean(False, place=self.since(token))

    def text(self, token: int) -> ast.Text:
        return self._text(self.name(token), self.tokens.place(token))

    def _text(self, value: str, place: Place) -> ast.Text:
        quoted = literals.is_quoted(self.source.text[place.start])
        text = ast.Text(value, quoted, place=place)
        if text.quoted and not quoted and fold(value) in ("desconocido", "unknown", "not"):
            self.fault(f"{value} cannot be a value here", place, f'if you mean the text, write "{value}"')
        return text

    def value_or_expression(self, node: Any) -> Any:
        """Alone after `es`, `=` or `!=`, a name is a value unless it is in brackets."""
        if type(node) is ast.Attribute:
            place: Any = node.place
            return node if self.source.text[place.start] == "[" else self._text(node.name, place)
        return self.expression(node)

    def after_is(self, node: Any) -> Any:
        """`a es coche-cama` is surely meant as text, and would run as a subtraction."""
        if type(node) is ast.Arithmetic:
            place: Any = node.place
            written = self.source.text[place.start : place.end]
            if _COMPOUND_WORD.fullmatch(written):
                hint = f'write "{written}" for the text, or put spaces around the sign'
                self.fault(f"{written} can be read as text or as arithmetic", place, hint)
        return self.value_or_expression(node)

    # Expressions

    def expression(self, node: Any) -> Any:
        if type(node) not in _EXPRESSIONS:
            self.fault("this is a condition, where a value is needed", node.place, "test it after SI or IF")
        return node

    def chain(self, left: Any, sign: int, right: Any) -> tuple[list[Any], list[str]]:
        return self.longer_chain(([self.expression(left)], []), sign, right)

    def longer_chain(
        self, chain: tuple[list[Any], list[str]], sign: int, right: Any
    ) -> tuple[list[Any], list[str]]:
        chain[0].append(self.expression(right))
        chain[1].append(_OPERATORS[self.texts[sign]])
        return chain

    def arithmetic(self, chain: tuple[list[Any], list[str]]) -> ast.Arithmetic:
        return ast.Arithmetic(tuple(chain[0]), tuple(chain[1]), place=self.since_node(chain[0][0]))

    def power(self, base: Any, _: int, exponent: Any) -> ast.Arithmetic:
        self.nesting += 1
        operands = self.expression(base), self.expression(exponent)
        return ast.Arithmetic(operands, ("^",), place=self.since_node(base))

    def negate(self, minus: int, operand: Any) -> ast.Number | ast.Negate:
        if type(operand) is ast.Number and self.ahead == minus + 2:
            return ast.Number(0.0 - operand.value, place=self.since(minus))
        self.nesting += 1
        return ast.Negate(self.expression(operand), place=self.since(minus))

    def call(self, name: int, _open: int, arguments: list[Any], _close: int) -> ast.Call:
        self.nesting += 1
        function = ast.Function(_FUNCTIONS[fold(self.texts[name])])
        return ast.Call(function, tuple(map(self.expression, arguments)), place=self.since(name))

    def group(self, opening: int, node: T, _: int) -> T:
        self.nesting += 1
        if type(node) is not ast.Attribute:
            object.__setattr__(node, "place", self.since(opening))
        return node

    # Conditions

    def condition(self, node: Any) -> Any:
        if type(node) not in _CONDITIONS:
            self.fault(
                "this is a value, where a condition is needed",
                node.place,
                "compare it with something; each side of AND and OR is a whole test, as in a = 1 OR a = 2",
            )
        return node

    def subject(self, node: Any, test: int) -> Any:
        if type(node) is not ast.Attribute:
            self.fault(f"only an attribute can be tested with {self.texts[test]}", node.place)
        return node

    def any_of(self, operands: list[Any]) -> ast.Or:
        return ast.Or(tuple(map(self.condition, operands)), place=self.since_node(operands[0]))

    def all_of(self, operands: list[Any]) -> ast.And:
        return ast.And(tuple(map(self.condition, operands)), place=self.since_node(operands[0]))

    def negation(self, no: int, operand: Any) -> ast.Not:
        self.nesting += 1
        return ast.Not(self.condition(operand), place=self.since(no))

    def order(self, left: Any, sign: int, right: Any) -> ast.Compare:
        operator = _ORDERINGS[self.texts[sign]]
        return ast.Compare(
            self.expression(left), operator, self.expression(right), place=self.since_node(left)
        )

    def equals(self, _: int) -> str:
        return "="

    def differs(self, _: int) -> str:
        return "!="

    def is_(self, _: int) -> str:
        return "is"

    def is_not(self, *_: int) -> str:
        return "is not"

    def equal(self, left: Any, operator: ast.Comparator, right: Any) -> ast.Compare:
        right = self.after_is(right) if operator[0] == "i" else self.value_or_expression(right)
        return ast.Compare(self.expression(left), operator, right, place=self.since_node(left))

    def unknown(self, left: Any, operator: str, word: int) -> ast.Unknown:
        negated = operator in ("!=", "is not")
        return ast.Unknown(self.subject(left, word), negated, place=self.since_node(left))

    def between(self, subject: Any, _between: int, low: Any, _and: int, high: Any) -> ast.Between:
        return ast.Between(*map(self.expression, (subject, low, high)), place=self.since_node(subject))

    def not_between(self, subject: Any, _: int, *rest: Any) -> ast.Not:
        return ast.Not(self.between(subject, *rest), place=self.since_node(subject))

    def one_of(self, subject: Any, _in: int, _open: int, values: list[ast.Value], _close: int) -> ast.OneOf:
        return ast.OneOf(self.expression(subject), tuple(values), place=self.since_node(subject))

    def none_of(self, subject: Any, *rest: Any) -> ast.OneOf:
        return ast.OneOf(self.expression(subject), tuple(rest[-2]), True, place=self.since_node(subject))

    def contains(self, subject: Any, word: int, text: int) -> ast.Contains:
        return ast.Contains(self.subject(subject, word), self.name(text), place=self.since_node(subject))

    def not_contains(self, subject: Any, _: int, word: int, text: int) -> ast.Not:
        return ast.Not(self.contains(subject, word, text), place=self.since_node(subject))
