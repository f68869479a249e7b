"""Makes the nodes of conditions as the grammar recognises them. A token arrives as its position."""

from __future__ import annotations

from typing import Any

from ruleengine.language import ast, literals
from ruleengine.language.call_builder import CallBuilder
from ruleengine.language.diagnostics import Place
from ruleengine.language.messages import msg

_SIGNS: dict[str, ast.Comparator] = {
    "<": "<", "<=": "<=", "≤": "<=", ">": ">", ">=": ">=", "≥": ">=",
    "=": "=", "==": "=", "!=": "!=", "<>": "!=", "≠": "!=",
}  # fmt: skip
_WORDED: dict[str, ast.Comparator] = {
    "less": "<",
    "at_most": "<=",
    "greater": ">",
    "at_least": ">=",
    "equal": "=",
    "unequal": "!=",
}


class ConditionBuilder(CallBuilder):
    def any_of(self, operands: list[Any]) -> ast.Or:
        return ast.Or(tuple(map(self.condition, operands)), place=self.since_node(operands[0]))

    def all_of(self, operands: list[Any]) -> ast.And:
        return ast.And(tuple(map(self.condition, operands)), place=self.since_node(operands[0]))

    def negation(self, no: int, operand: Any) -> ast.Not:
        self.nesting += 1
        return ast.Not(self.condition(operand), place=self.since(no))

    def order(self, left: Any, sign: int, right: Any) -> ast.Compare:
        operator = _SIGNS[self.texts[sign]]
        return ast.Compare(
            self.expression(left), operator, self.expression(right), place=self.since_node(left)
        )

    def plain_test(self, name: int) -> ast.Compare:
        """What `order` or `equal` make of a word, a sign, and a number or another word."""
        source, starts, ends, last = self.source, self.starts, self.ends, name + 2
        operator = _SIGNS.get(self.texts[name + 1], "is")
        right: ast.Expression
        if self.kinds[last] == "NUMBER":
            right = self.number(last)
        else:
            right = self.attribute(last) if operator[0] in "<>" else self.plain_text(last)
        return ast.Compare(
            self.attribute(name), operator, right, place=Place(source, starts[name], ends[last])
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

    def affirmed(self, _: int) -> bool:
        return False

    def denied(self, *_: int) -> bool:
        return True

    def _denied_if(self, denied: bool | None, test: ast.Condition) -> ast.Condition:
        return ast.Not(test, place=test.place) if denied else test

    def _meaning(self, token: int) -> str:
        phrase = self.tokens.phrase_at(token)
        assert phrase
        return phrase.meaning

    def worded(self, left: Any, denied: bool | None, phrase: int, right: Any) -> ast.Condition:
        operator = _WORDED[self._meaning(phrase)]
        if operator in ("=", "!="):
            return self.equal(left, "=" if (operator == "=") != bool(denied) else "!=", right)
        test = ast.Compare(
            self.expression(left), operator, self.expression(right), place=self.since_node(left)
        )
        return self._denied_if(denied, test)

    def unknown(self, left: Any, operator: str, word: int) -> ast.Unknown:
        if type(left) not in (ast.Attribute, ast.Aggregate):
            self.fault(
                msg(
                    "only an attribute or an aggregate can be tested with {unknown}", unknown=self.texts[word]
                ),
                left.place,
            )
        return ast.Unknown(left, operator in ("!=", "is not"), place=self.since_node(left))

    def between(
        self, subject: Any, denied: bool | None, _: int, low: Any, _and: int, high: Any
    ) -> ast.Condition:
        test = ast.Between(*map(self.expression, (subject, low, high)), place=self.since_node(subject))
        return self._denied_if(denied, test)

    def one_of(
        self, subject: Any, denied: bool | None, _in: int, _open: int, values: list[ast.Value], _close: int
    ) -> ast.OneOf:
        return ast.OneOf(
            self.expression(subject), tuple(values), bool(denied), place=self.since_node(subject)
        )

    def infix_test(self, subject: Any, phrase: int, argument: Any) -> ast.InfixTest:
        """A lone word or literal after the test is the text that it spells."""
        if isinstance(argument, ast.Value) or self.is_lone_name(argument):
            text = (
                argument.name
                if type(argument) is ast.Attribute
                else literals.read_name(self.written(argument))
            )
            argument = ast.Text(text, quoted=True, place=argument.place)
        elif type(argument) is ast.Arithmetic:
            written = self.written(argument)
            self.fault(
                msg("{written} is arithmetic, where text is needed", written=written),
                argument.place,
                msg("write {written}", written=literals.quote(written)),
            )
        operands = self.expression(subject), self.expression(argument)
        return ast.InfixTest(self._meaning(phrase), *operands, place=self.since_node(subject))

    def denied_infix_test(self, subject: Any, _: int, phrase: int, argument: Any) -> ast.Condition:
        return self._denied_if(True, self.infix_test(subject, phrase, argument))
