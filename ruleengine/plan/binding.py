"""Which items a rule or an aggregate goes through, and the ways of naming items that are refused."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place
from ruleengine.language.keywords import spell, spell_function
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_condition, print_expression
from ruleengine.language.values import fold
from ruleengine.plan import model
from ruleengine.plan.item_hints import for_aggregate
from ruleengine.plan.model import Attribute, Branch, Condition, ItemName
from ruleengine.plan.scope import Scope, attributes_in
from ruleengine.plan.walks import slots_in, tests_in

MOST_ITEMS_MATCHED = 6


def items_read(slots: Sequence[Attribute], slot: int) -> tuple[ItemName, ...]:
    """The items that must be bound to read a slot."""
    attribute = slots[slot]
    match attribute.stands_for:
        case model.Alias(item=item) | model.Position(item=item):
            return (item,)
        case model.Aggregate(bound=bound):
            return bound
        case model.Probability(slot=inner) | model.Size(slot=inner):
            return items_read(slots, inner)
    return (attribute.owner.names[0],) if attribute.owner else ()


def in_order(items: Iterable[ItemName]) -> tuple[ItemName, ...]:
    """With their containers, each once and after those. Tables come last, so that an index can find their rows."""
    found = dict.fromkeys(each for item in items for each in item.chain)
    return tuple(sorted(found, key=lambda item: item.items.columns is not None))


class Binder:
    def __init__(self, scope: Scope, slots: Sequence[Attribute]) -> None:
        self._scope, self._slots = scope, slots

    def _word(self, *keywords: str) -> str:
        return " ".join(spell(each, self._scope.rules.language) for each in keywords)

    def named_in(self, *roots: ast.Node | None) -> list[ItemName]:
        """The items that these nodes name outside any aggregate, also through terms."""
        found: dict[ItemName | None, None] = {}
        waiting: list[tuple[ast.Node | None, model.ItemList | None]] = [(root, None) for root in roots]
        terms: set[int] = set()
        for root, renamed in waiting:
            for node in attributes_in(root, aggregates=False):
                item = self._scope.lists.split(node.name)[0]
                found[None if item and item.items is renamed else item] = None
            for subject, term in self._scope.terms_in(root):
                if id(term) not in terms:
                    terms.add(id(term))
                    waiting.append((term.condition, self._scope.attribute(subject).owner))
        return [item for item in found if item]

    def range_of(self, node: ast.Aggregate, bound: Collection[ItemName]) -> tuple[ItemName, ...]:
        """The items that an aggregate goes through, outermost first."""
        fault, text = self._scope.fault, print_expression(node, self._scope.rules.language)
        first, named = self.named_in(node.argument), self.named_in(node.argument, node.where)
        free = [item for item in named if item not in bound]
        candidates = free or first or named
        if not candidates:
            hint = msg(
                "name an item in it; for a figure about each item, conclude an attribute of that item first"
            )
            lists = [each.items for each in self._slots if each.items and each.items.columns is None]
            if not any(isinstance(each, ast.Aggregate) for each in ast.walk(node.argument)):
                hint = for_aggregate(node, lists, self._scope.rules.language) or hint
            elif inner := next(
                (each for each in ast.walk(node.argument) if isinstance(each, ast.Aggregate)), None
            ):
                holder = next(
                    (item.container for item in self.named_in(inner.argument) if item.container), None
                )
                own = f"{holder.name}.n" if holder else None
                written = print_expression(inner, self._scope.rules.language)
                hint = (
                    msg(
                        "write {always} {name} = {aggregate}, and use {name} here",
                        always=self._word("ALWAYS"),
                        name=own,
                        aggregate=written,
                    )
                    if own
                    else hint
                )
            fault(msg("{text} names no item to go through", text=text), node.place, hint)
            self._scope.raise_faults()
        item = max(candidates, key=lambda each: len(each.chain))
        if other := next((each for each in candidates if each not in item.chain), None):
            hint = msg(
                "conclude an attribute of {item} with an aggregate over {other}, and use that here",
                item=item.name,
                other=other.name,
            )
            fault(
                msg(
                    "{text} names both {item} and {other}, and can go through only one",
                    text=text,
                    item=item.name,
                    other=other.name,
                ),
                node.place,
                hint,
            )
            self._scope.raise_faults()
        if first and item not in first:
            hint = msg(
                "name {item} in the first argument, or test it with {any}(…)",
                item=item.name,
                any=self._word("ANY_ITEM"),
            )
            fault(
                msg(
                    "{text} would count {first} once for each {item}",
                    text=text,
                    first=first[0].name,
                    item=item.name,
                ),
                node.place,
                hint,
            )
        return tuple(each for each in item.chain if each not in bound) or (item,)

    def check_aggregate(self, aggregate: model.Aggregate, afresh: bool, place: Place | None) -> None:
        item, test = aggregate.over[-1], aggregate.test or model.ALWAYS
        every = aggregate.reduction is ast.Reduction.ALL
        whole = model.All((aggregate.where, test))
        self._check_branches(aggregate.where if every else whole, item, place)
        if every and not all(self._reads(each, item) for each in tests_in(test)):
            hint = msg("move that test out of {all}(…)", all=self._word("ALL_ITEM"))
            self._scope.fault(
                msg(
                    "a test here does not depend on {item}, so with no items it is never made", item=item.name
                ),
                place,
                hint,
            )
        for each in tests_in(whole) if afresh else ():
            sides = (
                (set(slots_in(each.left)) & set(slots_in(each.right)))
                if isinstance(each, model.Compare)
                else ()
            )
            if twice := next((slot for slot in sides if self._reads(model.Read(slot), item)), None):
                second = f"{self._word('EACH')} otro {self._word('IN')} {item.items.attribute.name}"
                hint = msg("declare a second name, as in {second}, and go through that", second=second)
                self._scope.fault(
                    msg("{name} is the same item's on both sides of this test", name=self._slots[twice].name),
                    place,
                    hint,
                )
        self.check_empty_cells(whole, place)

    def check_matches(self, branch: Branch, strategy_takes_all: bool) -> None:
        """For a rule that names other items than the one that it concludes about."""
        fault, place = self._scope.fault, branch.source.place
        if len(branch.over) > MOST_ITEMS_MATCHED:
            fault(
                msg(
                    "rule {rule} matches {count} items at once, and the limit is {limit}",
                    rule=branch.name,
                    count=len(branch.over),
                    limit=MOST_ITEMS_MATCHED,
                ),
                place,
                msg("conclude an attribute from some of them first, and test that here"),
            )
            self._scope.raise_faults()
        if branch.source.default:
            hint = msg(
                "write it as an ordinary rule, with {if_} or {always}",
                if_=self._word("IF"),
                always=self._word("ALWAYS"),
            )
            fault(
                msg(
                    "the default {rule} names {item}, so it would not always hold",
                    rule=branch.name,
                    item=branch.over[-1].name,
                ),
                place,
                hint,
            )
        for item in branch.over:
            if not any(item is other.container for other in branch.over):
                self._check_branches(branch.condition, item, place)
                self._check_links(branch, item)
        valued = {
            each
            for slot in slots_in(branch.value)
            for item in items_read(self._slots, slot)
            for each in item.chain
        }
        if not strategy_takes_all and valued.isdisjoint(branch.over):
            some, every = (self._quantified(branch, word) for word in ("ANY_ITEM", "ALL_ITEM"))
            item = branch.over[-1]
            message = msg(
                "rule {rule} does not say whether some or every {item} must meet it",
                rule=branch.name,
                item=item.name,
            )
            fault(
                message, place, msg("write {some} for some, or {every} for every one", some=some, every=every)
            )

    def _quantified(self, branch: Branch, aggregate: str) -> str:
        """The tests on the rule's matches, inside that aggregate."""
        condition = branch.source.condition
        parts = condition.operands if isinstance(condition, ast.And) else (condition,) if condition else ()
        own = [part for part in parts if not set(self.named_in(part)).isdisjoint(branch.over)]
        return f"{self._word(aggregate)}({print_condition(ast.all_of(*own), self._scope.rules.language) if own else '…'})"

    def _reads(self, node: model.Test | model.Expression, item: ItemName) -> bool:
        return any(item in each.chain for slot in slots_in(node) for each in items_read(self._slots, slot))

    def _check_branches(self, condition: Condition, item: ItemName, place: Place | None) -> None:
        def always_tests(part: Condition) -> bool:
            if isinstance(part, (model.All, model.AnyOf)):
                return (any if isinstance(part, model.All) else all)(map(always_tests, part.parts))
            return self._reads(part, item)

        if any(self._reads(test, item) for test in tests_in(condition)) and not always_tests(condition):
            message = msg(
                "a branch of this {or_} does not depend on {item}, so it would count once for each",
                or_=self._word("OR"),
                item=item.name,
            )
            hint = msg(
                "give that branch a rule of its own, or test the items with {any}(…)",
                any=self._word("ANY_ITEM"),
            )
            self._scope.fault(message, place, hint)

    def _check_links(self, branch: Branch, item: ItemName) -> None:
        def is_link(test: model.Test) -> bool:
            return (
                isinstance(test, model.Compare)
                and len({self._reads(model.Read(s), item) for s in slots_in(test)}) > 1
            )

        links = [
            test for test in tests_in(branch.condition) if is_link(test) and isinstance(test, model.Compare)
        ]
        if item.items.columns is not None and links and all(test.relation == "!=" for test in links):
            equal = ast.Compare(links[0].written[0], "=", links[0].written[1])
            hint = msg(
                "write {none}({test})",
                none=self._word("NONE_ITEM"),
                test=print_condition(equal, self._scope.rules.language),
            )
            message = msg(
                "rule {rule} would hold for every other row of {attribute}",
                rule=branch.name,
                attribute=item.items.attribute.name,
            )
            self._scope.fault(message, branch.source.place, hint)

    @cached_property
    def _fallbacks(self) -> set[tuple[str, str]]:
        """Pairs of a concluded name and a name that one of its rules tests with `es desconocido`."""
        return {
            (fold(conclusion.attribute.name), fold(test.subject.name))
            for rule in self._scope.rules.rules
            for test in ast.walk(rule)
            if isinstance(test, ast.Unknown) and not test.negated and isinstance(test.subject, ast.Attribute)
            for conclusion in rule.conclusions
        }

    def check_empty_cells(self, condition: Condition, place: Place | None, concluded: str = "") -> None:
        """A look-up by equality may pass over empty cells if another rule falls back on their rows."""
        tests = list(tests_in(condition))
        handled = {test.slot for test in tests if isinstance(test, model.Known)}
        for slot in dict.fromkeys(slot for test in tests for slot in slots_in(test, fallbacks=False)):
            attribute = self._slots[slot]
            is_column = attribute.owner and attribute.owner.columns is not None and not attribute.items
            if is_column and ast.Role.OPTIONAL in attribute.roles and slot not in handled:
                is_key = all(
                    isinstance(test, model.Compare) and test.relation == "="
                    for test in tests
                    if slot in slots_in(test)
                )
                if is_key and (fold(concluded), fold(attribute.name)) in self._fallbacks:
                    continue
                if_missing, name = spell_function("if_missing", self._scope.rules.language), attribute.name
                hint = msg(
                    "write ({name} {is_unknown} {or_} …), or {if_missing}({name}, …)",
                    name=name,
                    is_unknown=self._word("IS", "UNKNOWN"),
                    or_=self._word("OR"),
                    if_missing=if_missing,
                )
                if is_key and concluded:
                    hint += msg(
                        "; to try those rows last, add a rule that tests {name} {is_unknown}",
                        name=name,
                        is_unknown=self._word("IS", "UNKNOWN"),
                    )
                self._scope.fault(
                    msg("{name} has empty cells, and this test would never match their rows", name=name),
                    place,
                    hint,
                )


def real_slots(slots: Sequence[Attribute], read: Iterable[int]) -> tuple[int, ...]:
    """The attributes behind these slots, with the lists that hold them."""
    found: dict[int, None] = {}

    def visit(slot: int) -> None:
        attribute = slots[slot]
        inner: Iterable[int] = ()
        match hidden := attribute.stands_for:
            case None:
                found[slot] = None
            case model.Alias() | model.Size():
                inner = (hidden.slot,)
            case model.Probability():
                inner = (hidden.slot, *hidden.stated)
            case model.Position():
                inner = (hidden.item.items.attribute.slot,)
            case model.Aggregate():
                parts = (part for part in (hidden.where, hidden.test, hidden.value) if part)
                inner = (
                    hidden.over[-1].items.attribute.slot,
                    *(each for part in parts for each in slots_in(part)),
                )
        for each in (*inner, *([attribute.owner.attribute.slot] if attribute.owner else ())):
            visit(each)

    for slot in read:
        visit(slot)
    return tuple(found)
