"""DMN's types: the inputs that they describe, and what they do to a value that must have one."""

from __future__ import annotations

from collections import ChainMap
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from ruleengine.importers.conditions import listed_values
from ruleengine.importers.dmn.choices import choose
from ruleengine.importers.dmn.expressions import Expressions
from ruleengine.importers.dmn.model import Model, name_of, text_of
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Duration,
    Formula,
    Function,
    Listed,
    Logic,
    Part,
    Record,
    Unsupported,
    Value,
    constant,
    described,
    misplaced,
)
from ruleengine.importers.dmn.writer import reading
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

_KINDS: dict[str, Kind | Duration] = {
    **dict.fromkeys(("number", "integer", "long", "double", "decimal"), Kind.NUMBER),
    **dict.fromkeys(("date and time", "dateTime"), Kind.DATETIME),
    **dict.fromkeys((Duration.DAYS, "dayTimeDuration"), Duration.DAYS),
    **dict.fromkeys((Duration.MONTHS, "yearMonthDuration"), Duration.MONTHS),
    **{"string": Kind.TEXT, "boolean": Kind.BOOLEAN, "date": Kind.DATE, "time": Kind.TIME},
}
_OPEN = ("", "Any", "any", "context", "list", "function")


@dataclass(frozen=True)
class Type:
    """With nothing set, it is `Any`."""

    kind: Kind | Duration | None = None
    fields: dict[str, Type] = field(default_factory=dict)
    element: Type | None = None
    allowed: tuple[str, ...] = ()
    unsupported: str | None = None


ANY = Type()


