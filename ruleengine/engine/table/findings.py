"""What is kept of a chunk as a run goes: conclusions, faults, causes, and where rules held and fired."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, assert_never

import numpy as np

from ruleengine.core import make
from ruleengine.core.causes import Cause
from ruleengine.core.nodes import FALSE, Condition, Frame, Node, Value
from ruleengine.core.reader import Contender
from ruleengine.core.settled import Contradiction, Disagreement, Fault, Firing, MatchesDisagree, Refusal
from ruleengine.engine.faults import contradiction, disagreement, matches_disagree
from ruleengine.engine.table.bits import Array, Bits, groups, pack_rows, unpack
from ruleengine.engine.table.codebooks import distinct
from ruleengine.engine.table.items import item_path, path_of
from ruleengine.engine.table.matches import matches
from ruleengine.engine.table.output import Column, Decided
from ruleengine.engine.table.rows import Rows
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import shown
from ruleengine.plan.model import Attribute, Plan


def keep_column(attribute: Attribute, value: Value, rows: Rows, kept: Decided) -> None:
    kept.columns[attribute.name] = Column.of(attribute, rows.value(value), rows.chunk.books)


def keep_undecided(name: str, undecided: Condition, rows: Rows, kept: Decided) -> None:
    kept.undecided[name] = rows.holds(undecided)


def read_for(fault: Fault) -> list[Node]:
    """What it takes to find the fault and to word it."""
    match fault:
        case Disagreement():
            return [fault.condition, fault.winner, fault.rival]
        case Contradiction():
            return [fault.condition, fault.given, fault.concluded]
        case MatchesDisagree():
            return [
                fault.condition,
                make.exists(fault.matches.over, fault.matches.condition),
                fault.matches.value,
            ]
        case Refusal():
            return [fault.condition]
        case _:
            assert_never(fault)


def keep_fault(place: int, fault: Fault, rows: Rows, kept: Decided) -> None:
    index = rows.where(rows.holds(fault.in_row))
    if len(index):
        cases, firsts = np.unique(rows.item_numbers(None)[index], return_index=True)
        error = _wording(kept.plan, fault, rows.subset(index[firsts]))
        kept.faults[place] = (cases, lambda case: error(int(np.searchsorted(cases, case))))


def _places(rows: Rows, frame: Frame) -> Array:
    """By row, the place of the item in each list on the way to it."""
    return np.column_stack([rows.places(each) for each in frame.chain])


def _seen(rows: Rows, value: Value) -> list[Any]:
    return [shown(value.kind, held) for held in rows.chunk.books.values(value, rows.value(value))]


def _wording(plan: Plan, fault: Fault, rows: Rows) -> Callable[[int], RuleError]:
    """The error in each of these rows."""
    places = _places(rows, fault.over[-1]).tolist() if fault.over else [[]] * rows.count
    match fault:
        case Disagreement():
            winners, rivals = (
                [fault.branches[at] for at in _seen(rows, each)] for each in (fault.winner, fault.rival)
            )
            return lambda at: disagreement(
                path_of(plan.slots[winners[at].slot], places[at]), winners[at], rivals[at]
            )
        case Contradiction():
            attribute, given, concluded = (
                fault.attribute,
                _seen(rows, fault.given),
                _seen(rows, fault.concluded),
            )
            return lambda at: contradiction(
                plan, attribute, given[at], concluded[at], path_of(attribute, places[at])
            )
        case Refusal():
            return lambda at: RuleError(fault.message, hint=fault.hint)
        case MatchesDisagree():
            arm, branch = fault.matches, fault.branch
            offers: list[dict[str, str]] = [{} for _ in range(rows.count)]
            for index, some in matches(rows, arm.over, arm.condition):
                firsts = np.sort(
                    np.unique(index * some.count + distinct(some.value(arm.value))[1], return_index=True)[1]
                )
                some = some.subset(firsts)
                paths = (
                    [item_path(items, each) for each in _places(some, frame).tolist()]
                    for frame in arm.over
                    if (items := frame.items.attribute.items)
                )
                for row, value, *own in zip(
                    index[firsts].tolist(), _seen(some, arm.value), *paths, strict=True
                ):
                    offers[row].setdefault(str(value), join_messages(msg(" with "), own))
            return lambda at: matches_disagree(
                path_of(plan.slots[branch.slot], places[at]), branch, offers[at]
            )
        case _:
            assert_never(fault)


def direct_causes(causes: Mapping[Cause, Condition]) -> dict[Cause, Condition]:
    """Without other undecided attributes, whose own causes are noted; and over frames only up to the item named."""
    found: dict[Cause, Condition] = {}
    for cause, when in causes.items():
        if cause.kind != "undecided":
            depth = cause.over.index(cause.at) + 1 if cause.at in cause.over else 0
            own = cause._replace(over=cause.over[:depth])
            found[own] = make.any_of(found.get(own, FALSE), make.exists(cause.over[depth:], when))
    return found


def keep_causes(undecided: Condition, causes: Mapping[Cause, Condition], rows: Rows, kept: Decided) -> None:
    if not causes or not len(index := rows.where(rows.holds(undecided))):
        return
    some = rows.subset(index)
    cases = index if rows is rows.chunk.case else some.item_numbers(None)

    def note(cause: Cause, rows: Rows, cases: Array) -> None:
        if cause.at:
            kept.missing_in_items.setdefault(cause.name, []).append((cases, _places(rows, cause.at)))
        else:
            _add(kept.missing, Cause(cause.kind, cause.name), pack_rows(cases, kept.rows))

    for cause, when in causes.items():
        for origin, inner in matches(some, cause.over, when) if cause.over else ():
            note(cause, inner, cases[origin])
    outer = [(cause, when) for cause, when in causes.items() if not cause.over]
    for (cause, _), line in zip(outer, some.lines(tuple(when for _, when in outer)), strict=True):
        if np.count_nonzero(line):
            found = some.where(line)
            note(cause, some.subset(found), cases[found])


def keep_firings(step: int, firings: Sequence[Firing], rows: Rows, kept: Decided) -> None:
    lines = iter(rows.lines(tuple(when for firing in firings for when in firing.counts.values())))
    found, cases = kept.firings.setdefault(step, []), rows.item_numbers(None)
    for firing in firings:
        rules = np.array([branch.rule for branch in firing.branches], np.int32)
        counts = {slot: next(lines) for slot in firing.counts}
        if not firing.place.is_list:
            ((slot, line),) = counts.items()
            if len(index := rows.where(line)):
                chosen = (
                    rules.repeat(len(index))
                    if len(rules) == 1
                    else rules.take(rows.subset(index).value(firing.place).astype(np.intp))
                )
                found.append((slot, cases[index], chosen))
            continue
        slots = np.array([branch.slot for branch in firing.branches])
        codes, which = distinct(rows.value(firing.place))
        lists = rows.chunk.books.values(firing.place, codes)
        for turn in range(max(map(len, lists), default=0)):
            places = np.array([own[turn] if turn < len(own) else -1 for own in lists], np.intp).take(which)
            acting = np.flatnonzero(places >= 0)
            for slot, among in groups(slots[places[acting]]):
                index = acting[among][unpack(counts[slot], rows.count)[acting[among]]]
                found.append((slot, index, rules.take(places[index])))


def keep_held(
    contenders: Sequence[Contender], holds: tuple[Condition, ...], rows: Rows, kept: Decided
) -> None:
    for each, line in zip(contenders, rows.lines(holds), strict=True):
        _add(kept.held, each.branch.rule, line)


def keep_held_in_round(contenders: Sequence[Contender], kept: Decided, rows: Rows, index: Array) -> None:
    for each, line in zip(contenders, rows.lines(tuple(each.holds for each in contenders)), strict=True):
        _add(kept.held, each.branch.rule, pack_rows(index[rows.where(line)], kept.rows))


def _add(sets: dict[Any, Bits], key: Any, rows: Bits) -> None:
    sets[key] = sets[key] | rows if key in sets else rows
