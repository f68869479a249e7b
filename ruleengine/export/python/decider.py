"""Converts a caller's facts and calls the generated functions. It runs only as part of an exported module."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import nan
from typing import Any

from ruleengine.engine.conversion import apparent_kind, kind_for
from ruleengine.engine.record.fields import Fields, as_facts
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import OpenGroup, Plan

# A generated function, after the kinds that it expects, by slot, of the attributes of open kind that are in sums.
Variant = tuple[dict[int, Kind], Callable[..., Any]]


class Kinded(float):
    """A date or a time in an attribute of open kind. It compares as any number does."""

    kind: Kind


def shown_as_given(kind: Kind | None, held: Any) -> Any:
    if isinstance(held, tuple):
        return [shown_as_given(kind, each) for each in held]
    return shown(held.kind if isinstance(held, Kinded) else kind, held)


def all_or_none(by_class: dict[Any, float]) -> dict[Any, float]:
    return by_class if all(probability == probability for probability in by_class.values()) else {}


class Decider:
    def __init__(self, plan: Plan, variants: Sequence[Variant], groups: Sequence[OpenGroup] = ()) -> None:
        self.plan, self.variants, self.groups, self.fields = plan, variants, groups, Fields(plan)

    def run(self, facts: Any, asked: str | None = None) -> Any:
        raw = self.fields.take(as_facts(facts, self.plan.basket))
        kinds: dict[int, Kind] = {}
        function = self.variants[0][1]
        if self.groups:
            kinds = self.given_kinds(raw)
            function = self.function_for(kinds)
        return function(self.held(self.fields, self.fields.converted(raw, kinds=kinds), kinds), asked)

    def held(self, fields: Fields, given: Any, kinds: dict[int, Kind]) -> list[Any]:
        """The values in order, with NaN for a missing number."""
        values = []
        for place, attribute in enumerate(fields.attributes):
            value = given[attribute.slot]
            if attribute.items:
                value = value and [self.held(fields.lists[place], item, kinds) for item in value]
            elif value is None:
                value = nan if attribute.numeric else None
            elif self.groups and attribute.slot in kinds and isinstance(value, float):
                value = Kinded(value)
                value.kind = kinds[attribute.slot]
            values.append(value)
        return values

    def given_kinds(self, raw: Any) -> dict[int, Kind]:
        """By slot, for each open group of which something is given."""
        apparent: dict[int, set[Kind | None]] = {}
        for attribute, value in self.fields.values([raw]):
            if attribute.open_kind and value is not None:
                apparent.setdefault(attribute.slot, set()).add(apparent_kind(value))
        kinds: dict[int, Kind] = {}
        for group in self.groups:
            if seen := set().union(*(apparent.get(slot, ()) for slot in group.slots)):
                kinds |= dict.fromkeys(group.slots, kind_for(group, seen))
        return kinds

    def function_for(self, kinds: dict[int, Kind]) -> Callable[..., Any]:
        for taken, function in self.variants:
            if all(kinds.get(slot, kind) is kind for slot, kind in taken.items()):
                return function
        usual = self.variants[0][0]
        odd = next(
            a for a in self.plan.attributes if a.slot in usual and kinds.get(a.slot, a.kind) is not a.kind
        )
        raise RuleError(
            f"{odd.name} is given as a {kinds[odd.slot]}, which does not fit the sums that it stands in",
            hint="if it should, declare the kinds of the attributes in those sums, and export again",
        )

    def probabilities(self, facts: Any, name: str, classified: Sequence[str]) -> Any:
        if (spelled := self.plan.names.spell(name)) not in classified:
            raise RuleError(f"{name} has no classes", hint=f"ask for {' or '.join(classified)}")
        return self.run(facts, spelled)
