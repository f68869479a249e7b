"""Gives a slot to whatever a rule reads: an attribute, by any name for its item, or an aggregate or the like."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_expression
from ruleengine.language.values import Kind, fold
from ruleengine.plan import model
from ruleengine.plan.binding import Binder, in_order, items_read
from ruleengine.plan.lists import code_width
from ruleengine.plan.model import Attribute, ItemList, ItemName
from ruleengine.plan.scope import Scope
from ruleengine.plan.walks import slots_in


class Lowers(Protocol):
    def condition(self, node: ast.Condition, negated: bool = False) -> tuple[model.Condition, int]: ...
    def expression(self, node: ast.Expression, finished: bool = True) -> tuple[model.Expression, Kind]: ...


class HiddenSlots:
    """A hidden slot holds a value that is no attribute, such as an aggregate. Call `begin` for each conclusion."""

    def __init__(self, scope: Scope, slots: list[Attribute], lowering: Lowers) -> None:
        self._scope, self._slots, self._lowering = scope, slots, lowering
        self.binder = Binder(scope, slots)
        self._known: dict[object, int] = {}
        self._rule = ""
        self._conclusions: tuple[ast.Conclusion, ...] = ()
        self._bound: tuple[ItemName, ...] = ()
        # Inside a term: for each list, the item that the term is being tested on.
        self._subjects: dict[ItemList, ItemName] = {}
        # How each aggregate of the present rule was bound, which must not differ between its conclusions.
        self._ranges: dict[int, tuple[ItemName, ...]] = {}

    def begin(
        self, name: str, rule: ast.Rule, conclusion: ast.Conclusion
    ) -> tuple[ItemName | None, tuple[ItemName, ...]]:
        """The item that the conclusion is about, and the others that it or the rule's condition names."""
        if name != self._rule:
            self._rule, self._ranges, self._conclusions = name, {}, rule.conclusions
        if not self._scope.lists:
            return None, ()
        item = self._scope.lists.split(conclusion.attribute.name)[0]
        if item and isinstance(conclusion.value, ast.NewItem):
            item = item.container
        own = item.chain if item else ()
        self._bound = in_order([*own, *self.binder.named_in(rule.condition, conclusion.value)])
        return item, tuple(each for each in self._bound if each not in own)

    def begin_term(self, term: ast.TermDeclaration) -> None:
        self._bound = in_order(self.binder.named_in(term.condition)) if self._scope.lists else ()

    def reason(self, template: ast.Template) -> model.Expression:
        if unbound := [item for item in self.binder.named_in(template) if item not in self._bound]:
            hint = msg("name only items that the rule tests or concludes about")
            self._scope.fault(
                msg("this reason names {item}, which the rule does not", item=unbound[0].name),
                template.place,
                hint,
            )
        return self._lowering.expression(template)[0]

    @contextmanager
    def speaking_of(self, subject: ast.Attribute) -> Iterator[None]:
        outer, item = self._subjects, self._item(subject)
        self._subjects = outer | ({item.items: item} if item else {})
        yield
        self._subjects = outer

    def _item(self, node: ast.Attribute) -> ItemName | None:
        item = self._scope.lists.split(node.name)[0]
        return self._subjects.get(item.items, item) if item else None

    def _add(self, key: object, attribute: Attribute) -> int:
        if key not in self._known:
            attribute.slot = self._known[key] = len(self._slots)
            self._slots.append(attribute)
        return self._known[key]

    def slot_of(self, node: ast.Attribute | ast.Aggregate | ast.Call) -> int:
        if isinstance(node, ast.Attribute):
            slot = self._scope.attribute(node).slot
            item = self._item(node) if self._slots[slot].owner else None
            return slot if item is None or item is item.items.names[0] else self.alias(slot, item)
        name = print_expression(node, self._scope.rules.language)
        hidden: model.Hidden
        kind = Kind.NUMBER
        if isinstance(node, ast.Aggregate):
            hidden, kind = self._aggregate(node)
        else:
            hidden = self._position(node) if node.function == "position" else self._probability(node)
        attribute = Attribute(
            name, 0, node.place, kind, read=True, given=model.Given.IGNORED, stands_for=hidden
        )
        # Equal aggregates over the same items share one slot.
        key = (
            name,
            getattr(hidden, "over", ()),
            getattr(hidden, "stated", ()),
            tuple(self._subjects.values()),
        )
        return self._add(key, attribute)

    def alias(self, slot: int, item: ItemName) -> int:
        real = self._slots[slot]
        name = f"{item.name}{'.' * bool(real.key)}{real.key}"
        return self._add(
            (slot, item), replace(real, name=name, stands_for=model.Alias(slot, item), snapshot_of=None)
        )

    def describe_aliases(self) -> None:
        """Copies into each alias what has been worked out about its attribute since the alias was made."""
        for slot, each in enumerate(self._slots):
            if isinstance(each.stands_for, model.Alias):
                real = self._slots[each.stands_for.slot]
                self._slots[slot] = replace(real, name=each.name, slot=slot, stands_for=each.stands_for)

    def share_code_width(self, compared: Iterable[int]) -> None:
        """What is compared with a table's codes must have as many digits as they do."""
        real = [self._slots[getattr(self._slots[slot].stands_for, "slot", slot)] for slot in compared]
        for column in real:
            if column.owner and column.owner.columns and not column.code_width:
                column.code_width = code_width(column.owner.columns[column.slot])
        width = max((each.code_width for each in real if each.owner and each.owner.columns), default=0)
        for each in real:
            each.code_width = each.code_width or width

    def _position(self, node: ast.Call) -> model.Position:
        argument = node.arguments[0]
        item = (
            self._item(argument)
            if isinstance(argument, ast.Attribute) and self._scope.is_item(argument)
            else None
        )
        if item is None:
            self._scope.fault(
                msg("this takes the name of an item"), node.place, msg("declare one with CADA (EACH)")
            )
            self._scope.raise_faults()
        assert item
        return model.Position(item)

    @cached_property
    def _stated(self) -> list[tuple[str, int]]:
        """The folded name and the slot of each probability that rules conclude, such as `P(riesgo=alto)`."""
        named = ((fold(each.name), each.slot) for each in self._scope.attributes.values())
        return [
            (name, slot) for name, slot in named if name.startswith("p(") and slot in self._scope.conclusions
        ]

    def _probability(self, node: ast.Call) -> model.Probability:
        argument = node.arguments[0]
        test = self._lowering.condition(argument)[0] if isinstance(argument, ast.Condition) else None
        attribute = (
            self._slots[getattr(self._slots[test.slot].stands_for, "slot", test.slot)]
            if isinstance(test, model.Member)
            else None
        )
        values = [each.value for each in self._scope.conclusions.get(attribute.slot, ())] if attribute else []
        pooled = attribute and self._scope.strategy(attribute) in (ast.Strategy.SUM, ast.Strategy.ALL)
        if not values or pooled or not all(isinstance(value, ast.Value) for value in values):
            hint = msg(
                "test an attribute to which rules give constant values, as in probabilidad(riesgo es alto)"
            )
            self._scope.fault(msg("this has no probability"), node.place, hint)
            self._scope.raise_faults()
        assert isinstance(test, model.Member) and attribute
        start = fold(f"P({attribute.name}=")
        found = tuple(slot for name, slot in self._stated if name.startswith(start))
        # A rule that itself concludes `P(a=…)` reads the probability that the figures give, and not its own.
        states_it = any(self._scope.concluded(each).slot in found for each in self._conclusions)
        return model.Probability(test.slot, test.values, test.negated, () if states_it else found)

    def _aggregate(self, node: ast.Aggregate) -> tuple[model.Hidden, Kind]:
        scope, argument = self._scope, node.argument
        whole = node.reduction is ast.Reduction.COUNT and scope.counted_whole(argument)
        if whole and not scope.is_item(argument) and isinstance(argument, ast.Attribute):
            if node.where:
                items = scope.attribute(argument).items
                hint = (
                    msg("count {name}", name=items.names[0].name)
                    if items
                    else msg("test it for each value instead")
                )
                scope.fault(
                    msg("{argument} is a whole list, so it takes no condition", argument=argument.name),
                    node.place,
                    hint,
                )
            return model.Size(self.slot_of(argument)), Kind.NUMBER
        outer, subjects = self._bound, self._subjects
        over = self.binder.range_of(node, (*outer, *(each.items.names[0] for each in subjects.values())))
        afresh = over[-1] in outer
        if (
            self._ranges.setdefault(id(node), (*over, *over[:afresh])) != (*over, *over[:afresh])
            and not subjects
        ):
            message = msg(
                "the conclusions of rule {rule} would each make this go through other items", rule=self._rule
            )
            scope.fault(message, node.place, msg("give each conclusion a rule of its own"))
        self._bound = (*(each for each in outer if over[-1] not in each.chain), *over)
        self._subjects = {items: item for items, item in subjects.items() if items is not over[-1].items}
        where = self._lowering.condition(node.where)[0] if node.where else model.ALWAYS
        value, test, kind = None, None, Kind.BOOLEAN if node.reduction in ast.QUANTIFIERS else Kind.NUMBER
        if node.reduction in (*ast.QUANTIFIERS, ast.Reduction.COUNT):
            test = (
                model.ALWAYS
                if whole or not isinstance(argument, ast.Condition)
                else self._lowering.condition(argument)[0]
            )
        elif isinstance(argument, ast.Expression):
            value, kind = self._lowering.expression(argument)
        lone = self.slot_of(argument) if isinstance(argument, ast.Attribute) and not whole else None
        self._bound, self._subjects = outer, subjects
        read = (slot for part in (where, test, value) if part for slot in slots_in(part))
        named = (item for slot in read for item in items_read(self._slots, slot))
        bound = tuple(item for item in in_order([*over, *named]) if item not in over)
        aggregate = model.Aggregate(node.reduction, over, bound, where, value, test, lone, self._rule)
        self.binder.check_aggregate(aggregate, afresh, node.place)
        return aggregate, kind
