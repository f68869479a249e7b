"""Conditions as sets of cells, where a cell is a part of an attribute's range that no test divides.

A set of cells is the bits of an integer. Bit 0 is the cell of a missing value.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE
from ruleengine.language import ast
from ruleengine.language.values import Kind, from_days
from ruleengine.plan import model, walks
from ruleengine.plan.operators import OPPOSITE

MISSING = 1
_HOLDS, _FAILS = 2, 4


def literal(value: model.Scalar, kind: Kind | None) -> ast.Value:
    if isinstance(value, bool):
        return ast.Boolean(value)
    if isinstance(value, str):
        return ast.Text(value)
    return ast.Date(from_days(value)) if kind is Kind.DATE else ast.Number(value)


def _positions(cells: int) -> Iterator[int]:
    while cells:
        lowest = cells & -cells
        yield lowest.bit_length() - 1
        cells ^= lowest


class Axis:
    """Something that a tree can ask about. `domain` holds the cells that can occur."""

    subject: ast.Attribute | ast.Condition
    domain: int
    pending = False
    many_way = False

    def passing(self, test: model.Test) -> int:
        raise NotImplementedError

    def values(self, cells: int) -> tuple[ast.Value, ...]:
        """The named values among the cells."""
        return ()

    def alternatives(self, cells: int, domain: int) -> list[ast.Condition]:
        """Conditions of which one holds just in `cells`, given that the value lies in `domain`."""
        raise NotImplementedError


class _Values(Axis):
    """An attribute with a cell for each value that is named, and a last one for all others."""

    subject: ast.Attribute
    many_way = True

    def __init__(self, attribute: model.Attribute, named: Iterable[model.Scalar]) -> None:
        self.subject = ast.Attribute(attribute.name)
        both = (True, False) if attribute.kind is Kind.BOOLEAN else attribute.yes_no or ()
        self._kind = attribute.kind
        self._values = list(dict.fromkeys((*attribute.listed, *named, *both)))
        self._bits = {value: 2 << place for place, value in enumerate(self._values)}
        self._others = 2 << len(self._values)
        possible = attribute.listed if attribute.closed else both
        self.domain = sum(self._bits[value] for value in possible) or 2 * self._others - 2

    def passing(self, test: model.Test) -> int:
        assert isinstance(test, model.Member)
        cells = sum(self._bits[value] for value in test.values)
        return (~cells & ~MISSING if test.negated else cells) & self.domain

    def values(self, cells: int) -> tuple[ast.Value, ...]:
        named = _positions(cells & ~(MISSING | self._others))
        return tuple(literal(self._values[place - 1], self._kind) for place in named)

    def alternatives(self, cells: int, domain: int) -> list[ast.Condition]:
        negated = bool(cells & self._others)
        values = self.values(domain & ~cells if negated else cells)
        if len(values) == 1:
            return [ast.Compare(self.subject, "is not" if negated else "is", values[0])]
        return [ast.OneOf(self.subject, values, negated)]


class _Line(Axis):
    """A number or a date. Its cells are, in turn, the gaps around the thresholds and the thresholds."""

    subject: ast.Attribute

    def __init__(self, attribute: model.Attribute, thresholds: Iterable[model.Scalar]) -> None:
        self.subject = ast.Attribute(attribute.name)
        self._kind = attribute.kind
        self._points = [-math.inf, *sorted(set(map(float, thresholds))), math.inf]
        self._bits = {point: 1 << 2 * place for place, point in enumerate(self._points)}
        least, most = attribute.bounds or (-math.inf, math.inf)
        whole = attribute.whole or attribute.kind is Kind.DATE
        self.domain = 0
        for low, high in zip(self._points, self._points[1:], strict=False):
            has_whole = not math.isfinite(low) or math.floor(low) + 1 < high
            if low < most and high > least and (has_whole or not whole):
                self.domain |= self._bits[low] << 1
            if math.isfinite(high) and least <= high <= most and not (whole and high % 1):
                self.domain |= self._bits[high]

    def passing(self, test: model.Test) -> int:
        if isinstance(test, model.Member):
            at = sum(self._bits[float(value)] for value in test.values)
            return (~at if test.negated else at) & self.domain & ~MISSING
        assert isinstance(test, model.Compare) and isinstance(test.right, model.Constant)
        at = self._bits[float(test.right.value)]
        cells = {"<": at - 1, "<=": 2 * at - 1, ">": -2 * at, ">=": -at, "=": at, "!=": ~at}[test.relation]
        return cells & self.domain & ~MISSING

    def alternatives(self, cells: int, domain: int) -> list[ast.Condition]:
        possible = list(_positions(domain & ~MISSING))
        found: list[ast.Condition] = []
        for inside, group in groupby(possible, lambda place: cells >> place & 1):
            run = list(group)
            first, last = run[0], run[-1]
            if inside and first == last and first % 2 == 0:
                found.append(self._compare("=", first // 2))
            elif inside:
                low = [self._compare(">" if first % 2 else ">=", first // 2)] if first > possible[0] else []
                high = (
                    [self._compare("<" if last % 2 else "<=", (last + 1) // 2)] if last < possible[-1] else []
                )
                found.append(ast.all_of(*low, *high))
        return found

    def _compare(self, operator: ast.Comparator, place: int) -> ast.Condition:
        return ast.Compare(self.subject, operator, literal(self._points[place], self._kind))


class _Question(Axis):
    """A test that is no set of one attribute's values, such as one with arithmetic: it holds or fails."""

    def __init__(self, test: model.Test, plan: model.Plan) -> None:
        self.domain = _HOLDS | _FAILS
        self._test = test
        self.subject, self._opposite = _written(test, plan), _written(_opposite(test), plan)

    def passing(self, test: model.Test) -> int:
        return _HOLDS if test == self._test else _FAILS

    def alternatives(self, cells: int, domain: int) -> list[ast.Condition]:
        return [self.subject if cells & _HOLDS else self._opposite]


