"""What one cell of a decision table tests or concludes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ruleengine.importers.literals import QUOTED, Literals, unquoted
from ruleengine.language import ast, table_words
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.values import Language, fold

_ACCENTED = str.maketrans({"a": "[aá]", "e": "[eé]"})


def _words(words: Iterable[str]) -> str:
    ordered = sorted(words, key=len, reverse=True)
    return "|".join(re.escape(word).translate(_ACCENTED) + r"(?!\w)" * word[-1].isalpha() for word in ordered)


_BEFORE = re.compile(rf"(?is)({_words(table_words.BEFORE_A_VALUE)}) ?(.*)")
_AFTER = re.compile(rf"(?is)(.+?) ?({_words(table_words.AFTER_A_VALUE)})")
_CONTAINS = re.compile(rf"(?is)(?:{_words(table_words.CONTAINS)}) (.+)")
_NEGATED = re.compile(r"(?is)(?:not|no|no en|not in) ?\((.+)\)")
_LISTED = re.compile(r"(?is)(?:en |in )?\((.+)\)")
_INTERVAL = re.compile(r"([\[(\]]) ?(.+?) ?(?:\.\.|; ?|, ) ?(.+?) ?([\])\[])")
_RANGE_OPENING = re.compile(r"(?i)(?:entre|between|desde|del|de|from) ")
_RANGE_JOINT = re.compile(r"(?i)\.{2,3}|…|[-–—]| (?:a|al|to|y|and|hasta) ")
_AND = re.compile(rf"(?i){QUOTED}|( (?:y|and|&|&&) )")
_OR = re.compile(
    rf"(?i){QUOTED}|([;|\n]|, | (?:o|u|or) (?!m[aá]s$|menos$|more$|less$|fewer$|over$|under$)|(?<![0-9]),|,(?![0-9]))"
)
_LONGEST_RANGE = 100


def parse_fragment(before: str, text: str, after: str, language: Language) -> ast.Rule:
    """Text in the rule language, read as part of one rule."""
    opening = f"{'IF x THEN' if language == 'en' else 'SI x ENTONCES'} x\n"
    try:
        rules = parse_ruleset(f"{opening}{before} {text}\n{after}")
    except RuleError as error:
        raise RuleError(error.diagnostics[0].message, hint=error.diagnostics[0].hint) from None
    if len(rules) != 2 or rules.declarations:
        raise RuleError("this cell holds more than its part of a rule", hint="give each rule a row")
    return rules.rules[1]


def _split(text: str, joints: re.Pattern[str]) -> list[str]:
    """The parts between the joints that stand outside quotes."""
    parts, start = [], 0
    for joint in joints.finditer(text):
        if joint[1]:
            parts.append(text[start : joint.start()].strip())
            start = joint.end()
    return [part for part in (*parts, text[start:].strip()) if part]


class Cells:
    def __init__(self, literals: Literals, attributes: Iterable[str], language: Language) -> None:
        self._literals = literals
        self._attributes = set(map(fold, attributes))
        self._language = language

    def tests(self, subject: ast.Attribute, cell: str) -> list[ast.Condition]:
        """The tests that must all hold."""
        if number := self._literals.stored_number(cell):
            return [self._equality(subject, number)]
        if ranged := self._range(subject, cell):
            return ranged
        if negated := _NEGATED.fullmatch(cell):
            return [_negation(self._alternatives(subject, negated[1].strip()))]
        before = _BEFORE.fullmatch(cell)
        if before and table_words.BEFORE_A_VALUE.get(fold(before[1])) in ("!=", "is not") and before[2]:
            return [_negation(self._alternatives(subject, before[2]))]
        listed = _LISTED.fullmatch(cell)
        found = self._alternatives(subject, listed[1].strip() if listed else cell)
        return list(found.operands) if isinstance(found, ast.And) else [found]

    def _alternatives(self, subject: ast.Attribute, text: str) -> ast.Condition:
        if "\n" not in text and self._literals.is_one_value(text):
            parts = [text]
        else:
            parts = text.split(",") if re.fullmatch("[0-9]+(?:,[0-9]+)+", text) else _split(text, _OR)
        if not parts:
            raise RuleError(f"{text} tests nothing", hint="write - for any value, or put text in quotes")
        tests = [self._alternative(subject, part) for part in parts]
        if len(tests) > 1 and all(map(_equalled, tests)):
            return ast.OneOf(subject, tuple(filter(None, map(_equalled, tests))))
        return ast.any_of(*tests)

    def _alternative(self, subject: ast.Attribute, text: str) -> ast.Condition:
        if ranged := self._range(subject, text):
            return ast.all_of(*ranged)
        parts = _split(text, _AND)
        if len(parts) > 1:
            bounds = [self._comparison(subject, part) for part in parts]
            if all(bounds):
                return ast.And(tuple(filter(None, bounds)))
        if fold(text) in table_words.UNKNOWN:
            return ast.Unknown(subject)
        if contained := _CONTAINS.fullmatch(text):
            return ast.Contains(subject, unquoted(contained[1]))
        return self._comparison(subject, text) or self._equality(subject, self._value(text))

    def _equality(self, subject: ast.Attribute, value: ast.Value) -> ast.Condition:
        value = self._literals.as_code(subject.name, value)
        return ast.Compare(subject, "is" if isinstance(value, ast.Text | ast.Boolean) else "=", value)

    def _value(self, text: str) -> ast.Value:
        value = self._literals.value(text)
        if isinstance(value, ast.Text) and not value.quoted and fold(value.value) in self._attributes:
            return ast.Text(value.value, quoted=True)
        return value

    def _comparison(self, subject: ast.Attribute, text: str) -> ast.Condition | None:
        after = _AFTER.fullmatch(text) if len(text) <= _LONGEST_RANGE else None
        if after and (bound := self._literals.ordered(after[1])):
            return ast.Compare(subject, table_words.AFTER_A_VALUE[fold(after[2])], bound)
        before = _BEFORE.fullmatch(text)
        operator = table_words.BEFORE_A_VALUE.get(fold(before[1])) if before else None
        if before is None or operator is None:
            return None
        in_words, rest = before[1][0].isalpha(), before[2]
        if not rest:
            if in_words:
                return None
            raise RuleError(f"{text} has nothing to compare with", hint=f"add a value, as in {text} 25")
        if operator[0] in "<>":
            if bound := self._literals.ordered(rest):
                return ast.Compare(subject, operator, bound)
            return None if in_words else ast.Compare(subject, operator, self._expression(f"({rest})"))
        test: ast.Condition
        if fold(rest) in table_words.UNKNOWN:
            test = ast.Unknown(subject)
        elif formula := self._formula(rest):
            test = ast.Compare(subject, "=", formula)
        else:
            test = self._equality(subject, self._value(rest))
        return test if operator in ("=", "is") else _negation(test)

    def _range(self, subject: ast.Attribute, text: str) -> list[ast.Condition] | None:
        if len(text) > _LONGEST_RANGE or not re.search("[0-9]", text):
            return None
        if interval := _INTERVAL.fullmatch(text):
            opening, closing = interval[1], interval[4]
            # `(1, 5)` is a list, as in the rule language.
            if opening + closing == "()" and ".." not in text:
                return None
            ends = [(interval[2], interval[3])]
        elif "," not in text and self._literals.ordered(text):
            return None
        else:
            opening, closing = "[]"
            worded = _RANGE_OPENING.match(text)
            text = text[worded.end() :] if worded else text
            ends = [
                (text[: joint.start()].strip(), text[joint.end() :].strip())
                for joint in _RANGE_JOINT.finditer(text)
                if worded or joint[0].strip().lower() not in ("y", "and")
            ]
        for first, last in ends:
            low = self._literals.ordered(first + "%" * (last.endswith("%") and not first.endswith("%")))
            high = self._literals.ordered(last) if low else None
            if low and high and type(low) is type(high):
                if high.value < low.value and not self._literals.may_change:  # type: ignore[operator]
                    hint = "put the lower end first; if it is a code, put it in quotes"
                    raise RuleError(f"the range from {first} to {last} is empty", hint=hint)
                if opening + closing == "[]":
                    return [ast.Between(subject, low, high)]
                return [
                    ast.Compare(subject, ">=" if opening == "[" else ">", low),
                    ast.Compare(subject, "<=" if closing == "]" else "<", high),
                ]
        return None

    def conclusion(self, subject: ast.Attribute, cell: str) -> ast.Conclusion:
        value: ast.Expression | None = self._literals.stored_number(cell)
        if value is None and cell.startswith(("=", "'=")):
            text = cell.partition("=")[2].strip()
            named = fold(text) in self._attributes
            value = ast.Attribute(text) if named else self._literals.ordered(text) or self._expression(text)
        elif value is None:
            value = self._value(" ".join(cell.split("\n")))
            if isinstance(value, ast.Text) and value.value == cell:
                value = self._formula(cell) or value
        if isinstance(value, ast.Boolean):
            return ast.Conclusion(subject, value, "bare")
        return ast.Conclusion(subject, value, "is" if isinstance(value, ast.Text) else "=")

    def _expression(self, text: str) -> ast.Expression:
        rule = parse_fragment(
            "ALWAYS x =" if self._language == "en" else "SIEMPRE x =", text, "", self._language
        )
        if replace(rule, conclusions=()) != ast.Rule(None, ()) or len(rule.conclusions) > 1:
            raise RuleError(f"{text} is more than one formula")
        return rule.conclusions[0].value

    def _formula(self, text: str) -> ast.Expression | None:
        """Text is arithmetic if it multiplies, brackets a name, or names only the table's own columns."""
        if not re.search(r"[-+*/^(\[]", text) or unquoted(text) != text:
            return None
        if re.search(r"[\w)\]] ?\* ?[\w(\[]", text):
            return self._expression(text)
        with suppress(RuleError):
            formula = self._expression(text)
            names = {fold(node.name) for node in ast.walk(formula) if isinstance(node, ast.Attribute)}
            if names and (names <= self._attributes or "[" in text):
                return formula
        return None


def _equalled(test: ast.Condition) -> ast.Value | None:
    if isinstance(test, ast.Compare) and test.operator in ("is", "=") and isinstance(test.right, ast.Value):
        return test.right
    return None


def _negation(test: ast.Condition) -> ast.Condition:
    if isinstance(test, ast.OneOf | ast.Unknown):
        return replace(test, negated=not test.negated)
    if isinstance(test, ast.Compare) and test.operator in ("is", "="):
        return replace(test, operator="is not" if test.operator == "is" else "!=")
    return ast.Not(test)
