"""Formulas and table cells in FEEL, and in the Python that SpiffWorkflow reads in its place."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from decimal import Decimal

from ruleengine.export.formulas.syntax import Syntax
from ruleengine.export.letters import OUTER_SPACES, replacements
from ruleengine.language.values import Kind, from_days, plain_number
from ruleengine.plan.model import Scalar

_STRING_OR_HELPER = re.compile(r'"(?:[^"\\]++|\\.)*+"|(?<!\w)(_\w+)')
_STRING_OR_NAME = re.compile(r'"(?:[^"\\]++|\\.)*+"|([^\W\d]\w*)')
_FEEL_WORDS = """and or not if then else true false null in for some every satisfies return function external
instance of between item date time duration number string list context contains min max sum abs sqrt decimal
floor modulo concatenate replace index lower case days"""
_RESERVED = {*_FEEL_WORDS.split(), *keyword.kwlist, *dir(builtins)}


def names_in(formula: str) -> set[str]:
    return set(_STRING_OR_NAME.findall(formula))


def identifier(name: str) -> str:
    """A name that both dialects take, and that never starts as a helper's does."""
    letters = unicodedata.normalize("NFKC", name).replace("dmninputexpr", "input")
    word = "".join(each if each.isalnum() and f"x{each}".isidentifier() else "_" for each in letters).strip(
        "_"
    )
    word = word if word[:1].isalpha() else f"x_{word}"
    return f"{word}_" if word in _RESERVED else word


class Dialect(Syntax):
    target = "DMN"
    null: str
    language: str
    # It has all the hit policies, and several decisions in a file.
    standard: bool

    def is_short(self, formula: str) -> bool:
        return formula.isidentifier()

    def field(self, name: str) -> str:
        return name

    def join(self, word: str, parts: Sequence[str]) -> str:
        return f"({f' {word} '.join(parts)})"

    def call(self, name: str, arguments: Sequence[str]) -> str:
        return f"{name}({', '.join(arguments)})"

    def fresh(self, name: str) -> str:
        return super().fresh(f"{name}_" if name.startswith("_") else name)

    def whole(self, formula: str) -> str:
        """The formula with the definitions that it reads, so that it can stand in a cell."""
        if "_" not in formula:
            return formula
        found: dict[str, str] = {}
        self._gather(formula, found)
        return self.let(found, formula) if found else formula

    def _gather(self, formula: str, found: dict[str, str]) -> None:
        for name in dict.fromkeys(_STRING_OR_HELPER.findall(formula)):
            meaning = None if name in found else self.meaning(name)
            if meaning is not None:
                self._gather(meaning, found)
                found[name] = meaning

    def meaning(self, name: str) -> str | None:
        return self.definitions[name][0] if name in self.definitions else None

    @abstractmethod
    def let(self, definitions: dict[str, str], formula: str) -> str: ...

    @abstractmethod
    def listed(self, values: str, constant: str) -> str:
        """Whether a list, which may be null, holds the value."""

    @abstractmethod
    def bounds_cell(self, bounds: Sequence[tuple[str, str]]) -> str:
        """A test of a column by one relation, or by a lower and an upper one."""

    @abstractmethod
    def values_cell(self, constants: Sequence[str], negated: bool) -> str: ...

    @abstractmethod
    def known_cell(self, negated: bool) -> str: ...


class Feel(Dialect):
    true, false, null = "true", "false", "null"
    language = "https://www.omg.org/spec/DMN/20191111/FEEL/"
    standard = True

    def constant(self, value: Scalar, kind: Kind) -> str:
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, str):
            return f'"{re.sub(_UNSAFE, _feel_escape, value)}"'
        if kind is Kind.DATE:
            return f'date("{from_days(value)}")'
        text = repr(plain_number(value))
        return format(Decimal(text), "f") if "e" in text else text

    def branch(self, condition: str, chosen: str | None, otherwise: str | None) -> str:
        return f"(if {condition} then {chosen or self.null} else {otherwise or self.null})"

    def missing(self, formula: str) -> str:
        return f"({formula} = null)"

    def infix(self, left: str, sign: str, right: str) -> str:
        return f"({left} {'**' if sign == '^' else sign} {right})"

    def builtin(self, name: str, *arguments: str) -> str:
        if name == "days":
            return f'(({arguments[0]} - date("1970-01-01")) / duration("P1D"))'
        if name in ("min", "max", "sum"):
            return f"{name}([{', '.join(arguments)}])"
        return self.call("decimal", [*arguments, "0"]) if name == "rint" else self.call(name, arguments)

    def among(self, formula: str, constants: Sequence[str]) -> str:
        if len(constants) == 1:
            return self.infix(formula, "=", constants[0])
        return f"list contains([{', '.join(constants)}], {formula})"

    def _replaced(self, text: str, pattern: str, replacement: str) -> str:
        return self.call(
            "replace", [text, *(self.constant(each, Kind.TEXT) for each in (pattern, replacement))]
        )

    def trimmed(self, text: str) -> str:
        trimmed = self.branch(self.missing(text), '""', self._replaced(text, OUTER_SPACES, ""))
        return self.let({"_t": trimmed}, 'if _t = "" then null else _t')

    def folded(self, text: str, words: str, any_word: bool) -> str:
        steps = {"_t0": f"lower case({text})"}
        for at, replacement in enumerate(replacements(words, any_word)):
            steps[f"_t{at + 1}"] = self._replaced(f"_t{at}", *replacement)
        return self.let(steps, f"_t{len(steps) - 1}")

    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str:
        keys, values = (
            ", ".join(self.constant(each, Kind.TEXT) for each in side) for side in (words, words.values())
        )
        return self.let(
            {"_at": f"index of([{keys}], {key})"}, f"if _at = [] then {otherwise} else [{values}][_at[1]]"
        )

    def contains(self, formula: str, text: str) -> str:
        return self.call("contains", [formula, self.constant(text, Kind.TEXT)])

    def collect(self, items: Sequence[tuple[str, Scalar]], kind: Kind) -> str:
        parts = [self.choose(holds, f"[{self.constant(value, kind)}]", "[]") for holds, value in items]
        return self.call("concatenate", ["[]", *parts])

    def let(self, definitions: dict[str, str], formula: str) -> str:
        entries = "".join(f"{name}: {meaning}, " for name, meaning in definitions.items())
        return f"{{{entries}_: {formula}}}._"

    def listed(self, values: str, constant: str) -> str:
        return self.branch(self.missing(values), self.false, f"list contains({values}, {constant})")

    def bounds_cell(self, bounds: Sequence[tuple[str, str]]) -> str:
        if len(bounds) == 1:
            return " ".join(bounds[0])
        (above, low), (below, high) = bounds
        return f"{'[' if above == '>=' else '('}{low}..{high}{']' if below == '<=' else ')'}"

    def values_cell(self, constants: Sequence[str], negated: bool) -> str:
        return f"not({', '.join([*constants, self.null])})" if negated else ", ".join(constants)

    def known_cell(self, negated: bool) -> str:
        return self.null if negated else "not(null)"


