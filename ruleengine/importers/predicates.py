"""PMML's fields and predicates. A predicate is true, false or unknown, so it becomes three conditions."""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Set
from dataclasses import dataclass
from datetime import date
from functools import reduce
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Relation
from ruleengine.plan.operators import OPPOSITE, RELATIONS

MOST_TESTS = 10_000
MOST_LEVELS = 20
PREDICATES = ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
_KINDS = {
    **dict.fromkeys(("double", "float", "integer"), Kind.NUMBER),
    **{"string": Kind.TEXT, "boolean": Kind.BOOLEAN, "date": Kind.DATE},
}
_RELATIONS: dict[str, Relation] = {
    "equal": "=",
    "notEqual": "!=",
    "lessThan": "<",
    "lessOrEqual": "<=",
    "greaterThan": ">",
    "greaterOrEqual": ">=",
}
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')

Test = ast.Condition | bool


def both(*tests: Test) -> Test:
    return _joined(tests, ast.And, False)


def either(*tests: Test) -> Test:
    return _joined(tests, ast.Or, True)


def _joined(tests: tuple[Test, ...], node: type[ast.And | ast.Or], decisive: bool) -> Test:
    if any(test is decisive for test in tests):
        return decisive
    flat = (part for test in tests for part in (test.operands if isinstance(test, node) else (test,)))
    parts = tuple(dict.fromkeys(part for part in flat if not isinstance(part, bool)))
    return node(parts) if len(parts) > 1 else parts[0] if parts else not decisive


class Truth(NamedTuple):
    true: Test
    false: Test
    unknown: Test
    # At most how many tests each of the three holds.
    size: int = 1

    @property
    def untrue(self) -> Test:
        return either(self.false, self.unknown)


def unsupported(what: str) -> RuleError:
    return RuleError(f"{what} cannot be written as rules", hint="export the model again without it")


def required(element: Element, name: str) -> str:
    value = element.get(name)
    if value is None:
        raise RuleError(f"a {element.tag} has no {name}")
    return value


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise RuleError(f"{text!r:.80} is not a finite number")
    return value


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    # It is rounded to a 32-bit float before any test.
    single: bool
    replacement: str | None
    # Every field's name, folded. A value that is spelled like one needs quotes.
    names: Set[str] = frozenset()

    def value(self, text: str) -> ast.Value:
        if self.kind is Kind.NUMBER:
            return ast.Number(number(text))
        if self.kind is Kind.TEXT:
            return ast.Text(text, quoted=fold(text) in self.names)
        try:
            if self.kind is Kind.DATE:
                return ast.Date(date.fromisoformat(text))
            return ast.Boolean({"true": True, "1": True, "false": False, "0": False}[text.lower()])
        except (KeyError, ValueError):
            raise RuleError(f"{text!r:.80} is not a value of {self.name}, which is a {self.kind}") from None


