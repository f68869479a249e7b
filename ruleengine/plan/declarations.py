"""Fills a scope from the declarations, and from the attributes that the rules name."""

from __future__ import annotations

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place, RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.list_attributes import describe_in_list, find_plain_lists, refuse_misnamed_items
from ruleengine.plan.model import Attribute
from ruleengine.plan.scope import KIND_OF_LITERAL, Scope, as_text, attributes_in, fields_of, literal

_TRUE = ast.Boolean(True)
_CLASHING_ROLES = ({ast.Role.OPTIONAL, ast.Role.REQUIRED}, {ast.Role.OBSERVED, ast.Role.CALCULATED})


def scope_of(rules: ast.RuleSet) -> Scope:
    scope, declarations = Scope(rules), rules.declarations
    if scope.lists and scope.basket:
        raise RuleError(
            msg("a basket ruleset cannot have lists or tables"),
            hint=msg("keep them in a ruleset of their own"),
        )
    scope.lists.declare_all()
    for declaration in declarations:
        if isinstance(declaration, ast.AttributeDeclaration):
            if not scope.lists.split(declaration.attribute.name)[0]:
                scope.names.declare(declaration.attribute.name)
            _declare(scope, declaration)
    for declaration in declarations:
        if isinstance(declaration, ast.StrategyDeclaration):
            _choose_strategy(scope, declaration)
        elif isinstance(declaration, ast.TermDeclaration):
            _define_term(scope, declaration)
        elif isinstance(declaration, ast.HierarchyDeclaration):
            scope.hierarchy.setdefault(fold(declaration.parent), []).append(declaration)
            scope.in_hierarchy.update(map(fold, (declaration.parent, *declaration.children)))
        elif isinstance(declaration, ast.RoleDeclaration):
            for node in declaration.attributes:
                _give_role(scope, scope.attribute(node), declaration.role, node.place)
    for rule in scope.rules.rules:
        _gather_rule(scope, rule)
    scope.flags = {
        slot
        for slot, conclusions in scope.conclusions.items()
        if all(each.value == _TRUE for each in conclusions)
    }
    for declaration in declarations:
        if isinstance(declaration, ast.RoleDeclaration) and not declaration.attributes:
            _give_role_to_all(scope, declaration.role)
    for attribute in scope.attributes.values():
        attribute.is_list = (
            attribute.slot in scope.conclusions or attribute.slot in scope.strategies
        ) and scope.strategy(attribute) is ast.Strategy.ALL
        if attribute.owner or attribute.items:
            describe_in_list(scope, attribute)
    if scope.lists:
        find_plain_lists(scope)
        refuse_misnamed_items(scope)
    return scope


def _gather_rule(scope: Scope, rule: ast.Rule) -> None:
    _note_reads(scope, rule.condition)
    for conclusion in rule.conclusions:
        attribute = scope.concluded(conclusion)
        scope.conclusions.setdefault(attribute.slot, []).append(conclusion)
        if isinstance(conclusion.value, ast.NewItem):
            assert attribute.items
            attribute.items.made = True
            scope.fields.update(scope.attribute(each.attribute).slot for each in fields_of(conclusion))
        elif attribute.items:
            hint = msg("conclude an attribute of its items, or add to it with NUEVO (NEW)")
            scope.fault(
                msg("{attribute} is a list of items, so it cannot take a value", attribute=attribute.name),
                conclusion.place,
                hint,
            )
        if not isinstance(conclusion.value, ast.Value):
            _note_reads(scope, conclusion.value)
    if isinstance(rule.because, ast.Template):
        _note_reads(scope, rule.because, needed=False)


def _note_reads(scope: Scope, root: ast.Node | None, needed: bool = True) -> None:
    counted: set[int] = set()
    for node in ast.walk(root) if root and scope.lists else ():
        if isinstance(node, ast.Aggregate) and node.reduction is ast.Reduction.COUNT:
            counted.add(id(node.argument))
        elif isinstance(node, ast.Call) and node.function == "position":
            counted.update(map(id, node.arguments))
    for node in attributes_in(root):
        if id(node) not in counted or not scope.is_item(node):
            scope.attribute(node).read |= needed


