"""Makes the nodes of expressions as the grammar recognises them. A token arrives as its position."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ruleengine.language import ast, literals
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError
from ruleengine.language.lexer import QUOTES, Tokens
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

T = TypeVar("T")

_OPERATORS = {"+": "+", "*": "*", "×": "*", "/": "/", "÷": "/"} | dict.fromkeys("-‐‑–—−", "-")
_COMPOUND_WORD = r"\w+(?:[-‐‑–/]\w+)+"
_CONDITIONS = frozenset(ast.Condition.__args__)
_EXPRESSIONS = frozenset(ast.Expression.__args__)


class ExpressionBuilder:
    """Values and expressions. A fault is noted and a stand-in made, so that parsing goes on."""

    def __init__(self, tokens: Tokens) -> None:
        self.ahead = 0
        self.faults: list[Diagnostic] = []
        # Numbers that are faults if the file turns out to be Spanish.
        self.like_thousands: list[Place] = []
        # The parentheses, calls, negations and powers in this statement. With few, it cannot be too deep.
        self.nesting = 0
        self.tokens = tokens
        self.source, self.texts, self.kinds = tokens.source, tokens.texts, tokens.kinds
        self.starts, self.ends = tokens.starts, tokens.ends
        self._names: dict[str, str] = {}
        self._numbers: dict[str, float] = {}
        # Where each path starts.
        self._paths: set[int] = set()
        self._has_percentages = False

    def fault(self, message: str, place: Place | None, hint: str | None = None) -> None:
        self.faults.append(Diagnostic(message, place, hint))

    def refuse_repeated(self, names: Sequence[tuple[str, Place | None]], what: str) -> None:
        seen = set()
        for name, place in names:
            if fold(name) in seen:
                self.fault(
                    msg("{what} {name} is given twice", what=what, name=name),
                    place,
                    msg("keep one, or rename it"),
                )
            seen.add(fold(name))

    def since(self, token: int) -> Place:
        """From a token to the last that was read."""
        return Place(self.source, self.starts[token], self.ends[self.ahead - 1])

    def since_node(self, node: Any) -> Place:
        return Place(self.source, node.place.start, self.ends[self.ahead - 1])

    def written(self, node: Any) -> str:
        return self.source.text[node.place.start : node.place.end]

    def read(self, reader: Callable[[str], T], token: int) -> T | None:
        try:
            return reader(self.texts[token])
        except RuleError as error:
            self.fault(error.diagnostics[0].message, self.tokens.place(token), error.diagnostics[0].hint)
            return None

    def name(self, token: int) -> str:
        text = self.texts[token]
        if text.isascii() and text[0].isalpha():
            return self._names.setdefault(text, text)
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

    def appended(self, items: list[T], item: T) -> list[T]:
        return self.more(items, 0, item)

    def leading(self, first: T, _: int) -> T:
        return first

    # Values

    def attribute(self, token: int) -> ast.Attribute:
        name = self._names.get(self.texts[token]) or self.name(token)
        return ast.Attribute(name, place=Place(self.source, self.starts[token], self.ends[token]))

    def path(self, token: int) -> ast.Attribute:
        self._paths.add(self.starts[token])
        return ast.Attribute(self.read(literals.read_path, token) or "", place=self.tokens.place(token))

    def number(self, token: int) -> ast.Number:
        text = self.texts[token]
        value = self._numbers.get(text)
        if value is None:
            value = self.read(literals.read_number, token)
            self._has_percentages |= text[-1] == "%"
            if literals.looks_like_thousands(text):
                self.like_thousands.append(self.tokens.place(token))
            elif value is not None:
                self._numbers[text] = value
        return ast.Number(value or 0.0, place=Place(self.source, self.starts[token], self.ends[token]))

    def negative(self, minus: int, token: int) -> ast.Number:
        return ast.Number(0.0 - self.number(token).value, place=self.since(minus))

    def date(self, token: int) -> ast.Date:
        return ast.Date(self.read(literals.read_date, token) or datetime.date.min, place=self.since(token))

    def time(self, token: int) -> ast.Time:
        return ast.Time(self.read(literals.read_time, token) or datetime.time.min, place=self.since(token))

    def instant(self, token: int) -> ast.Instant:
        value = self.read(literals.read_instant, token) or datetime.datetime.min
        return ast.Instant(value, place=self.since(token))

    def true(self, token: int) -> ast.Boolean:
        return ast.Boolean(True, place=self.since(token))

    def false(self, token: int) -> ast.Boolean:
        return ast.Boolean(False, place=self.since(token))

    def text(self, token: int) -> ast.Text:
        return self._text(self.name(token), self.tokens.place(token))

    def plain_text(self, token: int) -> ast.Text:
        """For a word that is no keyword."""
        value = self._names.get(self.texts[token]) or self.name(token)
        return ast.Text(value, place=Place(self.source, self.starts[token], self.ends[token]))

    def _text(self, value: str, place: Place) -> ast.Text:
        quoted = self.source.text[place.start] in QUOTES
        text = ast.Text(value, quoted, place=place)
        if text.quoted and not quoted and fold(value) in ("desconocido", "unknown", "not"):
            self.fault(
                msg("{value} cannot be a value here", value=value),
                place,
                msg('if you mean the text, write "{value}"', value=value),
            )
        return text

    def is_lone_name(self, node: Any) -> bool:
        """Whether it is a word or quoted text, and neither a path nor in brackets."""
        if type(node) is not ast.Attribute:
            return False
        place: Any = node.place
        return self.source.text[place.start] != "[" and place.start not in self._paths

    def value_or_expression(self, node: Any) -> Any:
        """Alone after `es`, `=` or `!=`, a name is a value."""
        return self._text(node.name, node.place) if self.is_lone_name(node) else self.expression(node)

    def after_is(self, node: Any) -> Any:
        """`a es coche-cama` is surely meant as text, and would run as a subtraction."""
        if type(node) is ast.Arithmetic:
            written = self.written(node)
            if re.fullmatch(_COMPOUND_WORD, written):
                hint = msg('write "{written}" for the text, or put spaces around the sign', written=written)
                self.fault(
                    msg("{written} can be read as text or as arithmetic", written=written), node.place, hint
                )
        return self.value_or_expression(node)

    # Expressions

    def expression(self, node: Any) -> Any:
        if type(node) not in _EXPRESSIONS:
            self.fault(
                msg("this is a condition, where a value is needed"), node.place, msg("test it after SI or IF")
            )
        return node

    def condition(self, node: Any) -> Any:
        if type(node) not in _CONDITIONS or (
            type(node) is ast.Aggregate and node.reduction not in ast.QUANTIFIERS
        ):
            self.fault(
                msg("this is a value, where a condition is needed"),
                node.place,
                msg(
                    "compare it with something; each side of AND and OR is a whole test, as in a = 1 OR a = 2"
                ),
            )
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
        node = ast.Arithmetic(tuple(chain[0]), tuple(chain[1]), place=self.since_node(chain[0][0]))
        if self._has_percentages and node.operators[0] in "+-":
            self._refuse_added_percentage(node)
        return node

    def _refuse_added_percentage(self, total: ast.Arithmetic) -> None:
        """`base + 21%` would add 0.21. Beside a 1, or among percentages, that is what is meant."""
        shares = [type(each) is ast.Number and "%" in self.written(each) for each in total.operands]
        if all(shares) or not any(shares) or ast.Number(1.0) in total.operands:
            return
        at = shares.index(True)
        share: Any = total.operands[at]
        base, sign = self.written(total.operands[shares.index(False)]), total.operators[at - 1] if at else "+"
        plain = literals.spell_number(share.value, "es")
        self.fault(
            msg(
                "{share} is the number {plain} here, and no share of {base}",
                share=self.written(share),
                plain=plain,
                base=base,
            ),
            share.place,
            msg(
                "write {base} * (1 {sign} {share}) for a share of it, or {base} {sign} {plain}",
                base=base,
                sign=sign,
                share=self.written(share),
                plain=plain,
            ),
        )

    def power(self, base: Any, _: int, exponent: Any) -> ast.Arithmetic:
        self.nesting += 1
        operands = self.expression(base), self.expression(exponent)
        return ast.Arithmetic(operands, ("^",), place=self.since_node(base))

    def negate(self, minus: int, operand: Any) -> ast.Number | ast.Negate:
        if type(operand) is ast.Number and self.ahead == minus + 2:
            return ast.Number(0.0 - operand.value, place=self.since(minus))
        self.nesting += 1
        return ast.Negate(self.expression(operand), place=self.since(minus))

    def group(self, opening: int, node: T, _: int) -> T:
        self.nesting += 1
        if type(node) is not ast.Attribute:
            object.__setattr__(node, "place", self.since(opening))
        return node