class Fields:
    def __init__(self, document: Element, model: Element) -> None:
        self.data = {required(each, "name"): each for each in document.iterfind("DataDictionary/DataField")}
        self.mining = {required(each, "name"): each for each in model.iterfind("MiningSchema/MiningField")}
        derived = (
            *document.iterfind("TransformationDictionary/DerivedField"),
            *model.iterfind("LocalTransformations/DerivedField"),
        )
        self._derived = {required(each, "name"): each for each in derived}
        self._names = frozenset(map(fold, self.data))
        self._found: dict[str, Field] = {}

    @property
    def used(self) -> dict[str, Field]:
        return {field.name: field for field in self._found.values()}

    def find(self, name: str) -> Field:
        if name not in self._found:
            self._found[name] = self._field(name)
        return self._found[name]

    def _field(self, name: str) -> Field:
        types: list[str] = []
        while name not in self.data:
            if name not in self._derived or len(types) > MOST_LEVELS:
                raise RuleError(f"there is no field {name}")
            alias = self._derived[name].find("FieldRef")
            if alias is None or "mapMissingTo" in alias.attrib:
                hint = (
                    "give the model plain columns; for rules that this program exported, use their rule file"
                )
                raise RuleError(f"the derived field {name} cannot be written as rules", hint=hint)
            types.append(self._derived[name].get("dataType", "double"))
            name = required(alias, "field")
        types.append(required(self.data[name], "dataType"))
        kinds = {_KINDS.get(each) for each in types}
        kind = kinds.pop()
        if kinds or kind is None or ("integer" in types and types[-1] != "integer"):
            raise unsupported(f"the type {types[0]} of the field {name}")
        mining = self.mining.get(name, Element(""))
        if mining.get("outliers", "asIs") != "asIs":
            raise unsupported(f"the treatment of outliers in {name}")
        return Field(
            name,
            kind,
            "float" in types and types[-1] != "integer",
            mining.get("missingValueReplacement"),
            self._names,
        )

    def predicate_of(self, parent: Element) -> Truth:
        found = next((child for child in parent if child.tag in PREDICATES), None)
        if found is None:
            raise RuleError(f"a {parent.tag} has no predicate")
        return self._truth(found, 0)

    def _truth(self, element: Element, depth: int) -> Truth:
        if element.tag in ("True", "False"):
            return Truth(element.tag == "True", element.tag == "False", False)
        if element.tag != "CompoundPredicate":
            return self._simple(element)
        if depth == MOST_LEVELS:
            raise RuleError(f"a predicate is nested more than the limit of {MOST_LEVELS} deep")
        parts = [self._truth(child, depth + 1) for child in element if child.tag in PREDICATES]
        word = required(element, "booleanOperator")
        if not parts or word not in ("and", "or", "xor", "surrogate"):
            raise RuleError(f"a CompoundPredicate has no parts, or the unknown operator {word}")
        if word in ("xor", "surrogate"):
            return reduce(_exclusive if word == "xor" else _surrogate, parts)
        trues, falses, unknowns, sizes = zip(*parts, strict=True)
        if word == "and":
            unknown = both(either(*unknowns), *map(either, trues, unknowns))
            return _sized(both(*trues), either(*falses), unknown, 3 * sum(sizes))
        return _sized(
            either(*trues),
            both(*falses),
            both(either(*unknowns), *map(either, falses, unknowns)),
            3 * sum(sizes),
        )

    def _simple(self, element: Element) -> Truth:
        field = self.find(required(element, "field"))
        subject = ast.Attribute(field.name)
        absent = ast.Unknown(subject)
        word = required(element, "operator" if element.tag == "SimplePredicate" else "booleanOperator")
        stand_in = None if field.replacement is None else field.value(field.replacement).value
        true: Test
        false: Test
        if word in ("isMissing", "isNotMissing"):
            true, false = (absent, ast.Unknown(subject, True)) if stand_in is None else (False, True)
            return Truth(true, false, False) if word == "isMissing" else Truth(false, true, False)
        if word in ("isIn", "isNotIn"):
            items = _ARRAY_ITEM.findall(element.findtext("Array", ""))
            values = tuple(field.value(bare or quoted.replace('\\"', '"')) for quoted, bare in items)
            true = ast.OneOf(subject, values) if values else False
            false = ast.OneOf(subject, values, True) if values else ast.Unknown(subject, True)
            true, false = (true, false) if word == "isIn" else (false, true)
            passes = (stand_in in [each.value for each in values]) == (word == "isIn")
        elif word in _RELATIONS:
            relation, value = _RELATIONS[word], field.value(required(element, "value"))
            if relation[0] in "<>" and field.kind in (Kind.TEXT, Kind.BOOLEAN):
                raise unsupported(f"the order of the values of {field.name}")
            if relation[0] in "<>" and field.single and isinstance(value, ast.Number):
                value = ast.Number(_edge(value.value, upper=relation in ("<=", ">")))
            true, false = (_comparison(subject, each, value) for each in (relation, OPPOSITE[relation]))
            passes = stand_in is not None and RELATIONS[relation](stand_in, value.value)
        else:
            raise RuleError(f"there is no operator {word}")
        if stand_in is None:
            return Truth(true, false, absent)
        return Truth(either(true, passes and absent), either(false, not passes and absent), False, 2)


def _comparison(subject: ast.Attribute, relation: Relation, value: ast.Value) -> ast.Compare:
    if isinstance(value, ast.Text | ast.Boolean):
        return ast.Compare(subject, "is" if relation == "=" else "is not", value)
    return ast.Compare(subject, relation, value)


def _sized(true: Test, false: Test, unknown: Test, size: int) -> Truth:
    if size > 10 * MOST_TESTS:
        raise RuleError(f"a predicate spells out to more than the limit of {MOST_TESTS:,} tests")
    return Truth(true, false, unknown, size)


def _exclusive(first: Truth, second: Truth) -> Truth:
    true = either(both(first.true, second.false), both(first.false, second.true))
    false = either(both(first.true, second.true), both(first.false, second.false))
    return _sized(true, false, either(first.unknown, second.unknown), 2 * (first.size + second.size))


def _surrogate(first: Truth, second: Truth) -> Truth:
    true, false = (
        either(own, both(first.unknown, other)) for own, other in zip(first[:2], second[:2], strict=True)
    )
    return _sized(true, false, both(first.unknown, second.unknown), 2 * first.size + second.size)


def _single(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _edge(threshold: float, upper: bool) -> float:
    """The last 64-bit float, upward or downward, that rounds to the same 32-bit one as the threshold."""
    inside = centre = _single(threshold)
    if math.isinf(centre):
        return threshold
    outside = (operator.add if upper else operator.sub)(centre, max(abs(centre) * 2**-22, 2**-148))
    while (middle := (inside + outside) / 2) not in (inside, outside):
        inside, outside = (middle, outside) if _single(middle) == centre else (inside, middle)
    return inside
