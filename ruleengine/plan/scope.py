"""The attributes of a ruleset, and what its declarations say of them."""

from __future__ import annotations

from collections.abc import Iterator

from ruleengine.language import ast
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError
from ruleengine.language.values import Kind, fold, plain_number, to_days
from ruleengine.plan.model import Attribute, Scalar
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.unsupported import refuse_unsupported
from ruleengine.plan.vocabulary import Vocabulary

MOST_FAULTS = 50
KIND_OF_LITERAL = {
    ast.Number: Kind.NUMBER,
    ast.Text: Kind.TEXT,
    ast.Boolean: Kind.BOOLEAN,
    ast.Date: Kind.DATE,
}
_CLASHING_ROLES = ({ast.Role.OPTIONAL, ast.Role.REQUIRED}, {ast.Role.OBSERVED, ast.Role.CALCULATED})


def literal(node: ast.Value) -> Scalar:
    if isinstance(node, ast.Date):
        return to_days(node.value)
    assert not isinstance(node, ast.Time | ast.Instant)
    return node.value + 0.0 if isinstance(node, ast.Number) else node.value


def as_text(value: ast.Value) -> str:
    return str(plain_number(value.value) if isinstance(value, ast.Number) else value.value)


def attributes_in(root: ast.Condition | ast.Expression | None) -> Iterator[ast.Attribute]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Attribute):
            yield node
        elif isinstance(node, ast.Compare):
            waiting += (node.right, node.left)
        elif isinstance(node, (ast.And, ast.Or, ast.Arithmetic)):
            waiting += reversed(node.operands)
        elif isinstance(node, (ast.OneOf, ast.Unknown)):
            waiting.append(node.subject)
        elif isinstance(node, ast.InfixTest):
            waiting += (node.argument, node.subject)
        elif isinstance(node, ast.Between):
            waiting += (node.high, node.low, node.subject)
        elif isinstance(node, (ast.Not, ast.Negate)):
            waiting.append(node.operand)
        elif isinstance(node, ast.Call):
            waiting += reversed(node.arguments)


