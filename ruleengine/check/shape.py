"""Whether edited rules keep the shape of their plan, on which a proof about a single step rests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ruleengine.check.open_kinds import named_groups
from ruleengine.check.symbolic.instants import mark_of
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Attribute, Compare, Cycle, Given, Plan, Read
from ruleengine.plan.walks import slots_in, tests_in


def plan_if_valid(rules: ast.RuleSet, kinds: Mapping[str, Kind] | None = None) -> Plan | None:
    try:
        return plan_of(rules, kinds)
    except RuleError:
        return None


def same_shape(old: Plan, rules: ast.RuleSet) -> bool:
    """Whether these rules still load, and each attribute is read, given, spelled and settled as before."""
    old, new = plan_of(old.rules), plan_if_valid(rules)
    if new is None or _steps(old) != _steps(new) or not _conclusions(new) <= _conclusions(old):
        return False
    if _instants(old) != _instants(new):
        return False
    used = [one for one in new.attributes if one.read or one in new.concluded]
    groups = {key for key in named_groups(old) if any(one.name in key[0] for one in used)}
    if groups != named_groups(new).keys():
        return False
    copied: set[int] = set()
    for branch in (branch for step in new.steps for branch in step.branches):
        if isinstance(branch.value, Read):
            copied |= {branch.slot, branch.value.slot}
        compared = (test for test in tests_in(branch.condition) if isinstance(test, Compare))
        copied.update(slot for test in compared if test.kind is Kind.TEXT for slot in slots_in(test))
    return all(
        (was := old.by_name.get(one.name))
        and _traits(was) == _traits(one)
        and all(was.vocabulary.spell(word) == word for word in one.vocabulary)
        and _spellings(was, one.slot in copied) == _spellings(one, one.slot in copied)
        for one in used
    )


def _spellings(attribute: Attribute, copied: bool) -> list[str]:
    """The words that matter even if no rule needs them: they respell text that is copied or compared, or a given boolean."""
    return [w for w in attribute.vocabulary if copied or (attribute.read and fold(w) in BOOLEAN_SPELLINGS)]


def _instants(plan: Plan) -> set[tuple[frozenset[Any], ...]]:
    """Instants that are compared must all have an offset, or none: that includes the constants."""
    return {
        (
            frozenset(plan.slots[slot].name for slot in group.slots),
            frozenset(mark_of(constant) > 0 for constant in group.constants),
        )
        for group in plan.instants
        if len(group.slots) > 1 or group.constants
    }


def _traits(attribute: Attribute) -> tuple[Any, ...]:
    mixed = attribute.given is Given.IGNORED or attribute.given is Given.CHECKED
    return (None if mixed else attribute.given), attribute.empty, (mixed or attribute.kind), attribute.yes_no


def _conclusions(plan: Plan) -> set[tuple[Any, ...]]:
    """With their kinds, since other rules decide whether `sí` is text or a boolean."""
    return {(plan.slots[b.slot].name, b.kind) for step in plan.steps for b in step.branches}


def _steps(plan: Plan) -> set[tuple[Any, ...]]:
    return {
        (
            frozenset(attribute.name for attribute in step.attributes),
            step.strategy,
            frozenset(plan.slots[slot].name for slot in step.outside) if isinstance(step, Cycle) else None,
        )
        for step in plan.steps
    }
