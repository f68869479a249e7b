"""What every search for misleading rules needs to know of a ruleset, and what it reports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from ruleengine.language import nodes
from ruleengine.language.diagnostics import Diagnostic, Place
from ruleengine.language.printer import printer
from ruleengine.language.values import fold
from ruleengine.structs import dataclass

N = TypeVar("N", bound=nodes.Node)
_LEAVES = frozenset((nodes.Attribute, *nodes.Value.__args__))


class Edit(NamedTuple):
    """Text that replaces what is at a place."""

    place: Place
    text: str


@dataclass(frozen=True)
class Misreading:
    """The `hint` shows how to write each reading. The `edits` make the present reading explicit."""

    message: str
    place: Place
    hint: str
    edits: tuple[Edit, ...]
    # Laying the rule out would hide the doubt, and so choose a reading.
    keep_as_written: bool = False

    @property
    def diagnostic(self) -> Diagnostic:
        return Diagnostic(self.message, self.place, self.hint)


def place_of(node: nodes.Node) -> Place:
    assert node.place is not None
    return node.place


def written(node: nodes.Node) -> str:
    place = place_of(node)
    return place.source.text[place.start : place.end]


def append(node: nodes.Node, text: str) -> Edit:
    place = place_of(node)
    return Edit(Place(place.source, place.end, place.end), text)


class Context:
    def __init__(self, rules: nodes.Statements) -> None:
        self.printer = printer(rules.language)
        self.words = self.printer.words
        self.declarations = rules.declarations
        self.rules = [rule for rule in rules.rules if rule.place]
        self._all_rules = rules.rules
        self.statements = [*(each for each in rules.declarations if each.place), *self.rules]
        self._by_type: defaultdict[type, list[Any]] = defaultdict(list)
        self._gather()

    def _gather(self) -> None:
        """Walks the tree with short cuts for the commonest nodes, since it runs on every ruleset that loads."""
        by_type = self._by_type
        pending: list[Any] = list(self.statements)
        for node in pending:
            kind = type(node)
            if node.place is not None:
                by_type[kind].append(node)
            if kind in _LEAVES:
                continue
            if kind is nodes.Compare:
                pending += node.left, node.right
            elif kind is nodes.And:
                pending += node.operands
            elif kind is nodes.Conclusion:
                pending += node.attribute, node.value
            elif kind is nodes.OneOf:
                pending += node.subject, *node.values
            elif kind is nodes.Rule and node.condition and node.because is None:
                pending += node.condition, *node.conclusions
            else:
                pending += nodes.children(node)

    def every(self, kind: type[N]) -> list[N]:
        """The written nodes of one type."""
        return self._by_type[kind]

    def statement_of(self, node: nodes.Node) -> nodes.Node:
        return self._holders[id(node)]

    @cached_property
    def _holders(self) -> dict[int, nodes.Node]:
        return {id(node): each for each in self.statements for node in nodes.walk(each)}

    def declarations_of(self, kind: type[N]) -> Iterator[N]:
        return (each for each in self.declarations if isinstance(each, kind))

    @cached_property
    def is_basket(self) -> bool:
        return any(self.declarations_of(nodes.BasketDeclaration))

    @cached_property
    def declared(self) -> set[str]:
        """The folded names that a declaration shows to be attributes."""
        return {
            fold(node.name)
            for each in self.declarations
            if not isinstance(each, nodes.TermDeclaration | nodes.FunctionDeclaration)
            for node in nodes.children(each)
            if isinstance(node, nodes.Attribute)
        }

    @cached_property
    def concluded(self) -> set[str]:
        return {fold(each.attribute.name) for rule in self._all_rules for each in rule.conclusions}

    def is_known(self, attribute: nodes.Attribute) -> bool:
        return (
            self.is_basket or fold(attribute.name) in self.declared or fold(attribute.name) in self.concluded
        )

    def declaration_for(self, attribute: nodes.Attribute) -> str:
        return self.printer.declaration(nodes.AttributeDeclaration(attribute))[0][0]

    def declare(self, attribute: nodes.Attribute) -> Edit:
        """Declares an attribute on a line before the statement that names it."""
        place = place_of(self.statement_of(attribute))
        return Edit(Place(place.source, place.start, place.start), f"{self.declaration_for(attribute)}\n")
