"""The attributes of a ruleset, what its declarations say of them, and the faults found so far."""

from __future__ import annotations

from collections.abc import Iterator

from ruleengine.language import ast
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import Kind, fold, held_as_number, plain_number
from ruleengine.plan.lists import Lists
from ruleengine.plan.model import Attribute, Scalar
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.vocabulary import Vocabulary

MOST_FAULTS = 50
KIND_OF_LITERAL = {
    ast.Number: Kind.NUMBER,
    ast.Text: Kind.TEXT,
    ast.Boolean: Kind.BOOLEAN,
    ast.Date: Kind.DATE,
    ast.Time: Kind.TIME,
    ast.Instant: Kind.DATETIME,
}


def literal(node: ast.Value) -> Scalar:
    return node.value if isinstance(node, (ast.Text, ast.Boolean)) else held_as_number(node.value)


def as_text(value: ast.Value) -> str:
    return str(plain_number(value.value) if isinstance(value, ast.Number) else value.value)


def attributes_in(root: ast.Node | None, aggregates: bool = True) -> Iterator[ast.Attribute]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Attribute):
            yield node
        elif isinstance(node, ast.Compare):
            if type(node.left) is ast.Attribute and type(node.right) in (ast.Number, ast.Text):
                yield node.left
            else:
                waiting += (node.right, node.left)
        elif isinstance(node, (ast.And, ast.Or, ast.Arithmetic)):
            waiting += reversed(node.operands)
        elif isinstance(node, ast.OneOf):
            waiting.append(node.subject)
        elif node and not isinstance(node, ast.Value) and (aggregates or not isinstance(node, ast.Aggregate)):
            waiting += reversed(list(ast.children(node)))


def fields_of(conclusion: ast.Conclusion) -> list[ast.Conclusion]:
    """Each value of a new item, as a conclusion about that item."""
    assert isinstance(conclusion.value, ast.NewItem)
    item = conclusion.attribute.name
    return [
        ast.Conclusion(
            ast.Attribute(f"{item}.{each.name}" if each.name else item, place=each.place),
            each.value,
            "is",
            place=each.place,
        )
        for each in conclusion.value.fields
    ]


