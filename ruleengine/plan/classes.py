"""The classes of a concluded attribute, and the names that their probabilities go by."""

from __future__ import annotations

from collections.abc import Iterable

from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, Constant, Cycle, Given, Plan, Scalar, Step


def classes_of(step: Step | Cycle) -> list[Scalar]:
    """Its declared values and then those that rules conclude; none unless one constant of one kind wins."""
    if isinstance(step, Cycle) or step.attribute.is_list or step.attribute.kind is None:
        return []
    if step.strategy is Strategy.SUM:
        return []
    concluded = [branch.value.value for branch in step.branches if isinstance(branch.value, Constant)]
    if len(concluded) < len(step.branches):
        return []
    known = (False, True) if step.attribute.kind is Kind.BOOLEAN else step.attribute.listed
    return list(dict.fromkeys([*known, *concluded]))


def probability_name(attribute: Attribute, value: Scalar) -> str:
    """The column of a class's probability. A number that rules conclude under this name states it."""
    return probability_label(attribute.name, shown(attribute.kind, value))


def probability_label(target: str, label: object) -> str:
    return f"P({target}={str(label).lower() if isinstance(label, bool) else label})"


def stated_probabilities(plan: Plan, step: Step) -> dict[Scalar, int]:
    """The slot of each class whose probability the rules state."""
    named = {each: plan.find(probability_name(step.attribute, each)) for each in classes_of(step)}
    return {
        each: found.slot
        for each, found in named.items()
        if found and found.numeric and found.given is not Given.INPUT
    }


def with_classes(plan: Plan, asked: bool | Iterable[str]) -> list[str]:
    """The attributes that a caller's `probabilities` stands for: those named, or all that have classes."""
    if isinstance(asked, bool):
        return [step.attributes[0].name for step in plan.steps if asked and classes_of(step)]
    return [asked] if isinstance(asked, str) else list(asked)
