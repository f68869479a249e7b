"""Every record that callers may give to one or two plans, as variables."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from ruleengine.check.limits import Undecided
from ruleengine.check.lists import (
    MOST_ITEMS,
    containers,
    name_at,
    put,
)
from ruleengine.check.survey import Input, find_texts, paired, survey
from ruleengine.check.symbolic.instants import (
    NO_OFFSET,
    WITH_OFFSET,
    offset_variable,
    with_offset,
    without_offset,
)
from ruleengine.check.symbolic.items import MOST_ROWS, Path
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.mapping import Mapper
from ruleengine.check.symbolic.terms import Items, Term
from ruleengine.check.symbolic.values import Values, cells_at, cells_where
from ruleengine.check.symbolic.variables import (
    MISSING,
    MOST_VALUES_ONE_BY_ONE,
    PLACES,
    SPANS,
    Edge,
    Flag,
    Quantity,
    Variable,
    cells_in,
)
from ruleengine.check.texts import (
    LOOKALIKES,
    Word,
)
from ruleengine.engine.conversion import apparent_kind, convert, kind_for
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.messages import msg
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold, shown
from ruleengine.plan.model import Attribute, Given, OpenGroup, Plan

Facts = dict[str, Any]
# Each variable's value: a choice or a number, or None if it is not given.
Point = Callable[[Variable], Any]


@dataclass(frozen=True)
class Offer:
    """What is given for an attribute, as one plan reads it."""

    present: Node
    value: Node
    items: Items = ()
    refused: Node = FALSE


_GENERIC_ITEMS, _LONGEST_LIST = 3, 1e9


class Space:
    """`marks` are numbers that get cells of their own, by name. `pinned` inputs take only the given value.

    With `overrides`, a value may also be given for an attribute that rules both conclude and read.
    The inputs named in `present` are never missing. A list has up to so many `items`; with None it has any
    number, and its few items are generic.
    """

    def __init__(
        self,
        values: Values,
        plans: Sequence[Plan],
        marks: Mapping[str, Iterable[Any]] | None = None,
        pinned: Mapping[str, Any] | None = None,
        *,
        overrides: bool = False,
        present: Collection[str] = (),
        items: int | None = MOST_ITEMS,
    ) -> None:
        self.values, self._plans, self._pinned = values, plans, pinned or {}
        self._present, self._most, self.generic = present, items or _GENERIC_ITEMS, items is None
        # For an attribute, the same in each item that may have it. One of the case is its own only copy.
        self.copies: dict[Attribute, dict[Path, Attribute]] = defaultdict(dict)
        self._by_attribute: dict[Attribute, Input] = {}
        named = paired(plans, self._by_attribute)
        for plan in plans:
            survey(plan, self._by_attribute, values.clock)
        given = {self._by_attribute[attribute] for plan in plans for attribute in plan.inputs}
        used = [e for e in named if e in given or self._is_checked(e) or (overrides and e.is_override)]
        for each in named:
            each.sets += ([mark] for mark in (marks or {}).get(each.name, ()))
        self.inputs = [copy for each in used for copy in self._in_each_item(each)]
        for each in (each for each in self.inputs if each.place and each.place[1]):
            each.sets = [*each.sets, *([mark] for mark in (marks or {}).get(each.name, ()))]
        groups: dict[int, list[Input]] = {}
        for each in self.inputs:
            groups.setdefault(id(each.linked or each), [*each.linked]).append(each)
        given = set(self.inputs)
        for group in groups.values():
            find_texts(list(dict.fromkeys(group)), given, plans[0].rules.language)
        for each in self.inputs:
            self._define(each)
        self._offers = {
            attribute: self._offer(each, plan)
            for each in self.inputs
            for plan, attribute in each.users.items()
        }
        self.mapper = Mapper(values, self)
        kinds = (self._has_its_kind(plan, group) for plan in plans for group in plan.open_groups)
        self.valid = values.all(*map(self._valid, self.inputs), *kinds)
        self.complete = values.all(*(self.present(each) for each in self.inputs if each.expected))
        self.ordinary = values.all(
            self.complete,
            *map(self._plainly_spelled, self.inputs),
            *(values.within(each.offset, NO_OFFSET) for each in self.inputs if each.offset),
            *(values.no(self.present(each)) for each in self.inputs if self._is_spare(each)),
        )

    def offer(self, attribute: Attribute) -> Offer | None:
        """For an attribute of items, that of the first."""
        return self._offers.get(next(iter(self.copies.get(attribute, {}).values()), attribute))

    def at_each_path(self, attributes: Iterable[Attribute]) -> list[Attribute]:
        return [copy for attribute in attributes for copy in self.copies[attribute].values()]

    def term(self, attribute: Attribute, path: Path) -> Term:
        if path not in self.copies[attribute]:
            return Term(FALSE, self.values.blank(attribute.kind))
        offer = self._offers[self.copies[attribute][path]]
        return Term(offer.present, offer.value, offer.items)

    def length(self, attribute: Attribute, path: Path) -> int:
        return int(self._pinned.get(name_at(attribute, path), self._most) or 0)

    def _exists(self, attribute: Attribute, path: Path) -> Node:
        """When the item at that path exists."""
        values = self.values
        found: list[Node] = []
        for depth, each in enumerate(containers(attribute)):
            count, place = self.term(each, path[:depth]), 0 if self.generic else path[depth]
            found += (count.known, values.compare(count.value, ">", values.number(place)))
        return values.all(*found)

    def refusals(self, attribute: Attribute) -> Node:
        each = self.copies[attribute].items()
        refused = ((path, self._offers[copy].refused) for path, copy in each)
        return self.values.any(
            *(
                self.values.all(when, self._exists(attribute, path))
                for path, when in refused
                if when is not FALSE
            )
        )

    def _in_each_item(self, given: Input) -> Iterator[Input]:
        first = next(iter(given.users.values()))
        paths: list[Path] = [()]
        for each in containers(first):
            paths = [(*path, place) for path in paths for place in range(self.length(each, path))]
            if len(paths) > MOST_ROWS:
                raise Undecided(
                    msg(
                        "{attribute} would have more than {most:,} items in all",
                        attribute=name_at(each),
                        most=MOST_ROWS,
                    )
                )
        for path in paths:
            users = {plan: self._at(attribute, path) for plan, attribute in given.users.items()}
            copy = (
                replace(given, name=name_at(first, path), users=users, members={})
                if first.owner or first.items
                else given
            )
            copy.place, copy.edges = (first, path), [*copy.edges, *[(0.0, True)] * bool(first.items)]
            for plan, attribute in given.users.items():
                self.copies[attribute][path] = users[plan]
                self._by_attribute[users[plan]] = copy
            yield copy

    def _at(self, attribute: Attribute, path: Path) -> Attribute:
        """As an attribute of the case. A list is the number of its items."""
        if attribute.items:
            most = _LONGEST_LIST if self.generic else self.length(attribute, path)
            return replace(
                attribute, name=name_at(attribute, path), items=None, whole=True, bounds=(0.0, float(most))
            )
        return replace(attribute, name=name_at(attribute, path)) if attribute.owner else attribute

    def input_of(self, attribute: Attribute) -> Input:
        return self._by_attribute[attribute]

    def present(self, given: Input) -> Node:
        return self.values.within(given.variable, ~MISSING)

    def facts(self, point: Point) -> Facts:
        return self.nested(self.by_path(point))

    def nested(self, flat: Facts) -> Facts:
        if not any(plan.lists for plan in self._plans):
            return flat
        facts: Facts = {}
        for each in sorted(self.inputs, key=lambda each: len(each.place[1]) if each.place else 0):
            if each.place:
                put(facts, *each.place, flat.get(each.name))
        known = {each.name for each in self.inputs if each.place}
        return facts | {name: value for name, value in flat.items() if name not in known}

    def by_path(self, point: Point) -> Facts:
        def plain(given: Input, value: Any) -> Any:
            if isinstance(given.variable, Quantity):
                if given.variable.kind is Kind.DATETIME:
                    value = with_offset(value, point(given.offset) if given.offset else 0.0)
                return shown(given.variable.kind, value)
            return value.text(point) if isinstance(value, Word) else value

        facts = {}
        for each in self.inputs:
            if (value := point(each.variable)) is not None:
                members = [plain(each, member) for member, flag in each.members.items() if point(flag)]
                facts[each.name] = members if each.members else plain(each, value)
        return facts

    def _is_checked(self, given: Input) -> bool:
        """A value for it can be refused, or is pinned, though no rule may need it."""
        users = given.users.values()
        declared = any(a.given is Given.INPUT and (a.closed or a.bounds or a.whole) for a in users)
        return bool(users) and (
            self._pinned.get(given.name) is not None or (declared and len(self._plans) > 1)
        )

    def _plainly_spelled(self, given: Input) -> Node:
        choices = given.variable.choices if given.respelled else ()
        odd = sum(2 << at for at, choice in enumerate(choices) if choice in given.respelled)
        return self.values.within(given.variable, ~odd)

    def _is_spare(self, given: Input) -> bool:
        return not given.expected and not any(plan.basket for plan in self._plans) and bool(given.users)

    def _define(self, given: Input) -> None:
        users = list(given.users.values())
        optional = not (all(user.required for user in users) and len(users) == len(self._plans))
        optional = optional and given.name not in self._present
        if given.name in self._pinned:
            value = self._pinned[given.name]
            given.variable = Variable([value], optional=False)
            given.variable.domain = MISSING if value is None else given.variable.domain
        elif all(user.numeric and user.kind is users[0].kind for user in users):
            given.variable = self._quantity(given, users, optional)
        elif any(user.is_list for user in users):
            given.variable = Variable([True], optional=optional)
            given.members = {choice: Flag() for choice in self._choices(given, users)}
        else:
            given.variable = Variable(self._choices(given, users), optional=optional)

    def _quantity(self, given: Input, users: list[Attribute], optional: bool) -> Quantity:
        kind = users[0].kind or Kind.NUMBER
        places = PLACES.get(kind, 0 if all(user.whole for user in users) else None)
        points = [number for number in given.named if isinstance(number, float)]
        if kind is Kind.DATETIME:
            given.offset = offset_variable(given.users.items(), [*points, *(n for n, _ in given.edges)])
        limits: list[Edge] = []
        for low, high in (user.bounds for user in users if user.bounds):
            limits += [(without_offset(kind, low), False), (without_offset(kind, high), True)]
            if places == 0 and high - low < MOST_VALUES_ONE_BY_ONE:
                points += map(float, range(math.ceil(low), math.floor(high) + 1))
        if kind in SPANS:
            limits += zip(SPANS[kind], (False, True), strict=True)
        edges = given.edges + [(point, above) for point in points for above in (False, True)]
        edges = [(without_offset(kind, number), above) for number, above in edges]
        variable = Quantity(kind, places, edges, limits, optional=optional)
        allowed = MISSING
        for user in users:
            allowed |= _allowed_cells(variable, user)
        variable.domain &= allowed
        return variable

    def _choices(self, given: Input, users: list[Attribute]) -> list[Any]:
        if all(plan.basket for plan in given.users):
            return [True]
        choices: list[Any] = []
        for user in users:
            if user.kind is Kind.TEXT:
                choices += user.yes_no or given.texts
            elif user.kind is not Kind.BOOLEAN:
                numbers = [n for n in (*given.named, *(n for n, _ in given.edges)) if isinstance(n, float)]
                choices += (str(shown(user.kind, n)) for n in (*numbers, max(numbers, default=0.0) + 1))
        # As text, a boolean is the first word of its meaning that the rules have.
        if any(user.kind is Kind.BOOLEAN for user in users) or (
            (len(users) > 1 or given.linked) and any(fold(str(one)) in BOOLEAN_SPELLINGS for one in choices)
        ):
            choices += (False, True)
        if len({(user.kind, bool(user.yes_no)) for user in users}) > 1:
            choices += LOOKALIKES
        distinct: dict[Any, Any] = {}
        for choice in choices:
            readings = tuple(_reading(user, choice) for user in users)
            looks = any(user.open_kind for user in users) and _looks(choice)
            if any(reading is not None for reading in readings):
                distinct.setdefault((readings, looks), choice)
        return list(distinct.values())

    def _offer(self, given: Input, plan: Plan) -> Offer:
        values, variable, attribute = self.values, given.variable, given.users[plan]
        kind, present = attribute.kind or Kind.TEXT, self.present(given)
        absent = values.no(present) if attribute.required else FALSE
        cells = cells_in(variable.domain & ~MISSING)
        if isinstance(variable, Quantity):
            value = values.input(variable)
            refused = values.within(variable, ~MISSING & ~_allowed_cells(variable, attribute))
            if 0 < len(cells) <= MOST_VALUES_ONE_BY_ONE and all(map(variable.is_single, cells)):
                value = values.by_cell(
                    variable, {c: values.constant(kind, variable.ends(c)[0]) for c in cells}
                )
            if given.offset:
                value = values.apply(WITH_OFFSET, (values.input(variable), values.input(given.offset)), kind)
            if attribute.whole and not variable.whole:
                refused = values.any(
                    refused,
                    values.unless(present, values.same(value, values.apply(FUNCTIONS["floor"], [value]))),
                )
            return Offer(present, value, refused=values.any(absent, refused))
        filler = values.blank(kind)
        if attribute.is_list:
            return self._listed(given, attribute, filler, absent)
        if given.members:
            return Offer(present, filler, refused=values.any(absent, present))
        readings = {cell: _reading(attribute, variable.usual(cell)) for cell in cells}
        refused = values.within(variable, sum(1 << cell for cell, held in readings.items() if held is None))
        held = {cell: values.constant(kind, one) for cell, one in readings.items() if one is not None}
        value = values.by_cell(variable, held) if held else filler
        if plan.basket:
            present, value = (
                values.all(present, values.equals(value, values.constant(kind, True))),
                values.constant(kind, True),
            )
        return Offer(present, value, refused=values.any(absent, refused))

    def _listed(self, given: Input, attribute: Attribute, filler: Node, absent: Node) -> Offer:
        values, present = self.values, self.present(given)
        holds = {
            member: values.all(present, values.within(flag, Flag.YES))
            for member, flag in given.members.items()
        }
        holds |= dict.fromkeys(self._pinned.get(given.name) or (), TRUE)
        by_reading: dict[Any, list[Node]] = defaultdict(list)
        for member, formula in holds.items():
            by_reading[_reading(attribute, member)].append(formula)
        refused = values.any(absent, *by_reading.pop(None, ()))
        items = (
            (values.any(*some), values.constant(filler.data[0], held)) for held, some in by_reading.items()
        )
        return Offer(present, filler, tuple(items), refused)

    def _valid(self, given: Input) -> Node:
        """A value is no input at all if each plan that knows of it refuses it."""
        refusals = (self._offers[attribute].refused for attribute in given.users.values())
        return self.values.no(self.values.all(self.present(given), *refusals))

    def _has_its_kind(self, plan: Plan, group: OpenGroup) -> Node:
        """When the values given for an open group make the engine pick this plan."""
        values, kind = self.values, plan.slots[group.slots[0]].kind
        seen: dict[Kind | None, list[Node]] = defaultdict(list)
        for attribute in map(plan.slots.__getitem__, group.slots):
            for path, copy in self.copies[attribute].items():
                variable, there = self._by_attribute[copy].variable, self._exists(attribute, path)
                for cell, choice in enumerate(() if isinstance(variable, Quantity) else variable.choices, 1):
                    seen[_looks(choice)].append(values.all(there, values.within(variable, 1 << cell)))
        if seen.keys() <= {kind} or any(plan.slots[slot].is_list for slot in group.slots):
            return TRUE
        shows = {looks: values.any(*cells) for looks, cells in seen.items()}
        ways = []
        for picks in product((False, True), repeat=len(shows)):
            picked = {looks for looks, pick in zip(shows, picks, strict=True) if pick}
            if not picked or kind_for(group, picked) is kind:
                ways.append(values.all(*(f if k in picked else values.no(f) for k, f in shows.items())))
        return values.any(*ways)


def _looks(choice: Any) -> Kind | None:
    return Kind.TEXT if isinstance(choice, Word) else apparent_kind(choice)


def _reading(attribute: Attribute, choice: Any) -> Any:
    """What a slot, or a list in it, holds for a given value; None if it is refused."""
    if isinstance(choice, Word):
        return choice if attribute.kind is Kind.TEXT and not (attribute.closed or attribute.yes_no) else None
    try:
        held = convert(attribute, [choice] if attribute.is_list else choice)
    except RuleError:
        return None
    return next(iter(held), None) if isinstance(held, tuple) else held


def _allowed_cells(variable: Quantity, attribute: Attribute) -> int:
    cells = ~MISSING
    plain = partial(without_offset, variable.kind)
    for low, high in filter(
        None, (attribute.bounds and map(plain, attribute.bounds), SPANS.get(variable.kind))
    ):
        cells &= (cells_where(variable, ">=", low) or 0) & (cells_where(variable, "<=", high) or 0)
    if attribute.closed:
        cells &= cells_at(variable, (plain(float(each)) for each in attribute.listed))
    return cells