_UNSAFE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]')


def _feel_escape(found: re.Match[str]) -> str:
    short = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return short.get(found[0]) or f"\\u{ord(found[0]):04x}"


_NORMALIZE = '__import__("unicodedata").normalize'


class Spiff(Dialect):
    """Dates are ISO text. In a cell, SpiffWorkflow puts the column's value in place of `?`."""

    true, false, null = "True", "False", "None"
    language = "https://www.python.org/"
    standard = False

    def constant(self, value: Scalar, kind: Kind) -> str:
        if isinstance(value, str):
            # SpiffWorkflow looks for these in a cell's text, without parsing it.
            escaped = re.sub(
                rf"{_UNSAFE.pattern}|['?]|d(?=mninputexpr)", lambda found: f"\\u{ord(found[0]):04x}", value
            )
            return f'"{escaped}"'
        if isinstance(value, bool):
            return repr(value)
        return f'"{from_days(value)}"' if kind is Kind.DATE else repr(plain_number(value))

    def branch(self, condition: str, chosen: str | None, otherwise: str | None) -> str:
        return f"({chosen} if {condition} else {otherwise})"

    def missing(self, formula: str) -> str:
        return f"({formula} is None)" if formula[0] not in '"-0123456789' else self.false

    def infix(self, left: str, sign: str, right: str) -> str:
        if sign == "^":
            return f"(float({left}) ** {right})"
        return f"({left} {'==' if sign == '=' else sign} {right})"

    def builtin(self, name: str, *arguments: str) -> str:
        if name in ("min", "max", "sum"):
            return f"{name}([{', '.join(arguments)}])"
        forms = {
            "not": "(not {})",
            "abs": "abs({})",
            "sqrt": "({} ** 0.5)",
            "rint": "round(float({}), 0)",
            "days": '(__import__("datetime").date.fromisoformat({}).toordinal() - 719163)',
            "date": '("%04d-%02d-%02d" % ({}, {}, {}))',
        }
        return forms[name].format(*arguments)

    def among(self, formula: str, constants: Sequence[str]) -> str:
        return f"({formula} in [{', '.join(constants)}])"

    def trimmed(self, text: str) -> str:
        return f'({_NORMALIZE}("NFC", ({text} or "").strip()) or None)'

    def folded(self, text: str, words: str, any_word: bool) -> str:
        decomposed = f'{_NORMALIZE}("NFKD", {_NORMALIZE}("NFKD", {text}).casefold()).replace("n\\u0303", "ñ")'
        return f'{_NORMALIZE}("NFC", {decomposed}.translate(dict.fromkeys(range(0x300, 0x370))).strip())'

    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str:
        pairs = (": ".join(self.constant(each, Kind.TEXT) for each in pair) for pair in words.items())
        return f"{{{', '.join(pairs)}}}.get({key}, {otherwise})"

    def contains(self, formula: str, text: str) -> str:
        return f"({self.constant(text, Kind.TEXT)} in {formula})"

    def collect(self, items: Sequence[tuple[str, Scalar]], kind: Kind) -> str:
        parts = (f"*{self.choose(holds, f'[{self.constant(value, kind)}]', '[]')}" for holds, value in items)
        return f"[{', '.join(parts)}]"

    def meaning(self, name: str) -> str | None:
        if name in self.functions:
            return f"lambda {', '.join(self.functions[name][0])}: {self.functions[name][1]}"
        return super().meaning(name)

    def let(self, definitions: dict[str, str], formula: str) -> str:
        return f"[{''.join(f'{name} := {meaning}, ' for name, meaning in definitions.items())}{formula}][-1]"

    def listed(self, values: str, constant: str) -> str:
        return f"({constant} in ({values} or []))"

    def bounds_cell(self, bounds: Sequence[tuple[str, str]]) -> str:
        return " and ".join(["? is not None", *(f"? {relation} {bound}" for relation, bound in bounds)])

    def values_cell(self, constants: Sequence[str], negated: bool) -> str:
        if negated:
            return f"? not in [{', '.join(constants)}, None]"
        return constants[0] if len(constants) == 1 else f"? in [{', '.join(constants)}]"

    def known_cell(self, negated: bool) -> str:
        return "? is None" if negated else "? is not None"


DIALECTS: dict[str, type[Dialect]] = {"feel": Feel, "spiff": Spiff}
