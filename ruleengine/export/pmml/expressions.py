"""Formulas as PMML expressions."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ruleengine.export.formulas.syntax import Syntax
from ruleengine.export.letters import OUTER_SPACES, replacements
from ruleengine.export.markup import escaped
from ruleengine.language.values import Kind, from_days, plain_number
from ruleengine.plan.model import Scalar

TYPES = {
    Kind.NUMBER: "double",
    Kind.TEXT: "string",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.INTEGER: "integer",
}
OPERATORS = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "=": "equal",
    "!=": "notEqual",
    "^": "pow",
}


def typed(kind: Kind) -> str:
    optype = "categorical" if kind in (Kind.TEXT, Kind.BOOLEAN) else "continuous"
    return f'optype="{optype}" dataType="{TYPES[kind]}"'


def spelled(value: Scalar, kind: Kind) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value
    return from_days(value).isoformat() if kind is Kind.DATE else repr(plain_number(value))


class Expressions(Syntax):
    target = "PMML"
    true = '<Constant dataType="boolean">true</Constant>'
    false = '<Constant dataType="boolean">false</Constant>'

    def is_short(self, formula: str) -> bool:
        return not formula.startswith("<Apply")

    def field(self, name: str) -> str:
        return f'<FieldRef field="{escaped(name)}"/>'

    def constant(self, value: Scalar, kind: Kind) -> str:
        text = escaped(value) if isinstance(value, str) else spelled(value, kind)
        return f'<Constant dataType="{TYPES[kind]}">{text}</Constant>'

    def call(self, name: str, arguments: Sequence[str]) -> str:
        return f'<Apply function="{name}">{"".join(arguments)}</Apply>'

    def join(self, word: str, parts: Sequence[str]) -> str:
        return self.call(word, parts)

    def branch(self, condition: str, chosen: str | None, otherwise: str | None) -> str:
        if chosen is None:
            condition, chosen, otherwise = self.negation(condition), otherwise, None
        return f'<Apply function="if">{condition}{chosen}{otherwise or ""}</Apply>'

    def missing(self, formula: str) -> str:
        return self.call("isMissing", [formula])

    def infix(self, left: str, sign: str, right: str) -> str:
        return f'<Apply function="{OPERATORS.get(sign, sign)}">{left}{right}</Apply>'

    def builtin(self, name: str, *arguments: str) -> str:
        if name == "days":
            return self.call("dateDaysSinceYear", [*arguments, self.constant(1970.0, Kind.INTEGER)])
        if name == "date":
            self.functions["_whole"] = ["_x1"], self.field("_x1"), Kind.INTEGER
            parts = zip(arguments, ("%04d", "-%02d", "-%02d"), strict=True)
            return self.call(
                "concat",
                [
                    self.call("formatNumber", [self.call("_whole", [part]), self._text(form)])
                    for part, form in parts
                ],
            )
        return self.call(name, arguments)

    def _text(self, text: str) -> str:
        return self.constant(text, Kind.TEXT)

    def among(self, formula: str, constants: Sequence[str]) -> str:
        return self.call("isIn" if len(constants) > 1 else "equal", [formula, *constants])

    def _replaced(self, text: str, pattern: str, replacement: str) -> str:
        return self.call("replace", [text, self._text(pattern), self._text(replacement)])

    def trimmed(self, text: str) -> str:
        trimmed = self._replaced(text, OUTER_SPACES, "")
        return self.branch(
            self.missing(text), None, self.branch(self.infix(trimmed, "!=", self._text("")), trimmed, None)
        )

    def folded(self, text: str, words: str, any_word: bool) -> str:
        text = self.call("lowercase", [text])
        for pattern, replacement in replacements(words, any_word):
            text = self._replaced(text, pattern, replacement)
        return text

    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str:
        rows = "".join(
            f"<row><key>{escaped(key)}</key><word>{escaped(word)}</word></row>" for key, word in words.items()
        )
        pair = key.replace("<FieldRef", '<FieldColumnPair column="key"')
        table = f'<MapValues outputColumn="word" dataType="string">{pair}<InlineTable>{rows}</InlineTable></MapValues>'
        name = self.fresh("_word")
        self.definitions[name] = table, Kind.TEXT
        return self.branch(self.missing(self.field(name)), otherwise, self.field(name))

    def contains(self, formula: str, text: str) -> str:
        pattern = re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)
        return self.call("matches", [formula, self._text(f"({pattern})")])

    def collect(self, items: Sequence[tuple[str, Scalar]], kind: Kind) -> str:
        """PMML has no lists, so this is text such as `a; b`."""
        parts = [
            self.choose(holds, self._text(f"; {spelled(value, kind)}"), self._text(""))
            for holds, value in items
        ]
        return self.call(
            "replace", [self.call("concat", [self._text(""), *parts]), self._text("^; "), self._text("")]
        )
