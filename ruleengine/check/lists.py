"""What proofs need to know of a plan's lists: the paths to their items, and whether their length matters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ruleengine.check.symbolic.items import Path
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.plan import model, walks
from ruleengine.plan.model import Attribute, Branch, Plan

MOST_ITEMS = 3


def checked_items(items: int) -> int:
    if not (isinstance(items, int) and 1 <= items <= 30):
        raise RuleError(msg("the number of items must be from 1 to 30, not {items}", items=repr(items)))
    return items


def crosses_items(*plans: Plan) -> bool:
    """Whether a result can depend on several items of a given list. If not, one item stands for all."""
    for plan in plans:
        names = [name for step in plan.steps for branch in step.branches for name in branch.over]
        for hidden in (attribute.stands_for for attribute in plan.slots):
            if isinstance(hidden, model.Size) and (items := plan.slots[hidden.slot].items):
                names += items.names
            names += hidden.over if isinstance(hidden, model.Aggregate) else ()
            names += [hidden.item] if isinstance(hidden, model.Position) else ()
        if any(name.items.is_given for name in names):
            return True
    return False


def containers(attribute: Attribute) -> list[Attribute]:
    """The lists that lead to it, outermost first."""
    return [*containers(attribute.owner.attribute), attribute.owner.attribute] if attribute.owner else []


def name_at(attribute: Attribute, path: Path | None = None) -> str:
    """As `líneas[2].precio`; with no path, `líneas[].precio`."""
    lists = containers(attribute)
    places = [""] * len(lists) if path is None else [str(place + 1) for place in path]
    steps = (f"{each.own_name}[{place}]" for each, place in zip(lists, places, strict=True))
    return ".".join(filter(None, (*steps, attribute.key))) if lists else attribute.name


def put(facts: dict[str, Any], attribute: Attribute, path: Path, value: Any) -> None:
    """Sets a value in nested facts, if they have that item. A list's value is its length, and comes before its items'."""
    holder: Any = facts
    for each, place in zip(containers(attribute), path, strict=True):
        if place >= len(items := holder.get(each.own_name, [])):
            return
        holder = items[place]
    if attribute.owner and not attribute.key:
        items[place] = value
    elif value is not None:
        holder[attribute.own_name] = [{} for _ in range(value)] if attribute.items else value


def given_values(
    plan: Plan, given: Mapping[int, Any], path: Path = ()
) -> Iterator[tuple[Attribute, Path, Any]]:
    """From what a run was given: each value, and each list's length."""
    for slot, value in given.items():
        attribute = plan.slots[slot]
        yield attribute, path, float(len(value)) if attribute.items and value is not None else value
        for place, item in enumerate(value or ()) if attribute.items else ():
            yield from given_values(plan, item, (*path, place))


def real_slot(plan: Plan, slot: int) -> int | None:
    """The attribute that a slot holds, under any name or before an update; None for an aggregate or the like."""
    attribute = plan.slots[slot]
    if attribute.snapshot_of is not None:
        return real_slot(plan, attribute.snapshot_of)
    if attribute.stands_for:
        return attribute.stands_for.slot if isinstance(attribute.stands_for, model.Alias) else None
    return slot


def aggregates(plan: Plan) -> list[model.Aggregate]:
    return [each.stands_for for each in plan.slots if isinstance(each.stands_for, model.Aggregate)]


def branches_in(plan: Plan) -> Iterator[Branch]:
    return (branch for step in plan.steps for branch in step.branches)


def all_tests(plan: Plan) -> Iterator[model.Test]:
    """Those of rules, and those inside aggregates."""
    inner = (part for each in aggregates(plan) for part in (each.where, each.test) if part)
    for condition in (*(branch.condition for branch in branches_in(plan)), *inner):
        yield from walks.tests_in(condition)


def all_expressions(plan: Plan) -> Iterator[model.Expression]:
    """Every expression, and every part of one."""
    waiting = [branch.value for branch in branches_in(plan)] + [
        each.value for each in aggregates(plan) if each.value
    ]
    waiting += (side for t in all_tests(plan) if isinstance(t, model.Compare) for side in (t.left, t.right))
    while waiting:
        yield (expression := waiting.pop())
        waiting += walks.operands(expression)
