"""`diff`: proves that two rulesets always agree, or gives each kind of change with an example."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from typing import Any

from ruleengine import progress
from ruleengine.check.comparison import MOST_CHANGES_PER_ATTRIBUTE, NEW, OLD, Comparison
from ruleengine.check.item_comparison import ItemComparison
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.lists import MOST_ITEMS, checked_items, crosses_items
from ruleengine.check.open_kinds import variants
from ruleengine.check.prover import overridable, plan_for
from ruleengine.check.reports import Change, counted_items
from ruleengine.language.ast import RuleSet
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.plan.model import Plan


@collector_paused()
def diff(
    old: RuleSet,
    new: RuleSet,
    *,
    probabilities: bool = True,
    time_limit: float | None = 60,
    items: int = MOST_ITEMS,
) -> list[Change]:
    """The ways in which two rulesets differ. An empty list is a proof that they always agree.

    Args:
        old: The ruleset before the edit.
        new: The ruleset after it.
        probabilities: Whether to compare the probabilities of classes too, if no conclusion changes.
        time_limit: The most seconds to spend, or None for no limit.
        items: The longest list of items in an example.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import diff
        >>> diff(parse("IF age < 25 THEN young"), parse("IF NOT age >= 25 THEN young"))
        []
    """
    clock, plans = Clock(time_limit), (plan_for(old), plan_for(new))
    if old == new:
        return []
    changes: list[Change] = []
    crosses = crosses_items(*plans)
    try:
        most_items = checked_items(items) if crosses else 1
        # Most edits also change the result when a conclusion is given, so report that only if nothing else changes.
        for given in _ways_to_give(plans, overrides=True):
            for comparison in (
                () if changes else _comparisons(plans, clock, MOST_CHANGES_PER_ATTRIBUTE, most_items, given)
            ):
                known = set(map(_identity, changes))
                changes += (change for change in comparison.changes() if _identity(change) not in known)
                changes += comparison.probability_changes() if probabilities and not changes else ()
        if (
            crosses
            and not changes
            and not always_agree(*plans, clock, overrides=True, probabilities=probabilities)
        ):
            message = msg(
                "nothing changes for lists of up to {items}, but that is not proven for longer ones",
                items=counted_items(items),
            )
            changes.append(Change("undecided", message))
    except Undecided as open_question:
        message = msg(
            "the rulesets were not compared{in_full}: {reason}",
            in_full=msg(" in full") * bool(changes),
            reason=open_question.reason,
        )
        changes.append(Change("undecided", message, old_rules=old.names, new_rules=new.names))
    return changes


def always_agree(old: Plan, new: Plan, clock: Clock, *, overrides: bool, probabilities: bool = False) -> bool:
    """For lists of any length. With `probabilities`, rules about lists must agree on those too."""
    # The collector is paused, and the formulas of the last comparison refer to each other.
    gc.collect(0)
    doubt = None
    with progress.shown_by(None):
        ways = _ways_to_give((old, new), overrides=overrides)
        for comparison in (
            each for given in ways for each in _comparisons((old, new), clock, 1, None, given)
        ):
            if isinstance(comparison, ItemComparison):
                if not comparison.is_proven(probabilities):
                    return False
                continue
            if any(change.kind != "undecided" for change in comparison.changes()):
                return False
            doubt = doubt or comparison.doubt
    if doubt:
        raise doubt
    return True


def _ways_to_give(plans: Sequence[Plan], *, overrides: bool) -> tuple[bool, ...]:
    """Whether records give values for conclusions: first not, and then, if they can, they do."""
    return (False, True) if overrides and any(map(overridable, plans)) else (False,)


def _comparisons(
    plans: Sequence[Plan], clock: Clock, most: int, items: int | None, given: bool
) -> Iterator[Comparison | ItemComparison]:
    for position, (old, new) in enumerate(variants(*plans)):
        # That the new rules take values of a further kind is no change.
        refusing = () if given else (NEW,) if position else (NEW, OLD)
        if old.lists or new.lists:
            yield ItemComparison(
                old, new, clock, items if crosses_items(old, new) else 1, refusing, overrides=given
            )
        else:
            yield Comparison(old, new, clock, most, refusing, overrides=given)


def _identity(change: Change) -> tuple[Any, ...]:
    return change.kind, change.attribute, change.old_rules, change.new_rules
