"""What `cercania` measures: each rule as a box, and each tested attribute's scale."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import spell
from ruleengine.language.messages import msg
from ruleengine.language.values import YES_NO_WORDS, Kind, fold
from ruleengine.plan import model, walks
from ruleengine.plan.model import Attribute, Branch, Plan, Scalar, Step
from ruleengine.plan.scope import as_text, literal
from ruleengine.structs import dataclass


@dataclass(frozen=True)
class RangeScale:
    """`bounds` has the ends of each rule's interval; a rule that does not test the slot has all numbers."""

    slot: int
    span: float
    bounds: list[tuple[float, float]]


@dataclass(frozen=True)
class TableScale:
    """`wanted` maps the place of each rule that tests the slot to its value, `None` for unknown."""

    slot: int
    shares: dict[Scalar | None, tuple[float, ...]]
    wanted: dict[int, Scalar | None]

    def delta(self, wanted: Scalar | None, seen: Scalar | None) -> float:
        if wanted == seen:
            return 0.0
        zeros = (0.0,) * len(next(iter(self.shares.values())))
        total = 0.0
        for first, second in zip(self.shares.get(wanted, zeros), self.shares.get(seen, zeros), strict=True):
            total += abs(first - second)
        return total


@dataclass(frozen=True)
class Nearness:
    """The rules of top priority in file order, and the scales in the order that their squares add up."""

    branches: tuple[Branch, ...]
    scales: tuple[RangeScale | TableScale, ...]


@lru_cache(maxsize=8)
def nearness_of(plan: Plan, step: Step) -> Nearness:
    branches = tuple(branch for branch in step.ordinary if branch.priority == step.ordinary[0].priority)
    scales: dict[int, RangeScale | TableScale] = {}
    for declaration in plan.rules.declarations:
        if isinstance(declaration, (ast.RangeDistance, ast.TableDistance)):
            attribute = plan.find(declaration.attribute.name)
            if attribute and attribute.slot in scales:
                raise RuleError(
                    msg("{attribute} has two distances", attribute=attribute.name),
                    place=declaration.place,
                    hint=msg("keep one"),
                )
            if attribute:
                scales[attribute.slot] = _scale(attribute, declaration, len(branches))
    tested: set[int] = set()
    for position, branch in enumerate(branches):
        for test in _conjuncts(branch.condition):
            slot = next(iter(walks.slots_in(test)), None)
            if slot is not None and slot not in scales:
                name, word = plan.slots[slot].name, spell("DISTANCE", plan.rules.language)
                hint = msg(
                    "declare its range or its table of values with {distance} {name}: …",
                    distance=word,
                    name=name,
                )
                raise RuleError(
                    msg("the nearest rule needs a distance for {name}", name=name),
                    place=branch.source.place,
                    hint=hint,
                )
            if slot is None or not _add_test(scales[slot], position, test):
                hint = msg(
                    "it takes tests joined by AND: bounds on a number, or one value for any other attribute"
                )
                raise RuleError(
                    msg("the distance to rule {rule} cannot be measured", rule=branch.name),
                    place=branch.source.place,
                    hint=hint,
                )
            tested.add(slot)
    return Nearness(branches, tuple(scale for scale in scales.values() if scale.slot in tested))


def deltas(scale: RangeScale | TableScale, seen: Any) -> dict[int, float]:
    """How far a value, or None, is from each rule that it does not meet, by the rule's place."""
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


def distances(nearness: Nearness, values: Sequence[Any]) -> list[float]:
    """The squared distance to each rule, given a value or None for each scale."""
    totals = [0.0] * len(nearness.branches)
    for scale, seen in zip(nearness.scales, values, strict=True):
        for position, delta in deltas(scale, seen).items():
            totals[position] += delta * delta
    return totals


def _conjuncts(condition: model.Condition) -> list[model.Condition]:
    if isinstance(condition, model.All):
        return [conjunct for part in condition.parts for conjunct in _conjuncts(part)]
    return [condition]


def _scale(
    attribute: Attribute, declaration: ast.RangeDistance | ast.TableDistance, rules: int
) -> RangeScale | TableScale:
    if isinstance(declaration, ast.RangeDistance):
        span = float(literal(declaration.high)) - float(literal(declaration.low))
        if span < 0 or not (attribute.numeric or attribute.open_kind):
            message = msg(
                "a range must run upwards, and {attribute} must be a number or a date",
                attribute=attribute.name,
            )
            raise RuleError(message, place=declaration.place)
        return RangeScale(attribute.slot, span, [(-math.inf, math.inf)] * rules)
    if len({len(figures) for _, figures in declaration.rows}) != 1 or attribute.is_list:
        raise RuleError(
            msg("each value of {attribute} needs one figure per class", attribute=attribute.name),
            place=declaration.place,
        )
    shares: dict[Scalar | None, tuple[float, ...]] = {}
    for value, figures in declaration.rows:
        total = sum(figures) or 1.0
        shares[_key(attribute, value)] = tuple(figure / total for figure in figures)
    return TableScale(attribute.slot, shares, {})


def _key(attribute: Attribute, value: ast.Value | None) -> Scalar | None:
    if value is None:
        return None
    if attribute.kind is Kind.TEXT:
        return attribute.vocabulary.learn(as_text(value))[0]
    return YES_NO_WORDS.get(fold(value.value), value.value) if isinstance(value, ast.Text) else literal(value)


def _add_test(scale: RangeScale | TableScale, position: int, test: model.Condition) -> bool:
    single = (
        test.values[0]
        if isinstance(test, model.Member) and len(test.values) == 1 and not test.negated
        else None
    )
    if isinstance(scale, TableScale):
        unknown = isinstance(test, model.Known) and test.negated
        return (unknown or single is not None) and scale.wanted.setdefault(position, single) == single
    low, high = scale.bounds[position]
    if isinstance(single, float):
        low, high = max(low, single), min(high, single)
    elif isinstance(test, model.Compare) and (bound := walks.threshold(test)):
        low, high = (max(low, bound[1]), high) if test.relation[0] == ">" else (low, min(high, bound[1]))
    else:
        return False
    scale.bounds[position] = (low, high)
    return True


def nearest_place(nearness: Nearness, values: Sequence[Any]) -> float:
    totals = distances(nearness, values)
    return float(totals.index(min(totals)))
