"""The attributes of a case that a rule rests on, seen through aggregates, items and updates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ruleengine.plan.model import Aggregate, Attribute, Plan, Position
from ruleengine.plan.walks import slots_in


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