class Scope:
    """`declarations.scope_of` fills it in. Faults are kept and raised together, so that one pass reports several."""

    def __init__(self, rules: ast.RuleSet) -> None:
        self.rules = rules
        self.faults: list[Diagnostic] = []
        self.names = Vocabulary()
        self.attributes: dict[str, Attribute] = {}
        self.declared: dict[int, ast.AttributeDeclaration] = {}
        self.conclusions: dict[int, list[ast.Conclusion]] = {}
        # The slots that rules only ever conclude as true.
        self.flags: set[int] = set()
        self.terms: dict[tuple[int, str], ast.TermDeclaration] = {}
        self.hierarchy: dict[str, list[ast.HierarchyDeclaration]] = {}
        self.in_hierarchy: set[str] = set()
        self.strategies: dict[int | None, ast.StrategyDeclaration] = {}
        self.basket = any(
            isinstance(declaration, ast.BasketDeclaration) for declaration in rules.declarations
        )
        self._by_spelling: dict[str, Attribute] = {}
        self.functions = {
            fold(d.name): d for d in rules.declarations if isinstance(d, ast.FunctionDeclaration)
        }
        self.lists = Lists(rules.declarations, self.attribute)
        # The slots to which some new item gives a value.
        self.fields: set[int] = set()

    def fault(
        self,
        message: str,
        place: Place | None,
        hint: str | None = None,
        also: tuple[str, Place | None] = ("", None),
    ) -> None:
        fault = Diagnostic(message, place, hint, ((also[0], also[1]),) if also[1] else ())
        if fault not in self.faults:
            self.faults.append(fault)
        if len(self.faults) >= MOST_FAULTS:
            self.raise_faults()

    def raise_faults(self) -> None:
        def position(fault: Diagnostic) -> tuple[str, int]:
            return (fault.place.file, fault.place.start) if isinstance(fault.place, Place) else ("", 0)

        if self.faults:
            raise RuleError(*sorted(self.faults, key=position))

    def attribute(self, node: ast.Attribute) -> Attribute:
        if known := self._by_spelling.get(node.name):
            return known
        item, key = self.lists.split(node.name)
        # Every name for an item reads the same attributes.
        path = f"{item.items.names[0].name}{'.' * bool(key)}{key}" if item else node.name
        name, *others = self.names.learn(path)
        if others:
            self.fault(
                msg(
                    "{name} could be {names}",
                    name=node.name,
                    names=join_messages(msg(" or "), [name, *others]),
                ),
                node.place,
                msg("spell it as declared"),
            )
        if name not in self.attributes:
            self.attributes[name] = Attribute(name, len(self.attributes), node.place)
            if item:
                self.attributes[name].owner, self.attributes[name].key = item.items, name.partition(".")[2]
        self._by_spelling[node.name] = self.attributes[name]
        return self.attributes[name]

    def concluded(self, conclusion: ast.Conclusion) -> Attribute:
        """What a conclusion settles. For a new item that is its list."""
        if type(conclusion.value) is ast.NewItem and (item := self.lists.split(conclusion.attribute.name)[0]):
            return item.items.attribute
        return self.attribute(conclusion.attribute)

    def is_item(self, node: ast.Node) -> bool:
        """Whether the node is just the name of an item, or of a table's row."""
        return (
            isinstance(node, ast.Attribute) and "." not in node.name and bool(self.lists.split(node.name)[0])
        )

    def counted_whole(self, node: ast.Node) -> bool:
        """Whether `cuenta` of this counts items or a list's values, rather than testing it."""
        if self.is_item(node) or not isinstance(node, ast.Attribute):
            return self.is_item(node)
        return self.attribute(node).is_list or bool(self.attribute(node).items)

    def terms_in(self, root: ast.Node | None) -> Iterator[tuple[ast.Attribute, ast.TermDeclaration]]:
        """Each use of a term outside any aggregate, with its subject."""
        waiting = [root] if root and self.terms else []
        for node in waiting:
            if isinstance(node, (ast.Compare, ast.OneOf)):
                subject, *values = (
                    (node.left, node.right) if isinstance(node, ast.Compare) else (node.subject, *node.values)
                )
                found = (self.term(subject, value) for value in values)
                yield from ((subject, term) for term in found if term and isinstance(subject, ast.Attribute))
            elif isinstance(node, (ast.And, ast.Or, ast.Not)):
                waiting += ast.children(node)

    def strategy(self, attribute: Attribute) -> ast.Strategy:
        if attribute.items:
            return ast.Strategy.SUM
        declaration = self.strategies.get(attribute.slot, self.strategies.get(None))
        if declaration is None:
            return ast.Strategy.ORDER
        strategy = declaration.strategy
        gathers = strategy is ast.Strategy.ALL or STRATEGIES[strategy].kinds
        # A flag has one value, so there is nothing for the file's strategy to add up or to list.
        return (
            ast.Strategy.ORDER
            if gathers and not declaration.attributes and attribute.slot in self.flags
            else strategy
        )

    def term(self, subject: ast.Expression, value: ast.Expression) -> ast.TermDeclaration | None:
        if self.terms and isinstance(subject, ast.Attribute) and isinstance(value, ast.Text):
            return self.terms.get((self.attribute(subject).slot, fold(value.value)))
        return None

    def below(self, word: str) -> list[str]:
        """Every word under this one in the hierarchies."""
        found: dict[str, str] = {}
        waiting = [word]
        for parent in waiting:
            for declaration in self.hierarchy.get(fold(parent), ()):
                fresh = {fold(child): child for child in declaration.children if fold(child) not in found}
                found.update(fresh)
                waiting += fresh.values()
        return list(found.values())
