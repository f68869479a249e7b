"""The attributes of a case that a rule rests on, seen through aggregates, items and updates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ruleengine.plan.model import Aggregate, Attribute, Plan, Position, slots_in


def outermost(attribute: Attribute) -> Attribute:
    """The attribute itself or, for one of items, the list of the case that holds them."""
    return outermost(attribute.owner.attribute) if attribute.owner else attribute


def outcomes(plan: Plan) -> list[Attribute]:
    """What a result holds, in the order in which it is settled. A list stands for all that is concluded of its items."""
    last_first = dict.fromkeys(outermost(each) for each in reversed(plan.concluded) if not each.stands_for)
    return list(reversed(last_first))


def attributes_in(plan: Plan, slots: Iterable[int]) -> Iterator[Attribute]:
    for attribute in map(plan.slots.__getitem__, slots):
        hidden = attribute.stands_for
        if attribute.snapshot_of is not None:
            yield plan.slots[attribute.snapshot_of]
        elif hidden is None:
            yield attribute
        elif isinstance(hidden, Aggregate):
            yield from (item.items.attribute for item in hidden.over)
            for part in filter(None, (hidden.where, hidden.value, hidden.test)):
                yield from attributes_in(plan, slots_in(part))
        elif not isinstance(hidden, Position):
            yield from attributes_in(plan, [hidden.slot])
