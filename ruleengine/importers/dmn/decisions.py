"""Works out a model's decisions, with the boxed expressions that they hold."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from functools import partial
from xml.etree.ElementTree import Element

from ruleengine.importers.dmn.draft import Draft, TooLarge
from ruleengine.importers.dmn.expressions import Expressions, Scope
from ruleengine.importers.dmn.model import Model, name_of, text_of
from ruleengine.importers.dmn.tables import Table
from ruleengine.importers.dmn.types import ANY, Type, Types
from ruleengine.importers.dmn.values import Function, Record, Unsupported, Value, listed, refusal
from ruleengine.importers.dmn.writer import Writer
from ruleengine.importers.feel.names import spaced
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

_BOXES = {
    *(
        "literalExpression",
        "decisionTable",
        "context",
        "invocation",
        "functionDefinition",
        "relation",
        "list",
    ),
    *("conditional", "filter", "for", "some", "every"),
}


class Decisions:
    def __init__(self, model: Model) -> None:
        self.draft = Draft()
        # What kept each refused decision from being written.
        self.faults: dict[str, RuleError] = {}
        # The decision that each rule was written for.
        self.authors: list[str] = []
        self._writer = Writer(self.draft)
        self._feel = Expressions(self._writer, model.names(), self._undeclared)
        self._types = Types(self._feel)
        self._values: dict[Element, Value] = {}
        # Camunda's models name their inputs only where they read them.
        self._lacks_variables = all(
            each.find("variable") is None for each in model.elements if each.tag == "inputData"
        ) and any(each.find("variable") is None for each in model.elements)
        for member in model.family():
            for element in member.elements:
                self.draft.reserve(member.prefix + name_of(element))

    def _undeclared(self, name: str, below_an_input: bool) -> Value:
        if not (below_an_input or self._lacks_variables):
            raise refusal(msg("the name {name}, which nothing defines there,", name=name))
        return self._types.given(name, ANY)

    def decide(self, model: Model, element: Element) -> None:
        """Writes a decision, after all that it requires. A chain of them may be long, so this does not recurse."""
        pending, opened = [(model, element)], set[Element]()
        while pending:
            model, element = pending[-1]
            name = self.draft.decision = model.prefix + name_of(element)
            try:
                if element not in opened and element not in self._values:
                    opened.add(element)
                    pending += reversed(
                        [(owner, each) for _, owner, each in model.required(element) if each not in opened]
                    )
                    continue
                if element not in self._values:
                    self._values[element] = self._defined(model, element, name)
            except TooLarge:
                raise
            except (RuleError, RecursionError) as error:
                too_deep = RuleError(msg("it is nested too deeply"))
                self.faults[name] = error if isinstance(error, RuleError) else too_deep
                self._values[element] = Unsupported(msg("its use of {name}", name=name))
            self.authors += [name] * (len(self.draft.rules) - len(self.authors))
            pending.pop()

    def _defined(self, model: Model, element: Element, name: str) -> Value:
        wanted = self._types.of(element.find("variable"), model)
        if element.tag == "inputData":
            if self._lacks_variables:
                return None
            return self._types.given(name, wanted)
        if element.tag == "decisionService":
            return Unsupported(msg("calling the decision service {name}", name=name))
        scope = self._scope(model, element)
        if element.tag == "businessKnowledgeModel":
            if (logic := element.find("encapsulatedLogic")) is None:
                return Unsupported(msg("{name}, which has no logic,", name=name))
            scope[name_of(element)] = self._function(model, logic, scope)
            return scope[name_of(element)]
        if _box_in(element) is None:
            raise refusal(msg("a decision with no logic"))
        value = self._inside(model, element, scope, name, wanted)
        return self._writer.publish(name, self._types.conformed(value, wanted))

    def _scope(self, model: Model, element: Element) -> Scope:
        names: dict[str, Value] = {}
        for prefix, _, each in model.required(element):
            if each.tag == "inputData" and self._lacks_variables:
                continue
            value = self._values.get(each, Unsupported(msg("a cycle through {name}", name=name_of(each))))
            names[f"{prefix}.{name_of(each)}" if prefix else name_of(each)] = value
            if each.find("variable") is None:
                # Camunda reads a decision by its id, or by the names of its table's outputs.
                outputs = map(name_of, each.findall("decisionTable/output"))
                fields = value.fields if isinstance(value, Record) else dict.fromkeys(outputs, value)
                names |= {each.get("id", ""): value, **fields}
            elif not prefix:
                names.setdefault(name_of(each.find("variable")), value)
        return ChainMap(names)

    def _inside(
        self, model: Model, holder: Element | None, scope: Scope, path: str = "", wanted: Type = ANY
    ) -> Value:
        box = _box_in(holder)
        return None if box is None else self._box(model, box, scope, path, wanted)

    def _box(self, model: Model, box: Element, scope: Scope, path: str = "", wanted: Type = ANY) -> Value:
        """With a `path`, the value is to be a result of that name and type."""
        feel = self._feel

        def part(tag: str, inner: Scope = scope) -> Value:
            return self._inside(model, box.find(tag), inner)

        for each in box.iter() if box.tag == "decisionTable" else [box]:
            language = each.get("expressionLanguage") or model.root.get("expressionLanguage") or "feel"
            if "feel" not in language.lower():
                raise refusal(msg("the expression language {name:.80}", name=language))
        match box.tag:
            case "literalExpression":
                value = feel.evaluate(text_of(box), scope)
            case "decisionTable":
                return Table(box, scope, feel, self._types, partial(self._types.of, model=model)).value()
            case "context":
                value = self._context(model, box, scope, path, wanted)
            case "functionDefinition":
                return self._function(model, box, scope)
            case "invocation":
                bound = {
                    name_of(each.find("parameter")): self._inside(model, each, scope)
                    for each in box.findall("binding")
                }
                value = feel.invoke(spaced(text_of(_box_in(box))), self._inside(model, box, scope), [], bound)
            case "list":
                value = listed(*(self._box(model, each, scope) for each in box if each.tag in _BOXES))
            case "relation":
                value = self._relation(model, box, scope)
            case "conditional":
                value = feel.conditional(feel.strict(part("if")), lambda: part("then"), lambda: part("else"))
            case "filter":
                value = feel.filtered(part("in"), lambda inner: feel.strict(part("match", inner)), scope)
            case _:
                name, is_loop = spaced(box.get("iteratorVariable", "")), box.tag == "for"
                check: Callable[[Value], Value] = (lambda each: each) if is_loop else feel.strict
                elements = feel.lists.mapped(
                    feel.lists.of(part("in")),
                    lambda each: check(
                        part("return" if is_loop else "satisfies", scope.new_child({name: each}))
                    ),
                )
                value = feel.quantified(box.tag, elements)
        return self._types.conformed(value, self._types.of(box, model))

    def _context(self, model: Model, box: Element, scope: Scope, path: str, wanted: Type) -> Value:
        entries, fields = box.findall("contextEntry"), dict[str, Value]()
        if any(entry.find("variable") is None for entry in entries) or wanted.element or wanted.kind:
            path = ""
        for entry in entries:
            inner, variable = scope.new_child(dict(fields)), entry.find("variable")
            if variable is None:
                return self._inside(model, entry, inner)
            name = name_of(variable)
            if name in fields:
                raise refusal(msg("a second name that reads as {name}", name=name))
            below, stated = path and f"{path}.{name}", wanted.fields.get(name, ANY)
            value = self._types.conformed(
                self._inside(model, entry, inner, below, stated), self._types.of(variable, model)
            )
            fields[name] = (
                self._writer.publish(below, self._types.conformed(value, stated))
                if path
                else self._writer.named(value, name)
            )
        return Record(fields, certain=True)

    def _relation(self, model: Model, box: Element, scope: Scope) -> Value:
        names = list(map(name_of, box.findall("column")))
        rows = [
            [self._box(model, each, scope) for each in row if each.tag in _BOXES]
            for row in box.findall("row")
        ]
        for at, row in enumerate(rows, 1):
            if len(row) != len(names):
                raise RuleError(msg("row {row} of its table does not have a cell for each column", row=at))
        return self._writer.table([dict(zip(names, row, strict=True)) for row in rows])

    def _function(self, model: Model, definition: Element, scope: Scope) -> Value:
        kind = next((value for key, value in definition.items() if key.rpartition("}")[2] == "kind"), "FEEL")
        if kind not in ("FEEL", "F"):
            return Unsupported(msg("a function in {kind:.40}", kind=kind))
        parameters = definition.findall("formalParameter")
        types = [self._types.of(each, model) for each in parameters]
        plain = self._feel.function(
            list(map(name_of, parameters)), partial(self._inside, model, definition), scope
        )
        return Function(
            plain.parameters, lambda arguments: plain.call(list(map(self._types.conformed, arguments, types)))
        )


def _box_in(holder: Element | None) -> Element | None:
    return None if holder is None else next((each for each in holder if each.tag in _BOXES), None)
