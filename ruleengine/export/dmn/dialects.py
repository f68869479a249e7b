"""Formulas and table cells in FEEL, and in the Python that SpiffWorkflow reads in its place."""

from __future__ import annotations

import builtins
import keyword
import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import ClassVar

from ruleengine.export.folding import NUMBER_IN_SPACES, OUTER_SPACES, replacements
from ruleengine.export.formulas.syntax import Syntax
from ruleengine.language.values import Kind, from_days, plain_number

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SIGNS = string.punctuation.replace("_", "").replace(".", "").encode()
_SIGNS_AS_SPACES = bytes.maketrans(_SIGNS, b" " * len(_SIGNS))
_FEEL_WORDS = """and or not if then else true false null in for some every satisfies return function external
instance of between item date time duration number string list context contains min max sum abs sqrt decimal
floor modulo concatenate replace index lower case distinct values count exp log
substring length flatten matches hour minute second offset"""
_RESERVED = {*_FEEL_WORDS.split(), *keyword.kwlist, *dir(builtins)}
_UNSAFE = '["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]'
_NORMALIZE = '__import__("unicodedata").normalize'
_DATETIME = '__import__("datetime")'
_EPOCH = f"{_DATETIME}.datetime(1970, 1, 1)"
_TRAILING_ZEROS = "[.]0*$|([.][0-9]*[1-9])0+$"
# SpiffWorkflow looks for these in a cell's text, without parsing it.
_UNSAFE_IN_SPIFF = rf"{_UNSAFE}|['?]|d(?=mninputexpr)"
_COMMON = {
    **{sign: f"({{0}} {sign} {{1}})" for sign in ("+", "-", "*", "/", "<", "<=", ">", ">=", "!=")},
    **{name: f"{name}([{{all}}])" for name in ("min", "max", "sum")},
    **{"and": "({all})", "or": "({all})", "not": "(not({0}))", "abs": "abs({0})"},
    **{
        "list": "[{all}]",
        "least": "min({0})",
        "greatest": "max({0})",
        "joined": "({all})",
    },
}


def _quoted(text: str, unsafe: str = _UNSAFE) -> str:
    short = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"} if unsafe is _UNSAFE else {}
    return '"' + re.sub(unsafe, lambda found: short.get(found[0]) or f"\\u{ord(found[0]):04x}", text) + '"'


