"""PMML's fields: their kinds, the values that they allow, and what stands in for the others."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from xml.etree.ElementTree import Element

from ruleengine.importers.conditions import Test, both, either
from ruleengine.importers.pmml.elements import number, required, unsupported
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Relation
from ruleengine.plan.operators import OPPOSITE

_MOST_DERIVATIONS = 20
_KINDS = {
    **dict.fromkeys(("double", "float", "integer"), Kind.NUMBER),
    **{"string": Kind.TEXT, "boolean": Kind.BOOLEAN, "date": Kind.DATE},
}


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    # It is rounded to a 32-bit float before any test.
    single: bool = False
    whole: bool = False
    # Every field's name, folded. A value that is spelled like one needs quotes.
    names: Set[str] = frozenset()
    # When a given value is tested as it is.
    as_given: Test = True
    # The other cases, each with the value that is tested instead, if there is one.
    stand_ins: tuple[tuple[Test, ast.Value | None], ...] = ()
    # For a field that encodes a column: the column's values, each with its code. Only codes are tested.
    codes: Mapping[ast.Value, ast.Value] | None = None

    @property
    def subject(self) -> ast.Attribute:
        return ast.Attribute(self.name)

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
            raise RuleError(
                msg(
                    "{text:.80} is not a value of {name}, which is a {kind}",
                    text=repr(text),
                    name=self.name,
                    kind=self.kind,
                )
            ) from None

    def compare(self, relation: Relation, value: ast.Value) -> ast.Compare:
        if isinstance(value, ast.Text | ast.Boolean):
            if relation[0] in "<>":
                raise unsupported(msg("the order of the values of {name}", name=self.name))
            return ast.Compare(self.subject, "is" if relation == "=" else "is not", value)
        if relation[0] in "<>" and self.single and isinstance(value, ast.Number):
            value = ast.Number(_edge(value.value, upper=relation in ("<=", ">")))
        return ast.Compare(self.subject, relation, value)

    def among(self, values: Iterable[ast.Value]) -> tuple[Test, Test]:
        """When a given value is one of these, and when it is not."""
        listed = tuple(values)
        return (
            (ast.OneOf(self.subject, listed), ast.OneOf(self.subject, listed, True))
            if listed
            else (False, True)
        )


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
        self._columns: dict[str, Field] = {}

    def find(self, name: str) -> Field:
        if name not in self._found:
            self._found[name] = self._field(name, 0)
        return self._found[name]

    def declarations(self, target: Field) -> list[ast.Declaration]:
        """For the fields found so far. What the model refuses, the rules refuse."""
        return [self._declaration(field, field.name == target.name) for field in self._columns.values()]

    def _declaration(self, field: Field, is_target: bool) -> ast.Declaration:
        data = self.data[field.name]
        valid, missing = _listed(field, data, "valid"), _listed(field, data, "missing")
        intervals = data.findall("Interval")
        strict = self._treatment(field.name) == "returnInvalid"
        if valid and (field.kind is Kind.TEXT or (strict and not intervals and field.kind is Kind.NUMBER)):
            values = tuple(dict.fromkeys([*valid, *missing]))
            return ast.AttributeDeclaration(field.subject, values=values, open=not strict)
        if strict and len(intervals) == 1 and not (is_target or valid or missing):
            margins = _margins(field, intervals[0])
            ends = [field.compare(side, end).right for side, end in margins.items() if "=" in side]
            if len(ends) == 2 and isinstance(ends[0], ast.Number) and isinstance(ends[1], ast.Number):
                return ast.AttributeDeclaration(field.subject, field.kind, (ends[0], ends[1]))
        return ast.AttributeDeclaration(field.subject, field.kind)

    def _field(self, name: str, depth: int) -> Field:
        element = self.data.get(name, self._derived.get(name))
        if element is None or depth > _MOST_DERIVATIONS:
            raise RuleError(msg("there is no field {name}", name=name))
        type = element.get("dataType", "double")
        if type not in _KINDS:
            raise unsupported(msg("the type {type} of the field {name}", type=type, name=name))
        field = Field(name, _KINDS[type], type == "float", type == "integer", self._names)
        if name in self.data:
            if name not in self._columns:
                self._columns[name] = self._treated(field)
            return self._columns[name]
        match [child for child in element if child.tag not in ("Extension", "Value", "Interval")]:
            case [Element(tag="FieldRef") as alias] if "mapMissingTo" not in alias.attrib:
                source = self._field(required(alias, "field"), depth + 1)
                if source.kind is not field.kind or field.whole > source.whole:
                    raise unsupported(msg("the type {type} of the field {name}", type=type, name=name))
                return replace(source, single=not source.whole and (source.single or field.single))
            case [Element(tag="NormDiscrete") as flag]:
                source = self._field(required(flag, "field"), depth + 1)
                return self._encoded(
                    field, source, {required(flag, "value"): "1"}, "0", flag.get("mapMissingTo")
                )
            case [Element(tag="MapValues") as table] if len(pairs := table.findall("FieldColumnPair")) == 1:
                source = self._field(required(pairs[0], "field"), depth + 1)
                codes = _columns(table, required(pairs[0], "column"), required(table, "outputColumn"))
                return self._encoded(
                    field, source, codes, table.get("defaultValue"), table.get("mapMissingTo")
                )
        raise _underived(name)

    def _encoded(
        self,
        field: Field,
        source: Field,
        table: dict[str, str],
        otherwise: str | None,
        if_missing: str | None,
    ) -> Field:
        if source.codes is not None or not table:
            raise _underived(field.name)
        codes = {source.value(text): field.value(code) for text, code in table.items()}
        default, missing = (None if text is None else field.value(text) for text in (otherwise, if_missing))
        stand_ins = [
            (case, missing if value is None else codes.get(value, default))
            for case, value in source.stand_ins
        ]
        data = self.data[source.name]
        valid = _listed(source, data, "valid") if data.find("Interval") is None else []
        if not valid or not codes.keys() >= set(valid) or self._treatment(source.name) == "asIs":
            stand_ins.append((both(source.as_given, source.among(codes)[1]), default))
        return replace(
            field, name=source.name, as_given=source.as_given, stand_ins=tuple(stand_ins), codes=codes
        )

    def _treated(self, field: Field) -> Field:
        """With what the model does to values that are absent, marked as missing, or invalid."""
        data, mining = self.data[field.name], self.mining.get(field.name, Element(""))
        if mining.get("outliers", "asIs") != "asIs":
            raise unsupported(msg("the treatment of outliers in {field}", field=field.name))

        def replacement(which: str) -> ast.Value | None:
            text = mining.get(f"{which}ValueReplacement")
            return None if text is None else field.value(text)

        marked, as_given = field.among(_listed(field, data, "missing"))
        absent = either(ast.Unknown(field.subject), marked)
        stand_ins = []
        if (treatment := self._treatment(field.name)) in ("asMissing", "asValue"):
            valid, invalid = self._validity(field)
            as_given, invalid = both(as_given, valid), both(as_given, invalid)
            if treatment == "asMissing":
                absent = either(absent, invalid)
            else:
                stand_ins.append((invalid, replacement("invalid")))
        return replace(field, as_given=as_given, stand_ins=((absent, replacement("missing")), *stand_ins))

    def _treatment(self, name: str) -> str:
        return self.mining.get(name, Element("")).get("invalidValueTreatment", "returnInvalid")

    def _validity(self, field: Field) -> tuple[Test, Test]:
        """When a given value is valid, and when it is not."""
        data = self.data[field.name]
        banned, allowed = field.among(_listed(field, data, "invalid"))
        listed, unlisted = field.among(_listed(field, data, "valid"))
        ranges = [_margins(field, each).items() for each in data.iterfind("Interval")]
        if listed is False and not ranges:
            return allowed, banned
        inside = [both(*(field.compare(side, end) for side, end in each)) for each in ranges]
        outside = [either(*(field.compare(OPPOSITE[side], end) for side, end in each)) for each in ranges]
        return both(allowed, either(listed, *inside)), either(banned, both(unlisted, *outside))


def _margins(field: Field, interval: Element) -> dict[Relation, ast.Value]:
    closure = required(interval, "closure")
    sides: dict[str, Relation] = {
        "leftMargin": ">=" if closure.startswith("closed") else ">",
        "rightMargin": "<=" if closure.endswith("Closed") else "<",
    }
    return {
        relation: field.value(interval.attrib[side])
        for side, relation in sides.items()
        if "inf" not in interval.get(side, "inf").lower()
    }


def _underived(name: str) -> RuleError:
    hint = msg("give the model plain columns; for rules that this program exported, use their rule file")
    return RuleError(msg("the derived field {name} cannot be written as rules", name=name), hint=hint)


def _columns(table: Element, keys: str, values: str) -> dict[str, str]:
    rows = ({cell.tag: cell.text or "" for cell in row} for row in table.iterfind("InlineTable/row"))
    keys, values = keys.rpartition(":")[2], values.rpartition(":")[2]
    return {row[keys]: row[values] for row in rows if keys in row and values in row}


def _listed(field: Field, data: Element, property: str) -> list[ast.Value]:
    """A mark such as `NaN` among numbers is left out: rules are never given it as a value."""
    values = []
    for each in data.iterfind("Value"):
        if each.get("property", "valid") == property and (text := required(each, "value")).strip():
            with suppress(RuleError):
                values.append(field.value(text))
    return values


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
