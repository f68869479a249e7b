"""The plans that rules run as, where they leave the kind of an input to the values that are given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ruleengine.check.limits import Undecided
from ruleengine.check.lists import all_expressions
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan import model, walks
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import OpenGroup, Plan

MOST_VARIANTS = 32
# Where they are only compared, these act as numbers do.
_CLOCKS = (Kind.DATETIME, Kind.TIME)


class _Choice(NamedTuple):
    """The kinds to try for the group of an attribute, in some of the plans."""

    name: str
    sides: tuple[int, ...]
    kinds: tuple[Kind, ...]


def variants(*plans: Plan) -> Iterator[tuple[Plan, ...]]:
    """The plans for each combination of kinds that a proof must cover, those likeliest to show a fault first."""
    choices = list(_choices(plans))
    settled = [(choice, choice.kinds[0]) for choice in choices if len(choice.kinds) == 1]
    unsettled = [choice for choice in choices if len(choice.kinds) > 1]
    for count, variant in enumerate(_combinations(plans, settled, unsettled)):
        if count == MOST_VARIANTS:
            names = ", ".join(choice.name for choice in unsettled[:3])
            raise Undecided(
                msg("too many inputs have an open kind"),
                msg("declare the kinds of some, such as {names}", names=names),
            )
        yield variant


def _combinations(
    plans: Sequence[Plan], chosen: list[tuple[_Choice, Kind]], rest: Sequence[_Choice]
) -> Iterator[tuple[Plan, ...]]:
    planned = []
    for side, plan in enumerate(plans):
        kinds = {choice.name: kind for choice, kind in chosen if side in choice.sides}
        as_it_is = all(plan.by_name[name].kind is kind for name, kind in kinds.items())
        try:
            planned.append(plan if as_it_is else plan_of(plan.rules, kinds))
        except RuleError:  # Such as two dates that are added.
            return
    if not rest:
        yield tuple(planned)
    for kind in rest[0].kinds if rest else ():
        yield from _combinations(plans, [*chosen, (rest[0], kind)], rest[1:])


def named_groups(plan: Plan) -> dict[tuple[frozenset[str], tuple[Kind, ...]], OpenGroup]:
    """The open groups that have an input, by their attributes' names and their kinds."""
    inputs = {attribute.slot for attribute in plan.inputs}
    return {
        (frozenset(plan.slots[slot].name for slot in group.slots), group.kinds): group
        for group in plan.open_groups
        if inputs.intersection(group.slots)
    }


def _choices(plans: Sequence[Plan]) -> Iterator[_Choice]:
    groups = [named_groups(plan) for plan in plans]
    for side, plan in enumerate(plans):
        for key, group in groups[side].items():
            names = sorted(key[0])
            twins = [twin for other in plans if other is not plan for twin in map(other.find, names) if twin]
            if all(key in own for own in groups):
                if side == 0:
                    needed = (
                        k for each, own in zip(plans, groups, strict=True) for k in _needed(each, own[key])
                    )
                    yield _Choice(names[0], tuple(range(len(plans))), tuple(dict.fromkeys(needed)))
            elif read := [twin.kind for twin in twins if twin.read and twin.kind]:
                # The two plans may read one value in different ways.
                apart = (
                    kind
                    for kind in group.kinds
                    if kind in (*read, *_needed(plan, group)) or kind not in _CLOCKS
                )
                kinds = sorted(apart, key=lambda kind: kind not in read)
                yield _Choice(names[0], (side,), tuple(kinds))
            else:
                yield _Choice(names[0], (side,), _needed(plan, group))


def _needed(plan: Plan, group: OpenGroup) -> tuple[Kind, ...]:
    """The kinds in which a group can do all that it can do in any."""
    slots = set(group.slots)
    if Kind.TEXT not in group.kinds:
        # A date acts as a whole number does, until a fraction of a day is dropped.
        dates = any(map(slots.intersection, _inexact_sums(plan)))
        # Among three or more instants, one at midnight is compared by its day and the others are not.
        needed = {Kind.DATE: dates, Kind.DATETIME: len(slots) > 2}
        return tuple(kind for kind in group.kinds if kind is group.kinds[0] or needed.get(kind))
    # These are only compared and copied. Text covers that, but never equals another rule's number or date.
    kinds = [Kind.TEXT]
    for step in plan.steps:
        copied = {b: b.value.slot for b in step.branches if isinstance(b.value, model.Read)}
        if slots.intersection(copied.values()):
            kinds += (b.kind for b in step.branches if b not in copied or not plan.slots[copied[b]].open_kind)
    return tuple(dict.fromkeys(kinds))


def _inexact_sums(plan: Plan) -> Iterator[tuple[int, ...]]:
    """The slots of each sum that may add a fraction to a date."""

    def is_whole(term: model.Expression) -> bool:
        if isinstance(term, model.Constant):
            return not float(term.value) % 1
        return isinstance(term, model.Read) and plan.slots[term.slot].whole

    for node in all_expressions(plan):
        if isinstance(node, model.Sum) and sum(not is_whole(term) for term in node.terms) > 1:
            yield walks.slots_in(node)


def kinds_in(plan: Plan) -> dict[str, Kind]:
    """The kinds that this plan has for its open groups, as `plan_of` takes them."""
    members = (plan.slots[group.slots[0]] for group in plan.open_groups)
    return {member.name: member.kind for member in members if member.kind}
