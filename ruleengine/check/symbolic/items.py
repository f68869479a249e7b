"""The rows that the core's frames go through: a few given items, a table's rows, or the items that rules make.

A list of any length is gone through as one *generic* item, which stands for each of them. What is worked out from
all its items is then unknown, but the same wherever it is worked out alike.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, assert_never

from ruleengine.check.limits import Undecided
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.terms import Term, identity
from ruleengine.core import nodes
from ruleengine.core.nodes import Arm, Frame
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute

if TYPE_CHECKING:
    from ruleengine.check.symbolic.mapping import Mapper

MOST_ROWS = 2000
# An item's place in each list that leads to it, from 0.
Path = tuple[int, ...]


class Inputs(Protocol):
    generic: bool

    def term(self, attribute: Attribute, path: Path) -> Term: ...

    def length(self, attribute: Attribute, path: Path) -> int:
        """The most items that the list has there."""


@dataclass(frozen=True)
class Item:
    source: nodes.Items | None
    path: Path
    given: Callable[[Attribute], Term]
    position: Callable[[], Node]
    generic: bool = False


class Row(NamedTuple):
    """`generic` has the path of each generic item that it is on."""

    exists: Node
    mapper: Mapper
    generic: tuple[Path, ...] = ()


def rows(mapper: Mapper, over: Sequence[Frame]) -> list[Row]:
    if not over:
        return [Row(TRUE, mapper)]
    frame, values = over[0], mapper.values
    if frame not in mapper.views:
        mapper.views[frame] = [
            Row(exists, mapper.on_item(frame, home), (home.item.path,) * home.item.generic)
            for exists, home in _items(mapper, frame)
        ]
    return [
        Row(values.all(outer.exists, inner.exists), inner.mapper, outer.generic + inner.generic)
        for outer in mapper.views[frame]
        for inner in rows(outer.mapper, over[1:])
    ]


def _items(mapper: Mapper, frame: Frame) -> list[tuple[Node, Mapper]]:
    source, holder = frame.items, mapper.on[frame.holder] if frame.holder else mapper.case
    # A new generic item must be distinct from those that enclosing frames are on.
    taken = (
        home.item.path[-1] for home in mapper.on.values() if home.item.source is source and home.item.generic
    )
    place = max(taken, default=-1) + 1
    if (source, place) not in holder.lists:
        found = _spelled_out(holder, source, place)
        holder.lists[source, place] = [
            (exists, holder.inside(item)) for exists, item in found if exists is not FALSE
        ]
    return holder.lists[source, place]


def _spelled_out(holder: Mapper, source: nodes.Items, generic_place: int) -> list[tuple[Node, Item]]:
    values, inputs, path = holder.values, holder.inputs, holder.item.path

    def item(
        place: int, given: Callable[[Attribute], Term], position: Callable[[], Node] | None = None
    ) -> Item:
        return Item(source, (*path, place), given, position or partial(values.number, place + 1))

    def generic(key: Hashable, given: Callable[[Attribute], Term]) -> Item:
        position = partial(values.unknown, Kind.NUMBER, (key, generic_place))
        return Item(source, (*path, generic_place), given, position, generic=True)

    match source:
        case nodes.GivenItems():
            count, most = inputs.term(source.attribute, path), inputs.length(source.attribute, path)
            has = [
                values.all(count.known, values.compare(count.value, ">", values.number(n)))
                for n in range(most)
            ]
            given = [partial(inputs.term, path=(*path, place)) for place in range(most)]
            if not inputs.generic:
                return [(has[place], item(place, given[place])) for place in range(most)]
            if generic_place >= most:
                raise Undecided(
                    msg(
                        "it goes through {attribute} too many times within itself",
                        attribute=source.attribute.name,
                    )
                )
            return [(has[0], generic(count.value, given[generic_place]))]
        case nodes.TableRows():
            if source.count > MOST_ROWS:
                raise Undecided(
                    msg(
                        "the table {attribute} has more than {most_rows:,} rows",
                        attribute=source.attribute.name,
                        most_rows=MOST_ROWS,
                    )
                )

            def cell(place: int, attribute: Attribute) -> Term:
                return holder.constant(attribute.kind, source.columns[attribute.slot][place])

            return [(TRUE, item(place, partial(cell, place))) for place in range(source.count)]
        case nodes.NewItems():
            made = [(new, row) for new in source.creations for row in rows(holder, new.over)]
            exists = [values.all(row.exists, row.mapper.formula(new.condition)) for new, row in made]

            def field(place: int, attribute: Attribute) -> Term:
                new, row = made[place]
                value = new.values.get(attribute.slot)
                return row.mapper.term(value) if value else holder.constant(attribute.kind, None)

            def fields(place: int) -> list[Hashable]:
                new, row = made[place]
                return [
                    new.branch.conclusion,
                    *(identity(row.mapper.term(value)) for value in new.values.values()),
                ]

            def position(place: int) -> Node:
                return values.tally((each, 1.0) for each in (TRUE, *exists[:place]))

            if not any(row.generic for _, row in made):
                return [
                    (e, item(at, partial(field, at), partial(position, at))) for at, e in enumerate(exists)
                ]
            key = values.hidden(
                tuple(
                    (made[at][1].generic, each, *fields(at))
                    for at, each in enumerate(exists)
                    if each is not FALSE
                )
            )
            return [(key, generic(key, lambda one: holder.unknown(one, (key, generic_place, one.key))))]
        case _:
            assert_never(source)


def _somewhere(mapper: Mapper, found: Sequence[Row], formulas: Sequence[Node]) -> Node:
    values = mapper.values
    each = [
        (row.generic, values.all(row.exists, formula)) for row, formula in zip(found, formulas, strict=True)
    ]
    counting = tuple(pair for pair in each if pair[1] is not FALSE)
    return (
        values.hidden(counting)
        if any(paths for paths, _ in counting)
        else values.some(f for _, f in counting)
    )


def exists(mapper: Mapper, node: nodes.Exists) -> Node:
    found = rows(mapper, node.over)
    return _somewhere(mapper, found, [row.mapper.formula(node.condition) for row in found])


def counted(mapper: Mapper, arm: Arm, pooling: nodes.Pooling) -> list[tuple[Node, Term]]:
    """What an arm gives to a pool: a term for each row or, for generic rows, one for them all."""
    values, found = mapper.values, rows(mapper, arm.over)
    each = ((row, values.all(row.exists, row.mapper.formula(arm.condition))) for row in found)
    counting = [(row, counts, row.mapper.term(arm.value)) for row, counts in each if counts is not FALSE]
    if not any(row.generic for row, _, _ in counting):
        return [(counts, term) for _, counts, term in counting]
    found, kind = [row for row, _, _ in counting], arm.value.kind or Kind.TEXT
    key = pooling, tuple((row.generic, counts, identity(term)) for row, counts, term in counting)
    broken = _somewhere(mapper, found, [values.unless(counts, term.known) for _, counts, term in counting])
    value, *others = {term.value for _, _, term in counting}
    if others or value.operation != "constant" or pooling == "total":
        # An unknown text can stand for several, as its tests are independent. An unknown number cannot.
        if pooling == "distinct" and (kind is not Kind.TEXT or arm.value.kind is None):
            raise Undecided(msg("it lists numbers from a list of any length"))
        value = values.unknown(kind, key)
    known = values.no(values.all(broken, values.hidden(key)) if pooling == "first" else broken)
    return [(_somewhere(mapper, found, [counts for _, counts, _ in counting]), Term(known, value))]