def _opposite(test: model.Test) -> model.Test:
    if isinstance(test, model.Compare):
        return replace(test, relation=OPPOSITE[test.relation])
    return replace(test, negated=not test.negated)


def _written(test: model.Test, plan: model.Plan) -> ast.Condition:
    if isinstance(test, model.Compare):
        return ast.Compare(test.written[0], test.relation, test.written[1])
    attribute = plan.slots[test.slot]
    subject = ast.Attribute(attribute.name)
    if isinstance(test, model.Known):
        return ast.Unknown(subject, not test.negated)
    if isinstance(test, model.Member):
        return ast.OneOf(
            subject, tuple(literal(value, attribute.kind) for value in test.written), test.negated
        )
    return (
        ast.Not(ast.contains(subject, test.written)) if test.negated else ast.contains(subject, test.written)
    )


class Within(NamedTuple):
    axis: Axis
    cells: int


class Joined(NamedTuple):
    """All of the parts, or any."""

    every: bool
    parts: tuple[Within | Joined, ...]


Logic = Within | Joined | bool


def join(every: bool, parts: Iterable[Logic]) -> Logic:
    """The parts flattened, with the tests on each axis made one."""
    cells: dict[Axis | int, int | Joined] = {}
    waiting = list(parts)[::-1]
    while waiting:
        part = waiting.pop()
        if isinstance(part, bool):
            if part != every:
                return part
        elif isinstance(part, Within):
            earlier = cells.get(part.axis, part.cells)
            assert isinstance(earlier, int)
            cells[part.axis] = earlier & part.cells if every else earlier | part.cells
        elif part.every == every:
            waiting += part.parts[::-1]
        else:
            cells[len(cells)] = part
    kept = [part if isinstance(part, Joined) else Within(axis, part) for axis, part in cells.items()]  # type: ignore[arg-type]
    return Joined(every, tuple(kept)) if len(kept) > 1 else kept[0] if kept else every