class Feel(Syntax):
    """Templates that start with `cell` test a table's column."""

    true, false, null = "true", "false", "null"
    language = "https://www.omg.org/spec/DMN/20191111/FEEL/"
    # Whether its engines have all the hit policies, and take several decisions in a file.
    standard = True
    null_equals_nothing = True
    separators: ClassVar = {"": ", ", "and": " and ", "or": " or ", "joined": " + "}
    templates: ClassVar[Mapping[str, str]] = {
        **_COMMON,
        **{name: f"{name}({{all}})" for name in ("sqrt", "exp", "date", "contains", "count", "matches")},
        "let": "{{{rest}, _: {0}}}._",
        "name": "{0}: {1}",
        "=": "({0} = {1})",
        "^": "({0} ** {1})",
        "if": "(if {0} then {1} else {2})",
        "missing": "({0} = null)",
        "guarded": "({0} != null and {1})",
        "unless null": "({0} = null or {1})",
        "among": "list contains([{rest}], {0})",
        "not among": "not(list contains([{rest}], {0}))",
        "some": "(some _item in {0} satisfies {1})",
        "rint": "decimal({0}, 0)",
        "ln": "log({0})",
        "days": '(({0} - date("1970-01-01")) / duration("P1D"))',
        "trim": f'replace({{0}}, {_quoted(OUTER_SPACES)}, "")',
        "length": "string length({0})",
        "substring": '(if {2} = 0 or {1} >= string length({0}) then "" else substring({0}, {1} + 1, {2}))',
        "digits": f'replace(string({{0}}), {_quoted(_TRAILING_ZEROS)}, "$1")',
        "digits_with_comma": f'replace(replace(string({{0}}), {_quoted(_TRAILING_ZEROS)}, "$1"), "[.]", ",")',
        "number_in": f"(if matches({{0}}, {_quoted(NUMBER_IN_SPACES)})"
        ' then number(replace(replace({0}, "[ +]", ""), ",", "."), null, ".") else null)',
        "from time": "({0}.hour * 3600 + {0}.minute * 60 + {0}.second)",
        "from datetime": '(({0} - date and time("1970-01-01T00:00:00")) / duration("PT1S"))',
        # Inside a list, an engine may hand over ISO text as it came in JSON.
        "item date": "date(string({0}))",
        "item time": "time(string({0}))",
        "item datetime": "date and time(string({0}))",
        "has offset": "({0}.time offset != null)",
        "to time": '(time("00:00:00") + duration("PT1S") * {0})',
        "to datetime": '(date and time("1970-01-01T00:00:00") + duration("PT1S") * {0})',
        "field": "(if {0} = null then null else {0}.{1})",
        "index": "{0}[{1}]",
        # From 1 to 0, FEEL would count down.
        "each": "(if {1} = 0 then [] else for {0} in 1..{1} return {2})",
        "total": "sum({0})",
        "total of sizes": "sum(for _item in {0} return abs(_item))",
        "flatten": "flatten({0})",
        "distinct": "distinct values({0})",
        "cell among": "{all}",
        "cell not among": "not({all}, null)",
        "cell missing": "null",
        "cell present": "not(null)",
    }

    def name_for(self, about: str) -> str:
        """A name that both dialects take, and that never starts as a function's does."""
        letters = unicodedata.normalize("NFKC", about).replace("dmninputexpr", "input")
        word = "".join(
            each if each.isalnum() and f"x{each}".isidentifier() else "_" for each in letters
        ).strip("_")
        word = word if word[:1].isalpha() else f"x_{word}"
        return f"{word}_" if word in _RESERVED else word

    def _find_names(self, formula: str) -> set[str]:
        words = set(_STRING.sub(" ", formula).encode().translate(_SIGNS_AS_SPACES).split())
        return {word.decode().partition(".")[0] for word in words}

    def field(self, name: str) -> str:
        return name

    def call(self, name: str, arguments: Sequence[str]) -> str:
        return f"{name}({', '.join(arguments)})"

    def constant(self, value: object, kind: Kind | None) -> str:
        if not isinstance(value, float):
            return _quoted(value) if isinstance(value, str) else self.true if value else self.false
        return (
            f'date("{from_days(value)}")'
            if kind is Kind.DATE
            else format(Decimal(repr(plain_number(value))), "f")
        )

    def folded(self, text: str, words: str, any_word: bool) -> str:
        steps = [f"_t0: lower case({text})"]
        for at, (pattern, replacement) in enumerate(replacements(words, any_word)):
            steps.append(f"_t{at + 1}: replace(_t{at}, {self.text(pattern)}, {self.text(replacement)})")
        return f"{{{', '.join(steps)}}}._t{len(steps) - 1}"

    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str:
        keys, values = (", ".join(map(self.text, side)) for side in (words, words.values()))
        return (
            f"{{_at: index of([{keys}], {key}), _: if _at = [] then {otherwise} else [{values}][_at[1]]}}._"
        )

    def collected(self, items: Sequence[tuple[str, str]]) -> str:
        parts = "".join(f", {self('if', counts, f'[{value}]', '[]')}" for counts, value in items)
        return f"distinct values(concatenate([]{parts}))" if items else "[]"

    def bounds_cell(self, bounds: Sequence[tuple[str, str]]) -> str:
        """A test of a column by one relation, or by a lower and an upper one."""
        if len(bounds) == 1:
            return " ".join(bounds[0])
        (above, low), (below, high) = bounds
        return f"{'[' if above == '>=' else '('}{low}..{high}{']' if below == '<=' else ')'}"

    def whole(self, formula: str) -> str:
        """The formula as it stands in the file."""
        return formula


