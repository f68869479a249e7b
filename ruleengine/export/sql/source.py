"""Which of the table's columns a query reads, and what kinds they have where the rules leave that open."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ruleengine.engine.conversion import kind_for
from ruleengine.engine.keys import match_keys
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan import model, walks
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Plan


@dataclass(frozen=True)
class Source:
    plan: Plan
    # All the table's columns, if they are known.
    columns: list[str] | None
    # The column for each slot that the table may give, and those slots whose column may be absent.
    column_of: dict[int, str]
    optional: set[int]
    # Of the attributes of open kind: the slots whose kind follows each cell, and the names that are taken for numbers.
    typed_by_cell: set[int]
    assumed: list[str]
    # For a slot of any kind, the slots whose cells it may be a copy of.
    copied: dict[int, tuple[int, ...]]


def describe_source(rules: RuleSet, columns: Any) -> Source:
    plan = plan_of(rules)
    names, kinds = _columns_and_kinds(plan, columns)
    given = {plan.slots[slot].name: kind for slot, kind in kinds.items()}
    typed_by_cell: set[int] = set()
    assumed: list[str] = []
    beside_numbers = _copied_beside_numbers(plan) if plan.open_groups else set()
    needing_a_kind = _needing_a_kind(plan) if plan.open_groups else set()
    for group in plan.open_groups:
        members = [plan.slots[slot] for slot in group.slots]
        if known := {kinds[slot] for slot in group.slots if slot in kinds}:
            given |= {member.name: kind_for(group, set(known)) for member in members}
        elif Kind.TEXT in group.kinds and beside_numbers.isdisjoint(group.slots):
            typed_by_cell.update(group.slots)
            given[members[0].name] = Kind.TEXT
        elif needing_a_kind.isdisjoint(group.slots):
            typed_by_cell.update(group.slots)
        else:
            assumed += [member.name for member in members if member not in plan.concluded]
    plan = plan_of(rules, given if plan.open_groups else None)
    assumed = [name for name in assumed if plan.by_name[name].kind is Kind.NUMBER]
    copied = _origins(plan, typed_by_cell)
    # Rules give the fields of new items, and a table of the ruleset has its own cells.
    used = [each for each in plan.accepted if not each.items and (not each.owner or each.owner.is_given)]
    used = [each for each in used if names is None or each.owner]
    optional = {each.slot for each in used if not each.needs_column and not each.required}
    column_of = {each.slot: each.own_name for each in used} | (
        {} if names is None else _columns_read(plan, names)
    )
    return Source(plan, names, column_of, optional, typed_by_cell, assumed, copied)


def _copied_beside_numbers(plan: Plan) -> set[int]:
    """The slots that are copied to an attribute which other rules give a number."""
    return {
        branch.value.slot
        for step in plan.steps
        if any(each.kind is Kind.NUMBER and not isinstance(each.value, model.Read) for each in step.branches)
        for branch in step.branches
        if isinstance(branch.value, model.Read)
    }


def _origins(plan: Plan, typed_by_cell: set[int]) -> dict[int, tuple[int, ...]]:
    origins: dict[int, tuple[int, ...]] = {
        slot: (slot,) for slot in typed_by_cell if plan.slots[slot].kind is Kind.TEXT
    }
    for step in plan.steps:
        slot = step.attributes[0].slot
        sources = [
            origins.get(each.value.slot) if isinstance(each.value, model.Read) else None
            for each in step.branches
        ]
        own = origins.pop(slot, ())
        if all(sources):
            origins[slot] = tuple(dict.fromkeys(each for source in (own, *sources) for each in source or ()))
    return origins


def _columns_read(plan: Plan, names: list[str]) -> dict[int, str]:
    matched = match_keys(plan, names)
    lists = [
        each.attribute.name for each in plan.lists if each.is_given and each.attribute not in matched.values()
    ]
    try:
        match_keys(plan, names + lists, True)
    except RuleError as lack:
        # A run's advice is to allow missing columns, which a query cannot.
        raise RuleError(
            lack.diagnostics[0].message, hint=msg("add what it lacks; a column may be all null")
        ) from None
    return {attribute.slot: name for name, attribute in matched.items() if not attribute.items}


def _columns_and_kinds(plan: Plan, columns: Any) -> tuple[list[str] | None, dict[int, Kind]]:
    if columns is None:
        return None, {}
    if hasattr(columns, "shape") or hasattr(columns, "collect_schema"):
        return _from_frame(plan, columns)
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        raise RuleError(
            msg("columns cannot be {name}", name=type(columns).__name__),
            hint=msg("give a list of names, a mapping from names to kinds, or a data frame like the table"),
        )
    names = list(map(str, columns))
    kinds = {}
    columns = columns if isinstance(columns, Mapping) else {}
    for name, attribute in match_keys(plan, names).items():
        if columns.get(name) not in (None, *Kind):
            raise RuleError(
                msg("there is no kind {kind}", kind=columns[name]),
                hint=msg("choose among {kinds}", kinds=", ".join(Kind)),
            )
        if columns.get(name) and attribute.open_kind:
            kinds[attribute.slot] = Kind.NUMBER if columns[name] == Kind.INTEGER else Kind(columns[name])
    return names, kinds


def _from_frame(plan: Plan, frame: Any) -> tuple[list[str], dict[int, Kind]]:
    from ruleengine.data.frames import to_polars
    from ruleengine.engine.table.columns import apparent_kinds

    table = to_polars(frame)
    kinds = {}
    for name, attribute in match_keys(plan, table.columns).items():
        for group in plan.open_groups:
            if attribute.slot in group.slots and (seen := apparent_kinds(table[name]) - {None}):
                kinds[attribute.slot] = kind_for(group, seen)
    return table.columns, kinds


def _needing_a_kind(plan: Plan) -> set[int]:
    """The slots whose kind matters to more than a comparison of two of them, or of their difference."""
    slots: set[int] = set()
    for branch in (branch for step in plan.steps for branch in step.branches):
        slots.update((branch.slot, *walks.slots_in(branch.value)))
        for test in walks.tests_in(branch.condition):
            if isinstance(test, model.Compare) and not _works_for_any_kind(test):
                slots.update(walks.slots_in(test))
    return slots


def _works_for_any_kind(test: model.Compare) -> bool:
    sides: tuple[model.Expression, ...] = (test.left, test.right)
    if isinstance(test.left, model.Sum) and test.left.subtracted == (False, True):
        sides = test.left.terms if isinstance(test.right, model.Constant) else sides
    return all(isinstance(side, model.Read) for side in sides)