class Types:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions, self._draft = expressions, expressions.draft

    def of(self, element: Element | None, model: Model) -> Type:
        return self._named("" if element is None else element.get("typeRef", ""), model, ())

    def _named(self, name: str, model: Model, within: tuple[Element, ...]) -> Type:
        self._draft.spend()
        # DMN 1.1 puts the prefix of an XML namespace before the name.
        name = " ".join(name.rpartition("}")[2].rpartition(":")[2].split())
        for prefix, owner in (("", model), *model.imports.items()):
            definition = owner.types.get(name.removeprefix(f"{prefix}."))
            if definition is not None and (not prefix or name.startswith(f"{prefix}.")):
                if definition in within:
                    return Type(unsupported=msg("the type {name}, which holds itself,", name=name))
                return self._defined(definition, owner, (*within, definition))
        if name in _KINDS or name in _OPEN:
            return Type(_KINDS.get(name))
        return Type(unsupported=msg("the type {name}", name=name))

    def _defined(self, definition: Element, model: Model, within: tuple[Element, ...]) -> Type:
        if components := definition.findall("itemComponent"):
            found = Type(fields={name_of(each): self._defined(each, model, within) for each in components})
        else:
            found = self._named(
                definition.findtext("typeRef") or definition.get("typeRef", ""), model, within
            )
        found = _limited(found, definition.find("allowedValues"))
        found = Type(element=found) if definition.get("isCollection") in ("true", "1") else found
        return _limited(found, definition.find("typeConstraint"))

    def given(self, name: str, wanted: Type) -> Value:
        """An input. A list is not optional, since an absent one would then pass for an empty one."""
        if wanted.unsupported or isinstance(wanted.kind, Duration):
            return Unsupported(wanted.unsupported or msg("a duration as an input"))
        if wanted.allowed and (wanted.element or wanted.fields):
            return Unsupported(msg("a constraint on a whole list or context"))
        if wanted.element:
            if wanted.element.element:
                return Unsupported(msg("a list of lists as an input"))
            item = self._draft.item_of(name)
            return Listed((Part((item,), True, self.given(item, wanted.element)),))
        if wanted.fields:
            return Record({key: self.given(f"{name}.{key}", each) for key, each in wanted.fields.items()})
        attribute = ast.Attribute(name)
        if name not in self._draft.inputs:
            self._draft.claim(name)
            self._draft.inputs[name] = ast.AttributeDeclaration(
                attribute, wanted.kind, roles=(ast.Role.OPTIONAL,)
            )
            self._draft.optional[name] = None
        value = reading(attribute, wanted.kind, False)
        if len(wanted.allowed) == 1 and self._declare(name, value, wanted.allowed[0]):
            return value
        return self.allowed(value, wanted.allowed)

    def _declare(self, name: str, value: Value, allowed: str) -> bool:
        """A list of texts or one closed range becomes the input's declaration."""
        test = self._expressions.passes(value, allowed, ChainMap()).true
        options = test.operands if isinstance(test, ast.Or) else (test,)
        parts = tuple(each for each in options if not isinstance(each, ast.Unknown) or each.negated)
        declared, values = (
            self._draft.inputs[name],
            tuple(value for each in parts for value in listed_values(each)),
        )
        match parts:
            case [ast.Between(ast.Attribute(), ast.Number() as low, ast.Number() as high)]:
                self._draft.inputs[name] = replace(declared, bounds=(low, high))
            case _ if declared.kind is Kind.TEXT and values and all(map(listed_values, parts)):
                self._draft.inputs[name] = replace(declared, kind=None, values=tuple(dict.fromkeys(values)))
            case _:
                return False
        return True

    def conformed(self, value: Value, wanted: Type) -> Value:
        """A value outside the allowed ones is null, and one of another type is refused."""
        lists = self._expressions.lists
        if value is None or isinstance(value, Function | Unsupported) or wanted.unsupported or wanted == ANY:
            return value
        self._draft.spend()
        if (element := wanted.element) is not None:
            return lists.mapped(lists.of(value), lambda each: self.conformed(each, element))
        if isinstance(value, Listed):
            return self.conformed(lists.single(value), wanted)
        if wanted.fields:
            if (
                isinstance(value, Formula)
                and value.kind is None
                and isinstance(value.expression, ast.Attribute)
            ):
                return self.given(value.expression.name, wanted)
            if not isinstance(value, Record) or not wanted.fields.keys() <= value.fields.keys():
                raise misplaced(value, msg("a context with {fields}", fields=", ".join(wanted.fields)))
            fields = {
                key: self.conformed(each, wanted.fields.get(key, ANY)) for key, each in value.fields.items()
            }
            return replace(value, fields=fields)
        if isinstance(value, Choice):
            arms = tuple(arm._replace(value=self.conformed(arm.value, wanted)) for arm in value.arms)
            return value if arms == value.arms else choose(self._draft, arms)
        if wanted.kind is Kind.BOOLEAN:
            if not isinstance(value, Logic) and not (isinstance(value, Formula) and value.kind is None):
                raise misplaced(value, msg("a boolean"))
            value = self._expressions.operators.logic(value)
        elif wanted.kind:
            if not isinstance(value, Formula):
                raise misplaced(value, described(Formula(ast.Number(0), wanted.kind)))
            value = self._expressions.operators.typed(value, wanted.kind)
        return self.allowed(value, wanted.allowed)

    def allowed(self, value: Value, constraints: tuple[str, ...]) -> Value:
        for written in constraints:
            if not self.always_passes(value, written):
                passes = self._expressions.passes(value, written, ChainMap()).true
                value = choose(self._draft, [Arm(passes, value)])
        return value

    def always_passes(self, value: Value, written: str) -> bool:
        """Whether every value that it can have passes the test, null aside."""
        known_values = self._draft.known_values(value.expression) if isinstance(value, Formula) else None
        if not isinstance(value, Formula) or known_values is None:
            return False
        tests = (
            self._expressions.passes(Formula(each, value.kind), written, ChainMap()) for each in known_values
        )
        return all(constant(each) is True for each in tests)


def _limited(found: Type, constraint: Element | None) -> Type:
    written = text_of(constraint).strip()
    return replace(found, allowed=(*found.allowed, written)) if written not in ("", "-") else found
