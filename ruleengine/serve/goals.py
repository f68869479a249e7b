"""Another result for a case: the goal as it was typed, and what would reach it."""

from __future__ import annotations

from typing import Any

from ruleengine.engine.explain.changes import explain_changes
from ruleengine.plan.model import Attribute, Given, Plan
from ruleengine.policy.dependencies import attributes_in
from ruleengine.serve import form
from ruleengine.serve.live import Served
from ruleengine.serve.queries import Query


def goal_in(plan: Plan, query: Query) -> dict[str, Any]:
    typed = query.typed_goal.items()
    return query.goal | {name: form.as_typed(plan.find(name), text, query.lang) for name, text in typed}


def how_to(served: Served, query: Query) -> dict[str, Any]:
    """Fixing a conclusion keeps its value. If it has no single value, the inputs that it depends on are fixed."""
    from ruleengine import check

    engine, plan = served.engine, served.engine.plan
    facts, goal = form.facts_in(plan, query), goal_in(plan, query)
    result = form.run(engine, facts)
    fixed, kept, wanted = [], {}, set(map(plan.find, goal))
    for name in query.fixed:
        attribute = plan.find(name)
        if attribute is None or attribute.given in (Given.INPUT, Given.STANDS):
            fixed.append(name)
        elif attribute in wanted:
            continue
        elif attribute.name in result.conclusions and not (attribute.items or attribute.is_list):
            kept[attribute.name] = result.conclusions[attribute.name]
        else:
            fixed += [each.name for each in _inputs_under(plan, attribute)]
    changes = check.how_to(engine.rules, facts, goal and goal | kept, fixed)
    told = explain_changes(plan, result.facts, goal, changes, query.lang)
    return {"changes": changes, "explanation": told.to_dict(), "ruleset": served.hash}


def _inputs_under(plan: Plan, attribute: Attribute) -> list[Attribute]:
    branches = [branch for step in plan.steps for branch in step.branches]
    found = waiting = {attribute}
    while waiting:
        slots = {each.slot for each in waiting}
        read = {each for b in branches if b.slot in slots for each in attributes_in(plan, b.reads)}
        found, waiting = found | read, read - found
    # To fix a list would fix every input of its items.
    return [each for each in plan.inputs if each in found and not each.items]
