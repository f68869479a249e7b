"""Faults of look-ups that a table's own rows show, however many it has."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ruleengine.check.bands import conjuncts, is_sliver
from ruleengine.check.lists import real_slot
from ruleengine.check.reports import MOST_LISTED, Finding, finding, spoken
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, shown
from ruleengine.plan import model, walks
from ruleengine.plan.binding import items_read
from ruleengine.plan.model import Attribute, Branch, ItemName, Plan, Relation, Step
from ruleengine.plan.operators import MIRRORED
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.vocabulary import matching_key

# An end of a range is (0, cell, whether it lies just above the cell), or else one of these.
_BOTTOM, _TOP = (-1, 0, False), (1, 0, False)


class _Link(NamedTuple):
    """The `probe` stands in this relation to the column. An empty cell passes if it is `open_ended`."""

    probe: model.Expression
    relation: Relation
    column: Attribute
    open_ended: bool


@dataclass
class _Lookup:
    plan: Plan
    branch: Branch
    row: ItemName
    links: list[_Link] = field(default_factory=list)
    # Tests of the row that are no link.
    others: list[model.Condition] = field(default_factory=list)

    def __post_init__(self) -> None:
        for part in (part for part in conjuncts(self.branch.condition) if self.reads_row(part)):
            link = self._link(part)
            self.links.append(link) if link else self.others.append(part)

    def linked_by(self, sign: str) -> list[_Link]:
        return [link for link in self.links if link.relation[0] == sign]

    @property
    def is_plain(self) -> bool:
        """It asks only for equal keys and at most one range, and its value reads only cells of the row."""
        keys, lows, highs = map(self.linked_by, "=><")
        ranged = len(lows) == len(highs) == 1 and lows[0].probe == highs[0].probe
        read = (slot for slot in walks.slots_in(self.branch.value) if self.reads_row(model.Read(slot)))
        plain = not self.others and all(map(self.column, read)) and not any(link.open_ended for link in keys)
        return plain and (ranged or not (lows or highs))

    def reads_row(self, node: model.Condition | model.Expression) -> bool:
        return any(self.row in items_read(self.plan.slots, slot) for slot in walks.slots_in(node))

    def column(self, slot: int) -> Attribute | None:
        real = real_slot(self.plan, slot)
        return self.plan.slots[real] if real is not None and self.reads_row(model.Read(slot)) else None

    def cells(self, column: Attribute) -> Sequence[Any]:
        assert self.row.items.columns is not None
        return self.row.items.columns[column.slot]

    def _link(self, test: model.Condition, open_ended: bool = False) -> _Link | None:
        if isinstance(test, model.AnyOf) and len(test.parts) == 2:
            for unknown, other in (test.parts, test.parts[::-1]):
                if (
                    isinstance(unknown, model.Known)
                    and unknown.negated
                    and unknown.slot in walks.slots_in(other)
                ):
                    return self._link(other, open_ended=True)
        if not isinstance(test, model.Compare):
            return None
        sides = (test.left, test.relation, test.right), (test.right, MIRRORED[test.relation], test.left)
        for probe, relation, own in sides:
            column = self.column(own.slot) if isinstance(own, (model.Read, model.IfMissing)) else None
            if column and relation != "!=" and not self.reads_row(probe):
                return _Link(probe, relation, column, open_ended or isinstance(own, model.IfMissing))
        return None


def lookup_faults(plan: Plan) -> Iterator[Finding]:
    for lookup, step in _lookups(plan):
        yield from _keys_left_out(lookup)
        yield from islice(_row_faults(lookup, step) if lookup.is_plain else (), MOST_LISTED - 1)


def settled_by_rows(plan: Plan) -> set[tuple[int, int]]:
    """The rule and the slot of each look-up whose matches can disagree only where `lookup_faults` says so."""
    found = (lookup for lookup, _ in _lookups(plan) if lookup.is_plain and len(lookup.branch.over) == 1)
    return {(lookup.branch.rule, lookup.branch.slot) for lookup in found}


def _lookups(plan: Plan) -> Iterator[tuple[_Lookup, Step]]:
    for step in (step for step in plan.steps if isinstance(step, Step)):
        for branch in step.ordinary + step.defaults:
            tables = [name for name in branch.over if name.items.columns is not None]
            if len(tables) == 1:
                yield _Lookup(plan, branch, tables[0]), step


def _keys_left_out(lookup: _Lookup) -> Iterator[Finding]:
    """The latest row among all keys need not be a row of the key that is looked up."""
    plan, branch = lookup.plan, lookup.branch
    for link in (
        link for link in lookup.links if link.relation == "=" and isinstance(link.probe, model.Read)
    ):
        slot = walks.slots_in(link.probe)[0]
        best = plan.slots[slot].stands_for
        if not (isinstance(best, model.Aggregate) and best.over[-1].items is lookup.row.items):
            continue
        asked = {real_slot(plan, each) for each in walks.slots_in(best.where)}
        keys = [other.column for other in lookup.links if other.relation == "=" and other is not link]
        for key in (key for key in keys if key.slot not in asked and len({*lookup.cells(key)}) > 1):
            where = "DONDE" if plan.rules.language == "es" else "WHERE"
            message = msg(
                "rule {branch} looks a row up by {key}, but {aggregate} goes through all rows",
                branch=branch.name,
                key=key.name,
                aggregate=plan.slots[slot].name,
            )
            hint = msg("repeat the test of {key} after {where}", key=key.name, where=where)
            yield finding("gap", message, [branch], None, hint, plan.slots[branch.slot].name)


def _row_faults(lookup: _Lookup, step: Step) -> Iterator[Finding]:
    keys, lows, highs = map(lookup.linked_by, "=><")
    ranged = bool(lows)
    by_key: dict[tuple[Any, ...], list[tuple[Any, Any, int]]] = defaultdict(list)
    for row in range(lookup.row.items.rows):
        key = tuple(_as_matched(link.column, lookup.cells(link.column)[row]) for link in keys)
        low, high = (
            (_end(lookup, lows[0], row, _BOTTOM), _end(lookup, highs[0], row, _TOP))
            if ranged
            else (_BOTTOM, _TOP)
        )
        if None not in key and low and high and low < high:
            by_key[key].append((low, high, row))
    for ranges in by_key.values():
        ranges.sort()
        _, reach, last = ranges[0]
        for low, high, row in ranges[1:]:
            if low < reach:
                yield from _overlap(lookup, step, last, row)
            elif low > reach:
                yield from _gap(lookup, step, lows[0], (reach, low), (last, row))
            if high >= reach:
                reach, last = high, row


def _as_matched(column: Attribute, cell: Any) -> Any:
    return matching_key(cell, (column.vocabulary,)) if isinstance(cell, str) else cell


def _end(lookup: _Lookup, link: _Link, row: int, unbounded: Any) -> Any:
    if (cell := lookup.cells(link.column)[row]) is None:
        return unbounded if link.open_ended else None
    return 0, _as_matched(link.column, cell), link.relation in ("<=", ">")


def _rows(lookup: _Lookup, *rows: int) -> str:
    return msg(
        "rows {first} and {second} of {table}",
        first=min(rows) + 1,
        second=max(rows) + 1,
        table=lookup.row.items.attribute.name,
    )


def _overlap(lookup: _Lookup, step: Step, *rows: int) -> Iterator[Finding]:
    branch, name = lookup.branch, step.attribute.name
    columns = filter(None, map(lookup.column, walks.slots_in(branch.value)))
    differ = any(len({lookup.cells(column)[row] for row in rows}) > 1 for column in columns)
    if differ and not STRATEGIES[step.strategy].takes_matches:
        message = msg(
            "{rows} can both match rule {branch} and disagree on {name}",
            rows=_rows(lookup, *rows),
            branch=branch.name,
            name=name,
        )
        hint = msg("that stops the run with an error, so make the rows exclude each other")
        yield finding("conflict", message, [branch], None, hint, name)


def _gap(
    lookup: _Lookup, step: Step, link: _Link, ends: tuple[Any, Any], rows: tuple[int, int]
) -> Iterator[Finding]:
    """Reports a gap between two ranges. A wide one is taken as intended if another rule covers it."""
    (_, end, end_included), (_, start, start_left_out) = ends
    column, probe = link.column, link.probe
    whole = column.kind in (Kind.DATE, Kind.TEXT) or (
        isinstance(probe, model.Read) and lookup.plan.slots[probe.slot].whole
    )
    if column.kind is Kind.TEXT and not (end.isdecimal() and start.isdecimal()):
        return
    low, high = float(end), float(start)
    if whole and math.floor(low) + end_included > math.ceil(high) - (not start_left_out):
        return
    if is_sliver(low, high) or (len(step.branches) == 1 and step.strategy is not ast.Strategy.SUM):
        first, second = (spoken(shown(column.kind, cell)) for cell in (end, start))
        between = (
            msg("the value {first}", first=first)
            if first == second
            else msg("values between {first} and {second}", first=first, second=second)
        )
        message = msg(
            "neither of {rows} matches {between} in rule {branch}",
            rows=_rows(lookup, *rows),
            between=between,
            branch=lookup.branch.name,
        )
        yield finding(
            "gap",
            message,
            [lookup.branch],
            None,
            msg("start one range where the other ends"),
            step.attribute.name,
        )