class Scope:
    """Gathers faults rather than raising them, so that one pass reports several."""

    def __init__(self, rules: ast.RuleSet) -> None:
        self.rules = rules
        self.faults: list[Diagnostic] = []
        self.names = Vocabulary()
        self.attributes: dict[str, Attribute] = {}
        self.declared: dict[int, ast.AttributeDeclaration] = {}
        self.conclusions: dict[int, list[ast.Conclusion]] = {}
        self.terms: dict[tuple[int, str], ast.TermDeclaration] = {}
        self.hierarchy: dict[str, list[ast.HierarchyDeclaration]] = {}
        self.in_hierarchy: set[str] = set()
        self.strategies: dict[int | None, ast.StrategyDeclaration] = {}
        self.basket = any(
            isinstance(declaration, ast.BasketDeclaration) for declaration in rules.declarations
        )
        self._by_spelling: dict[str, Attribute] = {}
        refuse_unsupported(rules)
        self._gather()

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
        if node.name in self._by_spelling:
            return self._by_spelling[node.name]
        name, *others = self.names.learn(node.name)
        if others:
            self.fault(
                f"{node.name} could be {' or '.join([name, *others])}", node.place, "spell it as declared"
            )
        if name not in self.attributes:
            self.attributes[name] = Attribute(name, len(self.attributes), node.place)
        self._by_spelling[node.name] = self.attributes[name]
        return self.attributes[name]

    def is_flag(self, attribute: Attribute) -> bool:
        conclusions = self.conclusions.get(attribute.slot, [])
        return bool(conclusions) and all(
            isinstance(conclusion.value, ast.Boolean) and conclusion.value.value for conclusion in conclusions
        )

    def strategy(self, attribute: Attribute) -> ast.Strategy:
        declaration = self.strategies.get(attribute.slot, self.strategies.get(None))
        if declaration is None:
            return ast.Strategy.ORDER
        strategy = declaration.strategy
        gathers = strategy is ast.Strategy.ALL or STRATEGIES[strategy].kinds
        # A flag has one value, so there is nothing for the file's strategy to add up or to list.
        return (
            ast.Strategy.ORDER
            if gathers and not declaration.attributes and self.is_flag(attribute)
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

    def _gather(self) -> None:
        declarations = self.rules.declarations
        for declaration in declarations:
            if isinstance(declaration, ast.AttributeDeclaration):
                self.names.declare(declaration.attribute.name)
                self._declare(declaration)
        for declaration in declarations:
            if isinstance(declaration, ast.StrategyDeclaration):
                self._choose_strategy(declaration)
            elif isinstance(declaration, ast.TermDeclaration):
                self._define_term(declaration)
            elif isinstance(declaration, ast.HierarchyDeclaration):
                self.hierarchy.setdefault(fold(declaration.parent), []).append(declaration)
                self.in_hierarchy.update(map(fold, (declaration.parent, *declaration.children)))
            elif isinstance(declaration, ast.RoleDeclaration):
                for node in declaration.attributes:
                    self._give_role(self.attribute(node), declaration.role, node.place)
        for rule in self.rules.rules:
            self._gather_rule(rule)
        for declaration in declarations:
            if isinstance(declaration, ast.RoleDeclaration) and not declaration.attributes:
                self._give_role_to_all(declaration.role)
        for attribute in self.attributes.values():
            attribute.is_list = (
                attribute.slot in self.conclusions or attribute.slot in self.strategies
            ) and self.strategy(attribute) is ast.Strategy.ALL

    def _gather_rule(self, rule: ast.Rule) -> None:
        for node in attributes_in(rule.condition):
            self.attribute(node).read = True
        for conclusion in rule.conclusions:
            self.conclusions.setdefault(self.attribute(conclusion.attribute).slot, []).append(conclusion)
            for node in attributes_in(conclusion.value):
                self.attribute(node).read = True

    def _declare(self, declaration: ast.AttributeDeclaration) -> None:
        attribute = self.attribute(declaration.attribute)
        earlier = self.declared.setdefault(attribute.slot, declaration)
        if earlier != declaration:
            also = ("it is first declared here", earlier.place)
            self.fault(f"{attribute.name} is declared twice", declaration.place, "keep one declaration", also)
            return
        for role in declaration.roles:
            self._give_role(attribute, role, declaration.place)
        attribute.whole = declaration.kind is Kind.INTEGER
        attribute.kind = Kind.NUMBER if attribute.whole else declaration.kind
        if declaration.bounds:
            self._bound(attribute, *declaration.bounds)
        if declaration.values:
            kinds = {KIND_OF_LITERAL[type(value)] for value in declaration.values}
            attribute.kind = attribute.kind or (kinds.pop() if len(kinds) == 1 else Kind.TEXT)
            is_text = attribute.kind is Kind.TEXT
            listed = (
                attribute.vocabulary.declare(as_text(v)) if is_text else literal(v)
                for v in declaration.values
            )
            attribute.listed = tuple(dict.fromkeys(listed))
            attribute.closed = not declaration.open

    def _bound(self, attribute: Attribute, low: ast.Bound, high: ast.Bound) -> None:
        attribute.kind = attribute.kind or KIND_OF_LITERAL[type(low)]
        attribute.bounds = (float(literal(low)), float(literal(high)))
        if {KIND_OF_LITERAL[type(low)], KIND_OF_LITERAL[type(high)]} != {attribute.kind}:
            self.fault(
                f"these bounds do not fit {attribute.name}, which is declared as {attribute.kind}", low.place
            )
        elif attribute.bounds[0] > attribute.bounds[1]:
            self.fault(
                f"no value of {attribute.name} lies between these bounds",
                low.place,
                "put the lower one first",
            )

    def _give_role(self, attribute: Attribute, role: ast.Role, place: Place | None) -> None:
        attribute.roles |= {role}
        for pair in _CLASHING_ROLES:
            if role in pair and pair <= attribute.roles:
                self.fault(f"{attribute.name} cannot be both {' and '.join(sorted(pair))}", place, "keep one")

    def _give_role_to_all(self, role: ast.Role) -> None:
        pair = next(pair for pair in _CLASHING_ROLES if role in pair)
        for attribute in self.attributes.values():
            concluded = attribute.slot in self.conclusions
            if not pair & attribute.roles and not (role is ast.Role.REQUIRED and concluded):
                attribute.roles |= {role}

    def _choose_strategy(self, declaration: ast.StrategyDeclaration) -> None:
        for node in declaration.attributes or (None,):
            earlier = self.strategies.setdefault(self.attribute(node).slot if node else None, declaration)
            if earlier.strategy is not declaration.strategy:
                also = ("the other is chosen here", earlier.place)
                self.fault(
                    f"{node.name if node else 'the ruleset'} has two strategies",
                    declaration.place,
                    "keep one",
                    also,
                )

    def _define_term(self, term: ast.TermDeclaration) -> None:
        for node in attributes_in(term.condition):
            attribute = self.attribute(node)
            earlier = self.terms.setdefault((attribute.slot, fold(term.name)), term)
            if earlier != term:
                also = ("it is first defined here", earlier.place)
                self.fault(
                    f"the term {term.name} is defined twice for {attribute.name}",
                    term.place,
                    "keep one",
                    also,
                )