def narrowed(logic: Logic, domains: dict[Axis, int]) -> Logic:
    """What is left to ask, given the cells that are still possible on the axes asked about so far."""
    if isinstance(logic, Within):
        domain = domains.get(logic.axis, logic.axis.domain)
        cells = logic.cells & domain
        return logic if 0 != cells != domain else bool(cells)
    if isinstance(logic, bool):
        return logic
    parts = [narrowed(part, domains) for part in logic.parts]
    if all(new is old for new, old in zip(parts, logic.parts, strict=True)):
        return logic
    # Joining may make one test of two, and that one may be settled.
    return narrowed(join(logic.every, parts), domains)


def tests_of(logic: Logic) -> Iterator[Within]:
    if isinstance(logic, Within):
        yield logic
    elif isinstance(logic, Joined):
        for part in logic.parts:
            yield from tests_of(part)


class Space:
    """The axes of some conditions.

    An axis has a cell for a missing value if its attribute is optional, or a test asks if it is known.
    """

    def __init__(self, core: Core, conditions: Iterable[model.Condition]) -> None:
        self._axes: dict[int | model.Test, Axis] = {}
        self._lacking: dict[Axis, list[ast.Unknown]] = {}
        self._plan = plan = core.plan
        self._cells = core.cells
        named: dict[int, list[model.Scalar]] = {}
        asked_if_known = set()
        for test in dict.fromkeys(test for condition in conditions for test in walks.tests_in(condition)):
            slot = self._slot(test)
            if slot is None:
                if test not in self._axes:
                    axis = self._axes[test] = self._axes[_opposite(test)] = _Question(test, plan)
                    self._allow_missing(
                        axis, () if isinstance(test, model.Known) else walks.slots_in(test), set()
                    )
                continue
            values = named.setdefault(slot, [])
            if isinstance(test, model.Known):
                asked_if_known.add(slot)
            elif isinstance(test, model.Member):
                values += test.values
            elif found := walks.threshold(test):
                values.append(found[1])
        for slot, values in named.items():
            attribute = plan.slots[slot]
            self._axes[slot] = _Line(attribute, values) if attribute.numeric else _Values(attribute, values)
            self._axes[slot].pending = core.cells[slot].pending is not core.cells[slot].undecided
            self._allow_missing(self._axes[slot], (slot,), asked_if_known)

    def _slot(self, test: model.Test) -> int | None:
        """The attribute of whose values the test is a set, if it is one."""
        if isinstance(test, model.Compare):
            found = walks.threshold(test) if test.kind in (Kind.NUMBER, Kind.DATE) else None
            return found[0] if found else None
        return None if isinstance(test, model.Contains) or self._plan.slots[test.slot].is_list else test.slot

    def _allow_missing(self, axis: Axis, slots: Iterable[int], asked_if_known: set[int]) -> None:
        self._lacking[axis] = [
            ast.Unknown(ast.Attribute(self._plan.slots[slot].name))
            for slot in slots
            if self._cells[slot].absent is not FALSE
            or (slot in asked_if_known and self._cells[slot].value.nullable)
        ]
        axis.domain |= MISSING * bool(self._lacking[axis])

    def logic(self, condition: model.Condition, doubtful: bool) -> Logic:
        """Where the condition holds; with `doubtful`, also where it might if its inputs were given."""
        if isinstance(condition, model.All | model.AnyOf):
            return join(
                isinstance(condition, model.All), (self.logic(part, doubtful) for part in condition.parts)
            )
        slot = self._slot(condition)
        axis = self._axes[condition if slot is None else slot]
        if isinstance(condition, model.Known) and slot is not None:
            return Within(axis, MISSING if condition.negated else axis.domain & ~MISSING)
        return Within(axis, axis.passing(condition) | MISSING * (doubtful and axis.pending))

    def condition(self, axis: Axis, cells: int, domain: int) -> ast.Condition:
        """The test for `cells`, given that the value lies in `domain`."""
        lacking = self._lacking[axis]
        if cells == domain & ~MISSING:
            return ast.all_of(*(replace(test, negated=True) for test in lacking))
        known = axis.alternatives(cells, domain) if cells != MISSING else []
        return ast.any_of(*known, *(lacking if cells & MISSING else ()))
