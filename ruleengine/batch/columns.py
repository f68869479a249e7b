"""Which columns a result has, and what they are called."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ruleengine.data.names import free_name
from ruleengine.language.ast import Role
from ruleengine.language.values import fold
from ruleengine.plan.model import Given, ItemList, Plan, Step
from ruleengine.structs import dataclass

FIRED, REASONS, MISSING, ERROR, ROW = "_fired", "_reasons", "_missing", "_error", "_row"


@dataclass(frozen=True)
class ResultColumns:
    # Each input column's name in the result.
    given: dict[str, str]
    # The input columns of observed attributes, which hold their conclusions too.
    observed: dict[str, str]
    # The observed attributes whose given value an update may change.
    updated: frozenset[str]
    added: list[str]
    # The input columns that hold a list, each with the list's name. The conclusions about its items join them.
    holding: list[tuple[str, str]]

    @cached_property
    def renames(self) -> bool:
        return any(name != own for name, own in self.given.items())


def result_columns(
    plan: Plan, inputs: Sequence[str], added: Sequence[str], owner: ItemList | None = None
) -> ResultColumns:
    """For cases, or the items of `owner`. An input named like one `added` becomes `NAME_given`, unless observed."""
    prefix = f"{owner.names[0].name}." if owner else ""
    steps = (step for step in plan.steps if isinstance(step, Step) and step.updates)
    updated = frozenset(step.attribute.name.removeprefix(prefix) for step in steps)
    lists = {items.attribute.name.removeprefix(prefix) for items in plan.lists if items.is_given}
    adding = set(added)
    taken = {*inputs, *added}
    given, observed, holding = {}, {}, list[tuple[str, str]]()
    for name in inputs:
        attribute = plan.find(prefix + name)
        given[name] = name
        own = attribute.name.removeprefix(prefix) if attribute else None
        concluded = attribute if own in adding else None
        if held := [each for each in lists & adding if f"{fold(each)}.".startswith(f"{fold(name)}.")]:
            holding += ((name, each) for each in held)
        elif (
            own
            and concluded
            and concluded.given is Given.STANDS
            and (Role.OBSERVED in concluded.roles or own not in updated)
        ):
            observed[name] = own
        elif concluded or name in adding:
            given[name] = free_name(f"{name}_given", taken)
            taken.add(given[name])
    merged = {*observed.values(), *(name for _, name in holding)}
    return ResultColumns(given, observed, updated, [name for name in added if name not in merged], holding)
