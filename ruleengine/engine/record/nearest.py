"""The nearest rule to one record."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ruleengine.engine.record.lack import Lack
from ruleengine.plan.model import Plan, Step
from ruleengine.plan.nearness import RangeScale, TableScale, nearness_of


def deltas(scale: RangeScale | TableScale, value: Any) -> dict[int, float]:
    """How far a slot's value is from each rule that it does not meet, by the rule's place."""
    seen = None if isinstance(value, Lack) else value
    if isinstance(scale, TableScale):
        by_value = {wanted: scale.delta(wanted, seen) for wanted in set(scale.wanted.values())}
        return {position: by_value[wanted] for position, wanted in scale.wanted.items() if wanted != seen}
    if seen is None or not scale.span:
        return {}
    return {
        position: (low - seen if seen < low else seen - high) / scale.span
        for position, (low, high) in enumerate(scale.bounds)
        if not low <= seen <= high
    }


def distances(plan: Plan, step: Step, values: list[Any]) -> list[float]:
    nearness = nearness_of(plan, step)
    totals = [0.0] * len(nearness.branches)
    for scale in nearness.scales:
        for position, delta in deltas(scale, values[scale.slot]).items():
            totals[position] += delta * delta
    return totals


def nearest_branch(plan: Plan, step: Step) -> Callable[[list[Any]], tuple[int, list[int]]]:
    """A function that gives the place of the nearest rule, and those of rules that read a pending value."""
    nearness = nearness_of(plan, step)

    def find(values: list[Any]) -> tuple[int, list[int]]:
        pending = {
            s.slot for s in nearness.scales if isinstance(values[s.slot], Lack) and values[s.slot].state
        }
        if pending:
            return 0, [
                at for at, branch in enumerate(nearness.branches) if pending.intersection(branch.reads)
            ]
        totals = distances(plan, step, values)
        return totals.index(min(totals)), []

    return find
