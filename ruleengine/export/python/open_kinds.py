"""The plans to write code for, where the given values decide some attributes' kinds.

Code for numbers also orders and copies dates, and code for text also equates and copies anything else.
Only a sum depends on the kinds of its terms, so only sums need a function for each choice of them.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_with_kinds
from ruleengine.plan.model import OpenGroup, Plan

MOST_OPEN_TERMS = 4


def summed_groups(plan: Plan) -> list[OpenGroup]:
    """Only a sum leaves open just numbers and dates."""
    return [group for group in plan.open_groups if group.kinds == (Kind.NUMBER, Kind.DATE)]


def given_terms(plan: Plan) -> list[OpenGroup]:
    """The groups in sums that a caller is expected to give."""
    inputs = {each.slot for each in plan.inputs}
    return [group for group in summed_groups(plan) if not inputs.isdisjoint(group.slots)]


def plans_for_kinds(plan: Plan) -> list[Plan]:
    """The one for the usual kinds comes first."""
    texts = {group: Kind.TEXT for group in plan.open_groups if Kind.TEXT in group.kinds}
    terms = given_terms(plan)

    def planned(chosen: dict[OpenGroup, Kind]) -> Plan:
        kinds = [chosen.get(group, group.kinds[0]) for group in plan.open_groups]
        return plan_with_kinds(plan, kinds, [group.slots[0] for group in chosen]) if chosen else plan

    plans = [planned(texts)]
    usual = tuple(plan.slots[group.slots[0]].kind for group in terms)
    for kinds in product(*(group.kinds for group in terms)) if len(terms) <= MOST_OPEN_TERMS else ():
        if kinds != usual:
            with suppress(RuleError):
                plans.append(planned(texts | dict(zip(terms, kinds, strict=True))))
    return plans
