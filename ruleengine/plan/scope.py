"""The attributes of a ruleset, and what its declarations say of them."""

from __future__ import annotations

from collections.abc import Iterator

from ruleengine.language import ast
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.printer import print_attribute
from ruleengine.language.values import Kind, fold, held_as_number, plain_number
from ruleengine.plan.lists import Lists, held_cells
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
_CLASHING_ROLES = ({ast.Role.OPTIONAL, ast.Role.REQUIRED}, {ast.Role.OBSERVED, ast.Role.CALCULATED})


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
        self.functions = {
            fold(d.name): d for d in rules.declarations if isinstance(d, ast.FunctionDeclaration)
        }
        self.lists = Lists(rules.declarations, self.attribute)
        # The slots to which some new item gives a value.
        self.fields: set[int] = set()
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
        if known := self._by_spelling.get(node.name):
            return known
        item, key = self.lists.split(node.name)
        # Every name for an item reads the same attributes.
        path = f"{item.items.names[0].name}{'.' * bool(key)}{key}" if item else node.name
        name, *others = self.names.learn(path)
        if others:
            self.fault(
                msg(
                    "{node} could be {names}",
                    node=node.name,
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

    def is_flag(self, attribute: Attribute) -> bool:
        conclusions = self.conclusions.get(attribute.slot, [])
        return bool(conclusions) and all(
            isinstance(conclusion.value, ast.Boolean) and conclusion.value.value for conclusion in conclusions
        )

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
        if self.lists and self.basket:
            raise RuleError(
                msg("a basket ruleset cannot have lists or tables"),
                hint=msg("keep them in a ruleset of their own"),
            )
        self.lists.declare_all()
        for declaration in declarations:
            if isinstance(declaration, ast.AttributeDeclaration):
                if not self.lists.split(declaration.attribute.name)[0]:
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
            if attribute.owner or attribute.items:
                self._describe_in_list(attribute)
        if self.lists:
            self._find_plain_lists()
            self._refuse_misnamed_items()

    def _find_plain_lists(self) -> None:
        """Those to which rules add plain values. Such an item has nowhere to hold an attribute."""
        for attribute in self.attributes.values():
            if attribute.owner and not attribute.key and attribute.slot in self.fields:
                attribute.owner.is_plain = True
        for attribute in self.attributes.values():
            if attribute.owner and attribute.owner.is_plain and attribute.key:
                item = attribute.owner.names[0].name
                self.fault(
                    msg("a new {item} is a plain value, so it has no {key}", item=item, key=attribute.key),
                    attribute.place,
                    msg("give the value a name too, as in {form}", form=f"{item}(x = 5)"),
                )

    def _refuse_misnamed_items(self) -> None:
        """A list's name before a point would be an input of its own, and an item's name is no attribute of the case."""
        lists = {fold(each.name): each.items for each in self.attributes.values() if each.items}
        faults = len(self.faults)
        for attribute in self.attributes.values():
            holder, _, key = attribute.name.rpartition(".")
            items = lists.get(fold(holder))
            if items and items is not attribute.owner:
                form = print_attribute(f"{items.names[0].name}.{key}")
                message = msg(
                    "{name} is a list, and {key} belongs to each of its items", name=holder, key=key
                )
                self.fault(message, attribute.place, msg("write {form}", form=form))
        for conclusion in (each for rule in self.rules.rules for each in rule.conclusions):
            name = conclusion.attribute.name
            item, key = self.lists.split(name)
            if not item or key or isinstance(conclusion.value, ast.NewItem):
                continue
            is_table = item.items.columns is not None
            if is_table or any(each.owner is item.items and each.key for each in self.attributes.values()):
                self.faults = [each for each in self.faults if each.place != conclusion.place]
                message = (
                    msg("{name} names a row of a table, so it cannot be concluded too", name=name)
                    if is_table
                    else msg("{name} names an item of a list, so it cannot be concluded too", name=name)
                )
                other = print_attribute(f"{name}_final" if self.rules.language == "es" else f"chosen_{name}")
                self.fault(
                    message,
                    conclusion.place,
                    msg("give the conclusion another name, such as {name}", name=other),
                )
                faults = -1
        if len(self.faults) > faults:
            self.raise_faults()

    def _gather_rule(self, rule: ast.Rule) -> None:
        self._note_reads(rule.condition)
        for conclusion in rule.conclusions:
            attribute = self.concluded(conclusion)
            self.conclusions.setdefault(attribute.slot, []).append(conclusion)
            if isinstance(conclusion.value, ast.NewItem):
                assert attribute.items
                attribute.items.made = True
                self.fields.update(self.attribute(each.attribute).slot for each in fields_of(conclusion))
            elif attribute.items:
                hint = msg("conclude an attribute of its items, or add to it with NUEVO (NEW)")
                self.fault(
                    msg(
                        "{attribute} is a list of items, so it cannot take a value", attribute=attribute.name
                    ),
                    conclusion.place,
                    hint,
                )
            if not isinstance(conclusion.value, ast.Value):
                self._note_reads(conclusion.value)
        if isinstance(rule.because, ast.Template):
            self._note_reads(rule.because, needed=False)

    def _note_reads(self, root: ast.Node | None, needed: bool = True) -> None:
        counted: set[int] = set()
        for node in ast.walk(root) if root and self.lists else ():
            if isinstance(node, ast.Aggregate) and node.reduction is ast.Reduction.COUNT:
                counted.add(id(node.argument))
            elif isinstance(node, ast.Call) and node.function == "position":
                counted.update(map(id, node.arguments))
        for node in attributes_in(root):
            if id(node) not in counted or not self.is_item(node):
                self.attribute(node).read |= needed

    def _describe_in_list(self, attribute: Attribute) -> None:
        owner, concluded = attribute.owner, self.conclusions.get(attribute.slot)
        if attribute.items and (
            declared := self.declared.get(attribute.slot) or self.strategies.get(attribute.slot)
        ):
            hint = msg("declare the attributes of its items instead; rules add items with NUEVO (NEW)")
            self.fault(
                msg(
                    "{attribute} is a list of items, so it has no kind or strategy", attribute=attribute.name
                ),
                declared.place,
                hint,
            )
        table = owner if owner and owner.columns is not None else attribute.items
        if table and table.columns is not None:
            attribute.roles = frozenset()
            if concluded:
                hint = msg("conclude an attribute of the case, from the row's columns")
                self.fault(
                    msg("rules cannot change the table {attribute}", attribute=table.attribute.name),
                    concluded[0].place,
                    hint,
                )
            if owner:
                column = self.lists.column(attribute)
                attribute.kind = attribute.kind or column.kind or Kind.TEXT
                table.columns[attribute.slot] = cells = held_cells(column, attribute)
                attribute.roles = frozenset([ast.Role.OPTIONAL] * (None in cells))
        elif attribute.items and attribute.items.made:
            attribute.roles = frozenset([ast.Role.CALCULATED])
        elif owner and owner.made and attribute.slot in self.fields:
            attribute.roles = frozenset([ast.Role.OPTIONAL, ast.Role.OBSERVED])
        elif owner and owner.made:
            attribute.roles = attribute.roles - {ast.Role.OBSERVED, ast.Role.REQUIRED} | {ast.Role.CALCULATED}
            if not concluded:
                given = (
                    each.key
                    for each in self.attributes.values()
                    if each.slot in self.fields and each.owner is owner
                )
                message = msg(
                    "no rule gives a new {names} its {key}",
                    names=owner.names[0].name,
                    key=attribute.key or msg("value"),
                )
                self.fault(message, attribute.place, did_you_mean(attribute.key, given))

    def _declare(self, declaration: ast.AttributeDeclaration) -> None:
        attribute = self.attribute(declaration.attribute)
        earlier = self.declared.setdefault(attribute.slot, declaration)
        if earlier != declaration:
            also = (msg("it is first declared here"), earlier.place)
            self.fault(
                msg("{attribute} is declared twice", attribute=attribute.name),
                declaration.place,
                msg("keep one declaration"),
                also,
            )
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
                msg(
                    "these bounds do not fit {attribute}, which is declared as {kind}",
                    attribute=attribute.name,
                    kind=attribute.kind,
                ),
                low.place,
            )
        elif attribute.bounds[0] > attribute.bounds[1]:
            self.fault(
                msg("no value of {attribute} lies between these bounds", attribute=attribute.name),
                low.place,
                msg("put the lower one first"),
            )

    def _give_role(self, attribute: Attribute, role: ast.Role, place: Place | None) -> None:
        attribute.roles |= {role}
        for pair in _CLASHING_ROLES:
            if role in pair and pair <= attribute.roles:
                self.fault(
                    msg(
                        "{attribute} cannot be both {pair}",
                        attribute=attribute.name,
                        pair=join_messages(msg(" and "), sorted(pair)),
                    ),
                    place,
                    msg("keep one"),
                )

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
                also = (msg("the other is chosen here"), earlier.place)
                self.fault(
                    msg("{node} has two strategies", node=node.name if node else msg("the ruleset")),
                    declaration.place,
                    msg("keep one"),
                    also,
                )

    def _define_term(self, term: ast.TermDeclaration) -> None:
        for node in attributes_in(term.condition):
            attribute = self.attribute(node)
            earlier = self.terms.setdefault((attribute.slot, fold(term.name)), term)
            if earlier != term:
                also = (msg("it is first defined here"), earlier.place)
                self.fault(
                    msg(
                        "the term {term} is defined twice for {attribute}",
                        term=term.name,
                        attribute=attribute.name,
                    ),
                    term.place,
                    msg("keep one"),
                    also,
                )
