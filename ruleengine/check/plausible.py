"""The values that the rules suggest an input can have, so that advice proposes no implausible one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ruleengine.check.lists import all_tests, real_slot
from ruleengine.language import ast
from ruleengine.language.values import fold
from ruleengine.plan import model, walks
from ruleengine.plan.model import Attribute, Plan

ANY_OTHER = {"es": "(cualquier otro valor)", "en": "(any other value)"}


def may_be_negative(plan: Plan) -> set[Attribute]:
    """Those with declared values, and those that a test or a distance expects below zero."""
    slots = {one.slot for one in plan.inputs if one.bounds or one.listed}
    for test in all_tests(plan):
        if isinstance(test, model.Member):
            if any(isinstance(value, float) and value < 0 for value in test.values):
                slots.add(test.slot)
        elif isinstance(test, model.Compare) and isinstance(test.right, model.Constant):
            bound, at_zero = test.right.value, walks.threshold(test) and test.relation in ("<", ">=")
            if isinstance(bound, float) and (bound < 0 or (bound == 0 and at_zero)):
                slots.update(walks.slots_in(test))
    # What a negative conclusion is worked out from may be negative too.
    for step in reversed(plan.steps):
        slots.update(slot for b in step.branches if b.slot in slots for slot in walks.slots_in(b.value))
    for each in plan.slots:
        if each.slot in slots and isinstance(total := each.stands_for, model.Aggregate) and total.value:
            slots.update(walks.slots_in(total.value))
    ranges = (each for each in plan.rules.declarations if isinstance(each, ast.RangeDistance))
    ranged = (plan.find(each.attribute.name) for each in ranges if _is_negative(each.low))
    return {plan.slots[real] for slot in slots if (real := real_slot(plan, slot)) is not None} | set(
        filter(None, ranged)
    )


def _is_negative(bound: object) -> bool:
    return isinstance(bound, ast.Number) and bound.value < 0


def plainer_texts(plan: Plan, attribute: Attribute, named: Iterable[object], made_up: str) -> Iterator[str]:
    """What to say in place of a made-up text, the best first."""
    yield from (text for text in named if isinstance(text, str) and attribute.vocabulary.matches(text))
    sought = (test for test in all_tests(plan) if isinstance(test, model.Contains))
    fragments = dict.fromkeys(test.written for test in sought if test.text in fold(made_up))
    yield from (fragment.strip() for fragment in fragments)
    if fragments:
        yield " ".join(fragments).strip()
        yield f"…{'…'.join(fragments)}…"
    yield ANY_OTHER["es" if plan.rules.language == "es" else "en"]
    yield "…"
