"""Reads slots where items are bound: of one item, of a rule's matches, or inside an aggregate."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar, assert_never

from ruleengine.core import make, nodes
from ruleengine.core.conditions import Cell, ConditionReader, Verdict, null_of
from ruleengine.core.nodes import FALSE, TRUE, Condition, Frame, Value
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.binding import items_read
from ruleengine.plan.model import Branch, ItemList, ItemName, Plan

Moved = TypeVar("Moved", bound=nodes.Node)


@dataclass
class Shared:
    """What all the readers of one core share. `derive` lowers an aggregate, a size or a probability."""

    derive: Callable[[Reader, model.Attribute], Cell]
    lists: dict[ItemList, nodes.Items] = field(default_factory=dict)
    derived: dict[int, Cell] = field(default_factory=dict)
    gaps: dict[int, Condition] = field(default_factory=dict)


class Way(NamedTuple):
    """One way to go through some items. A pending list is gone through as one item of which nothing is known."""

    reader: Reader
    over: tuple[Frame, ...]
    # Each such list's slot, with the reader that sees it.
    pending: tuple[tuple[Reader, int], ...] = ()

    @property
    def applies(self) -> Condition:
        return make.all_of(*(reader.cells[slot].pending for reader, slot in self.pending))


@dataclass(slots=True, eq=False)
class Contender:
    """One conclusion of a rule, lowered. `value` is null if it cannot be worked out."""

    branch: Branch
    holds: Condition
    may_hold: Condition
    value: Value
    reader: Reader
    # Where each match counts by itself, all of the above is about one row of these frames.
    over: tuple[Frame, ...] = ()
    way: Way | None = None
    # If it stands for all of a rule's matches, a contender for each way through them.
    parts: Sequence[Contender] = ()

    @property
    def in_doubt(self) -> Condition:
        return make.unless(self.may_hold, self.holds)

    @property
    def unworkable(self) -> Condition:
        return make.all_of(self.holds, make.missing(self.value))

    @property
    def anywhere(self) -> Condition:
        """When it holds, or some match of it does."""
        return make.exists(self.over, self.holds)


class _Cells(dict[int, Cell]):
    def __init__(self, find: Callable[[int], Cell]) -> None:
        self._find = find

    def __missing__(self, slot: int) -> Cell:
        cell = self[slot] = self._find(slot)
        return cell


class Reader(ConditionReader):
    """`stored` has each attribute's cell, in its list's own frame. `cells` has them as this reader sees them."""

    # If rules conclude at most this many values, each value gets its own search for a rival of the winner.
    most_values_apart = 0

    def __init__(self, plan: Plan, stored: MutableMapping[int, Cell], shared: Shared) -> None:
        self.shared, self._root = shared, self
        # The frame that each name is on; None for the one item of a pending list.
        self.bound: Mapping[ItemName, Frame | None] = {}
        self._entered: frozenset[Frame] = frozenset()
        # Whether its frames are just those of one list's items, or none. Only then can it make definitions.
        self._is_home = True
        super().__init__(plan, stored)
        self._reset(stored)

    def _reset(self, stored: MutableMapping[int, Cell]) -> None:
        self.stored = stored
        self.cells = (
            _Cells(self._find) if len(self.plan.slots) > len(self.plan.by_name) or self.plan.lists else stored
        )
        self._values, self._risks = {}, {}
        self._about: dict[ItemName | None, Reader] = {}

    def _changed(self, stored: MutableMapping[int, Cell] | None = None, **changes: Any) -> Reader:
        other = copy(self)
        vars(other).update(changes)
        other._reset(self.stored if stored is None else stored)
        return other

    def seeing(self, cells: Mapping[int, Cell], loop: nodes.Loop | None = None) -> Reader:
        """A reader for which some attributes hold something else, as they do before an update or during a cycle."""
        return self._changed(ChainMap(dict(cells), self.stored), loop=loop)

    def about(self, item: ItemName | None) -> Reader:
        """A reader on each item of a list, by that name; or on the case."""
        if list(self.bound) == list(item.chain if item else ()) and self._is_home:
            return self
        if item not in self._about:
            frames = self.shared.lists[item.items].frame.chain if item else ()
            bound = dict(zip(item.chain if item else (), frames, strict=True))
            self._about[item] = self._changed(
                bound=bound, _entered=frozenset(frames), _is_home=True, frame=frames[-1] if frames else None
            )
        return self._about[item]

    def named(self, name: str, value: Value) -> Value:
        return super().named(name, value) if self._is_home else value

    def flag(self, name: str, condition: Condition) -> Condition:
        return super().flag(name, condition) if self._is_home else condition

    def contender(self, branch: Branch) -> Contender:
        """For a rule that names no other items than those that are bound."""
        reader = self.about(branch.item) if self._is_home else self
        value = reader.concluded(branch.slot, branch.value, branch.kind)
        return Contender(branch, *reader.verdict(branch.condition), value, reader)

    def ways(self, items: Sequence[ItemName]) -> Iterator[Way]:
        """The first way goes through the actual items. The others cover lists that are pending."""
        if not items:
            yield Way(self, ())
            return
        item, rest = items[0], items[1:]
        holder = self.bound[item.container] if item.container else None
        unknown = self._changed(bound={**self.bound, item: None}, _is_home=False)
        if item.container and holder is None:
            yield from unknown.ways(rest)
            return
        own = self.shared.lists[item.items].frame
        frame = (
            own if own not in self._entered and own.holder is holder else Frame(item.name, own.items, holder)
        )
        inside = self._changed(
            bound={**self.bound, item: frame}, _entered=self._entered | {frame}, _is_home=False
        )
        yield from (way._replace(over=(frame, *way.over)) for way in inside.ways(rest))
        # The list is read through the name that holds it here, which may not be its container's first.
        listed = item.items.attribute
        slot, first = listed.slot, listed.item
        outside = (
            self._changed(bound={**self.bound, first: holder})
            if first and first is not item.container
            else self
        )
        if outside.cells[slot].pending is not FALSE:
            yield from (way._replace(pending=((outside, slot), *way.pending)) for way in unknown.ways(rest))

    def source(self, slot: int) -> tuple[int, Frame | None]:
        """The attribute behind a slot, and the frame on the item that has it."""
        attribute = self.plan.slots[slot]
        real = attribute.stands_for.slot if isinstance(attribute.stands_for, model.Alias) else slot
        return real, self.bound[items_read(self.plan.slots, slot)[0]] if attribute.owner else None

    def _find(self, slot: int) -> Cell:
        attribute, items = self.plan.slots[slot], items_read(self.plan.slots, slot)
        if any(self.bound[item] is None for item in items):
            return Cell(null_of(attribute), TRUE, FALSE, TRUE, blame=lambda blame, when: None)
        match hidden := attribute.stands_for:
            case None | model.Alias():
                real, at = self.source(slot)
                return self.moved(self.stored[real], at)
            case model.Position():
                at = self.bound[hidden.item]
                assert at
                return Cell(nodes.Position(at, kind=Kind.NUMBER, nullable=False, size=1e10))
            case model.Aggregate() | model.Probability() | model.Size():
                return self._derived(attribute, items)
            case _:
                assert_never(hidden)

    def _derived(self, attribute: model.Attribute, items: Sequence[ItemName]) -> Cell:
        """Worked out once for the case or for each item, if it reads no more than that; else wherever it is read."""
        own = max(items, key=lambda item: len(item.chain), default=None)
        if own and (own.items.columns is not None or not set(items) <= set(own.chain)):
            return self.shared.derive(self, attribute)
        if attribute.slot not in self.shared.derived:
            self.shared.derived[attribute.slot] = self.shared.derive(self._root.about(own), attribute)
        cell = self.moved(self.shared.derived[attribute.slot], self.bound[own] if own else None)

        def blame_from_here(blame: Any, when: Condition) -> None:
            # Causes name items by the frames of this reader, so they are traced again from here.
            here = self.shared.derive(self._changed(_is_home=False), attribute).blame
            assert here
            here(blame, make.all_of(when, cell.pending))

        return replace(cell, blame=blame_from_here)

    def moved(self, cell: Cell, at: Frame | None) -> Cell:
        """A cell in its list's own frame, as that of the item which another frame is on."""
        if at is None or at is at.items.frame:
            return cell
        frames = dict(zip(at.items.frame.chain, at.chain, strict=True))
        home, partial = (
            self._root.about(at.items.attribute.items.names[0] if at.items.attribute.items else None),
            cell.partial,
        )
        done: dict[nodes.Node, Any] = {}

        def move(node: Moved) -> Moved:
            if node not in done:
                done[node] = node
                if not isinstance(
                    node, (nodes.Constant, nodes.Truth, nodes.Missing, nodes.Read, nodes.Holds)
                ):
                    done[node] = move(
                        home.flag("test", node) if isinstance(node, Condition) else home.named("value", node)
                    )
                elif isinstance(node, nodes.Missing):
                    done[node] = nodes.Missing(move(node.value))
                elif isinstance(node, (nodes.Read, nodes.Holds)) and node.at:
                    done[node] = replace(node, at=frames[node.at])
            moved: Moved = done[node]
            return moved

        def move_absent() -> Condition:
            # A table's rows can have no definitions of their own.
            return (
                make.unless(make.missing(move(cell.value)), move(cell.pending))
                if cell.absent is not FALSE
                else FALSE
            )

        return Cell(
            move(cell.value),
            move(cell.pending),
            move_absent(),
            move(cell.undecided),
            cell.depth and move(cell.depth),
            partial and (lambda passes: Verdict(*map(move, partial(passes)))),
            cell.certain and move(cell.certain),
        )

    def doubt_in_link(self, slot: int) -> Condition:
        """When the slot is pending. It first asks if any item is pending, so that otherwise an index can be used."""
        pending, attribute = self.cells[slot].pending, self.plan.slots[slot]
        real, at = self.source(slot) if attribute.owner else (slot, None)
        if (
            self._is_home
            or at is None
            or pending is FALSE
            or self.stored[real] is not self._root.stored.get(real)
        ):
            return pending
        if real not in self.shared.gaps:
            somewhere = make.exists(at.items.frame.chain, self.stored[real].pending)
            self.shared.gaps[real] = self._root.flag(f"{attribute.name} has gaps", somewhere)
        return make.all_of(self.shared.gaps[real], pending)