class Spiff(Feel):
    """Dates are ISO text. In a cell, SpiffWorkflow puts the column's value in place of `?`."""

    true, false, null = "True", "False", "None"
    language = "https://www.python.org/"
    standard = False
    templates: ClassVar = {
        **_COMMON,
        "=": "({0} == {1})",
        "^": "(float({0}) ** {1})",
        "if": "({1} if {0} else {2})",
        "missing": "({0} is None)",
        "guarded": "({0} is not None and {1})",
        "unless null": "({0} is None or {1})",
        "among": "({0} in [{rest}])",
        "not among": "({0} not in [{rest}])",
        "some": "any({1} for _item in {0})",
        "rint": "round(float({0}), 0)",
        "sqrt": "({0} ** 0.5)",
        "exp": '__import__("math").exp({0})',
        "ln": '__import__("math").log({0})',
        "days": '(__import__("datetime").date.fromisoformat({0}).toordinal() - 719163)',
        "date": '("%04d-%02d-%02d" % ({all}))',
        "trim": f'{_NORMALIZE}("NFC", {{0}}.strip())',
        "length": "len({0})",
        "count": "len({0})",
        "substring": "{0}[int({1}):][:int({2})]",
        "contains": "({1} in {0})",
        "digits": "repr(float({0}) + 0).removesuffix('.0')",
        "digits_with_comma": "repr(float({0}) + 0).removesuffix('.0').replace('.', ',')",
        "number_in": '(float({0}.replace(",", ".")) if __import__("re").match('
        f"{_quoted(NUMBER_IN_SPACES, _UNSAFE_IN_SPIFF)}, {{0}}) else None)",
        "matches": 'bool(__import__("re").match({1}, {0}))',
        "from time": "sum(float(_part) * _unit for _part, _unit in zip({0}.split(':'), (3600, 60, 1)))",
        "from datetime": f"({_DATETIME}.datetime.fromisoformat({{0}}) - {_EPOCH}).total_seconds()",
        "to time": f"({_EPOCH} + {_DATETIME}.timedelta(0, {{0}})).time().isoformat()",
        "to datetime": f"({_EPOCH} + {_DATETIME}.timedelta(0, {{0}})).isoformat()",
        "field": '({0} or dict()).get("{1}")',
        "index": "{0}[{1} - 1]",
        "each": "[{2} for {0} in range(1, {1} + 1)]",
        "total": '__import__("math").fsum({0})',
        "total of sizes": "sum(map(abs, {0}))",
        "flatten": "sum({0}, [])",
        "distinct": "list(dict.fromkeys({0}))",
        "cell among": "? in [{all}]",
        "cell not among": "? not in [{all}, None]",
        "cell missing": "? is None",
        "cell present": "? is not None",
    }

    def constant(self, value: object, kind: Kind | None) -> str:
        if not isinstance(value, float):
            return _quoted(value, _UNSAFE_IN_SPIFF) if isinstance(value, str) else repr(value)
        return f'"{from_days(value)}"' if kind is Kind.DATE else repr(plain_number(value))

    def folded(self, text: str, words: str, any_word: bool) -> str:
        decomposed = f'{_NORMALIZE}("NFKD", {_NORMALIZE}("NFKD", {text}).casefold()).replace("n\\u0303", "ñ")'
        return f'{_NORMALIZE}("NFC", {decomposed}.translate(dict.fromkeys(range(0x300, 0x370))).strip())'

    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str:
        return f"{{{', '.join(': '.join(map(self.text, pair)) for pair in words.items())}}}.get({key}, {otherwise})"

    def collected(self, items: Sequence[tuple[str, str]]) -> str:
        parts = (f"*{self('if', counts, f'[{value}]', '[]')}" for counts, value in items)
        return f"list(dict.fromkeys([{', '.join(parts)}]))"

    def bounds_cell(self, bounds: Sequence[tuple[str, str]]) -> str:
        return " and ".join(["? is not None", *(f"? {relation} {bound}" for relation, bound in bounds)])

    def whole(self, formula: str) -> str:
        """The formula with all that it reads spelled out, since SpiffWorkflow takes one decision from a file."""
        steps = [
            f"{name} := lambda {', '.join(parameters)}: {body}, " if parameters else f"{name} := {body}, "
            for name, (body, _, _, parameters) in self.needed([formula]).items()
        ]
        return f"[{''.join(steps)}{formula}][-1]" if steps else formula


DIALECTS = {"feel": Feel, "spiff": Spiff}
