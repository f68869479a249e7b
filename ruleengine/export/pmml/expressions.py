"""Formulas as PMML expressions."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ruleengine.core import make, nodes
from ruleengine.export.faults import Inexpressible
from ruleengine.export.folding import NUMBER_IN_SPACES, OUTER_SPACES, replacements
from ruleengine.export.formulas.syntax import Named, Syntax
from ruleengine.export.formulas.translation import Translation
from ruleengine.export.markup import escaped
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, from_days, plain_number

TYPES = {Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "date", Kind.INTEGER: "integer"}
OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
OPERATORS |= {"=": "equal", "!=": "notEqual"}
_SAME_NAMES = "+ - * / and or not if abs sqrt rint exp ln min max sum concat replace matches"
_FUNCTIONS = {name: name for name in _SAME_NAMES.split()} | OPERATORS
_FUNCTIONS |= {
    "^": "pow",
    "joined": "concat",
    "missing": "isMissing",
    "among": "isIn",
    "not among": "isNotIn",
}
# A user's value that looks like a name at worst keeps a field that nothing reads.
_REFERENCE = re.compile(r'="(_[^"]*)"')


def typed(kind: Kind) -> str:
    optype = "categorical" if kind in (Kind.TEXT, Kind.BOOLEAN) else "continuous"
    return f'optype="{optype}" dataType="{TYPES.get(kind, "double")}"'


def spelled(value: object, kind: Kind | None) -> str:
    if not isinstance(value, float):
        return escaped(value) if isinstance(value, str) else str(value).lower()
    return from_days(value).isoformat() if kind is Kind.DATE else repr(plain_number(value))


def _constant(value: object, kind: Kind | None = Kind.TEXT) -> str:
    return f'<Constant dataType="{TYPES.get(kind or Kind.TEXT, "double")}">{spelled(value, kind)}</Constant>'


def _apply(function: str, *arguments: str) -> str:
    return f'<Apply function="{function}">{"".join(arguments)}</Apply>'


class Expressions(Syntax):
    true, false = _constant(True, Kind.BOOLEAN), _constant(False, Kind.BOOLEAN)
    null = '<Constant missing="true"/>'
    separators: ClassVar = {"": ""}
    templates: ClassVar = {
        **{name: _apply(function, "{all}") for name, function in _FUNCTIONS.items()},
        "guarded": _apply("if", _apply("isMissing", "{0}"), false, "{1}"),
        "unless null": _apply("if", _apply("isMissing", "{0}"), true, "{1}"),
        "days": _apply("dateDaysSinceYear", "{0}", _constant(1970.0, Kind.INTEGER)),
        "date": _apply(
            "concat",
            *(
                _apply("formatNumber", _apply("_whole", f"{{{at}}}"), _constant(form))
                for at, form in enumerate(("%04d", "-%02d", "-%02d"))
            ),
        ),
        "trim": _apply("replace", "{0}", _constant(OUTER_SPACES), _constant("")),
        "number_in": _apply(
            "if",
            _apply("matches", "{0}", _constant(NUMBER_IN_SPACES)),
            _apply("_double", _apply("replace", "{0}", _constant(","), _constant("."))),
        ),
        "length": _apply("*", _apply("stringLength", "{0}"), _constant(1.0, Kind.NUMBER)),
        "substring": _apply(
            "substring",
            "{0}",
            _apply("_whole", _apply("+", "{1}", _constant(1.0, Kind.NUMBER))),
            _apply("_whole", "{2}"),
        ),
        "contains": _apply(
            "matches",
            "{0}",
            _apply(
                "concat",
                _constant("("),
                _apply("replace", "{1}", _constant(r"[\\^$.|?*+()\[\]{{}}]"), _constant(r"\\$0")),
                _constant(")"),
            ),
        ),
    }
    constant, call = staticmethod(_constant), staticmethod(lambda name, arguments: _apply(name, *arguments))

    def __init__(self) -> None:
        super().__init__()
        self.named["_whole"] = Named(self.field("_x1"), Kind.INTEGER, False, {"_x1": Kind.NUMBER})
        self.named["_double"] = Named(self.field("_x1"), Kind.NUMBER, False, {"_x1": Kind.TEXT})

    def name_for(self, about: str) -> str:
        # A function's name starts with one underscore, so the two never clash.
        return "__" + "_".join(re.findall(r"[^\W_]+", about))

    def _find_names(self, formula: str) -> set[str]:
        return set(_REFERENCE.findall(formula))

    def field(self, name: str) -> str:
        return f'<FieldRef field="{escaped(name)}"/>'

    def folded(self, text: str, words: str, any_word: bool) -> str:
        text = _apply("lowercase", text)
        for replacement in replacements(words, any_word):
            text = self("replace", text, *map(_constant, replacement))
        return text

    def looked_up(self, key: str, words: Mapping[str, str], otherwise: str) -> str:
        rows = "".join(
            f"<row><key>{escaped(key)}</key><word>{escaped(word)}</word></row>" for key, word in words.items()
        )
        column = self.define("key", key, Kind.TEXT).replace("<FieldRef", '<FieldColumnPair column="key"')
        table = f'<MapValues outputColumn="word" dataType="string">{column}<InlineTable>{rows}</InlineTable></MapValues>'
        word = self.define("word", table, Kind.TEXT)
        return self("if", self("missing", word), otherwise, word)

    def collected(self, items: Sequence[tuple[str, str]]) -> str:
        """PMML has no lists, so this is text such as `a; b`."""
        nothing = _constant("")
        parts = (self("if", counts, self("concat", _constant("; "), text), nothing) for counts, text in items)
        return self("replace", self("concat", nothing, nothing, *parts), _constant("^; "), nothing)


class PmmlTranslation(Translation):
    def listed(self, items: Sequence[tuple[nodes.Condition, nodes.Value]]) -> str:
        places: dict[str, list[int]] = {}
        for place, (_, value) in enumerate(items):
            if not isinstance(value, nodes.Constant):
                raise Inexpressible(
                    msg("lists a value that is not a constant"), value, msg("dmn, sql or python")
                )
            places.setdefault(spelled(value.value, value.kind), []).append(place)
        adders = {}
        for text, own in places.items():
            first = make.first([items[place][0] for place in own])
            for turn, place in enumerate(own):
                adds = make.same(first, make.number(turn)) if own[1:] else items[place][0]
                adders[place] = self.condition(adds), f'<Constant dataType="string">{text}</Constant>'
        return self.syntax.collected([adders[place] for place in sorted(adders)])

    def has(self, node: nodes.Has, items: nodes.Value) -> str:
        """Asks the rules that make the list, since the list itself is only text."""
        syntax = self.syntax
        match items:
            case nodes.Read():
                assert isinstance(items.definition.body, nodes.Value)
                return self.has(node, items.definition.body)
            case nodes.Choose():
                return syntax(
                    "if",
                    self.condition(items.condition),
                    self.has(node, items.chosen),
                    self.has(node, items.otherwise),
                )
            case nodes.Pool():
                tests = [
                    syntax("and", self.condition(arm.condition), self.test_of(node, self.value(arm.value)))
                    for arm in items.arms
                ]
                return syntax.join("or", tests)
        return syntax.false
