"""Weighs edits to rules that only say that some items bring another, as mined rules do.

Whatever their order, such rules add to a basket all that follows from it. So two sets of them give the same
results just where each implies the other's rules, which takes no solver.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ruleengine.language import ast
from ruleengine.plan import model
from ruleengine.plan.model import Branch, Condition, Plan
from ruleengine.plan.strategies import STRATEGIES

# For each branch, the items that it asks for. A set of items is a bitmask of slots.
_Premises = dict[Branch, int]


class Implications:
    def __init__(self, premises: _Premises) -> None:
        self._premises = premises

    @classmethod
    def of(cls, plan: Plan) -> Implications | None:
        """None unless every rule is of this kind."""
        plain = (ast.BasketDeclaration, ast.StrategyDeclaration)
        if not plan.basket or not all(isinstance(each, plain) for each in plan.rules.declarations):
            return None
        if any(slot.stands_for for slot in plan.slots):
            return None
        branches = [branch for step in plan.steps for branch in step.branches]
        if not all(STRATEGIES[step.strategy].first_wins for step in plan.steps) or not all(
            map(_adds_an_item, branches)
        ):
            return None
        return cls({}).edited({branch: branch.condition for branch in branches})

    def edited(self, edits: Mapping[Branch, Condition | None]) -> Implications | None:
        """With these conditions, and without the branches that have none. None if one is of another kind."""
        premises = {branch: items for branch, items in self._premises.items() if branch not in edits}
        for branch, condition in edits.items():
            if condition is not None:
                if (items := _items_in(condition)) is None:
                    return None
                premises[branch] = items
        return Implications(premises)

    def agrees_with(self, other: Implications, differing: Collection[Branch]) -> bool:
        return all(
            second._follows(branch.slot, first._premises[branch])
            for first, second in ((self, other), (other, self))
            for branch in differing
            if branch in first._premises
        )

    def _follows(self, slot: int, basket: int) -> bool:
        before = None
        while basket != before:
            before = basket
            for branch, items in self._premises.items():
                if basket & items == items:
                    basket |= 1 << branch.slot
        return bool(basket >> slot & 1)


def _adds_an_item(branch: Branch) -> bool:
    adds = isinstance(branch.value, model.Constant) and branch.value.value is True
    return adds and not branch.source.default and branch.slot not in branch.reads


def _items_in(condition: Condition) -> int | None:
    """None if it asks for anything but that they are all there."""
    if isinstance(condition, model.Member) and condition.values == (True,) and not condition.negated:
        return 1 << condition.slot
    if not isinstance(condition, model.All):
        return None
    items = 0
    for part in map(_items_in, condition.parts):
        if part is None:
            return None
        items |= part
    return items