def _declare(scope: Scope, declaration: ast.AttributeDeclaration) -> None:
    attribute = scope.attribute(declaration.attribute)
    earlier = scope.declared.setdefault(attribute.slot, declaration)
    if earlier != declaration:
        also = (msg("it is first declared here"), earlier.place)
        scope.fault(
            msg("{attribute} is declared twice", attribute=attribute.name),
            declaration.place,
            msg("keep one declaration"),
            also,
        )
        return
    for role in declaration.roles:
        _give_role(scope, attribute, role, declaration.place)
    attribute.whole = declaration.kind is Kind.INTEGER
    attribute.kind = Kind.NUMBER if attribute.whole else declaration.kind
    if declaration.bounds:
        _bound(scope, attribute, *declaration.bounds)
    if declaration.values:
        kinds = {KIND_OF_LITERAL[type(value)] for value in declaration.values}
        attribute.kind = attribute.kind or (kinds.pop() if len(kinds) == 1 else Kind.TEXT)
        is_text = attribute.kind is Kind.TEXT
        listed = (
            attribute.vocabulary.declare(as_text(v)) if is_text else literal(v) for v in declaration.values
        )
        attribute.listed = tuple(dict.fromkeys(listed))
        attribute.closed = not declaration.open


def _bound(scope: Scope, attribute: Attribute, low: ast.Bound, high: ast.Bound) -> None:
    attribute.kind = attribute.kind or KIND_OF_LITERAL[type(low)]
    attribute.bounds = (float(literal(low)), float(literal(high)))
    if {KIND_OF_LITERAL[type(low)], KIND_OF_LITERAL[type(high)]} != {attribute.kind}:
        scope.fault(
            msg(
                "these bounds do not fit {attribute}, which is declared as {kind}",
                attribute=attribute.name,
                kind=attribute.kind,
            ),
            low.place,
        )
    elif attribute.bounds[0] > attribute.bounds[1]:
        scope.fault(
            msg("no value of {attribute} lies between these bounds", attribute=attribute.name),
            low.place,
            msg("put the lower one first"),
        )


def _give_role(scope: Scope, attribute: Attribute, role: ast.Role, place: Place | None) -> None:
    attribute.roles |= {role}
    for pair in _CLASHING_ROLES:
        if role in pair and pair <= attribute.roles:
            scope.fault(
                msg(
                    "{attribute} cannot be both {roles}",
                    attribute=attribute.name,
                    roles=join_messages(msg(" and "), sorted(pair)),
                ),
                place,
                msg("keep one"),
            )


def _give_role_to_all(scope: Scope, role: ast.Role) -> None:
    pair = next(pair for pair in _CLASHING_ROLES if role in pair)
    for attribute in scope.attributes.values():
        concluded = attribute.slot in scope.conclusions
        if not pair & attribute.roles and not (role is ast.Role.REQUIRED and concluded):
            attribute.roles |= {role}


def _choose_strategy(scope: Scope, declaration: ast.StrategyDeclaration) -> None:
    for node in declaration.attributes or (None,):
        earlier = scope.strategies.setdefault(scope.attribute(node).slot if node else None, declaration)
        if earlier.strategy is not declaration.strategy:
            also = (msg("the other is chosen here"), earlier.place)
            scope.fault(
                msg("{name} has two strategies", name=node.name if node else msg("the ruleset")),
                declaration.place,
                msg("keep one"),
                also,
            )


def _define_term(scope: Scope, term: ast.TermDeclaration) -> None:
    for node in attributes_in(term.condition):
        attribute = scope.attribute(node)
        earlier = scope.terms.setdefault((attribute.slot, fold(term.name)), term)
        if earlier != term:
            also = (msg("it is first defined here"), earlier.place)
            scope.fault(
                msg(
                    "the term {term} is defined twice for {attribute}",
                    term=term.name,
                    attribute=attribute.name,
                ),
                term.place,
                msg("keep one"),
                also,
            )
