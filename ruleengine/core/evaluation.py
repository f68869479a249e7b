"""Works out nodes for one case, plainly and on demand. It is the definition that other back ends follow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, assert_never

from ruleengine.core import nodes
from ruleengine.core.graph import Scheduled, operands
from ruleengine.core.joins import (
    MOST_MATCHES,
    RowIndex,
    Search,
    frames_read,
    steps_of_search,
    too_many_matches,
)
from ruleengine.core.make import UNDEFINED, among_mixed
from ruleengine.core.nodes import Condition, Definition, Frame, Loop, Node, Value, Variable
from ruleengine.language.arithmetic import FLOATS, add, add_items
from ruleengine.language.values import shown, written
from ruleengine.plan.nearness import nearest_place
from ruleengine.plan.operators import RELATIONS
from ruleengine.plan.vocabulary import matching_key

_NOT_YET = object()
# Converted inputs by slot. A list's slot has one such mapping for each of its items.
Given = Mapping[int, Any]


class Evaluation:
    """Null is None. `known` has whatever is already worked out. One for an item shares what the case's knows."""

    def __init__(self, given: Given, known: dict[Any, Any] | None = None) -> None:
        self._given, self.known = given, known or {}
        self._case = self
        # The item that each frame is on, as the evaluation of that item's own definitions.
        self.items: Mapping[Frame, Evaluation] = {}
        self.position, self._tried = 0, 0

    def run(self, scheduled: Iterable[Scheduled]) -> None:
        """Works out definitions in their order, so that asking for a late one needs no deep recursion."""
        for each in scheduled:
            if isinstance(each, Definition) and not isinstance(each.body, nodes.Input):
                for view in self.rows(each.frame.chain if each.frame else ()):
                    view._defined(each, each.frame)

    def of(self, node: Node) -> Any:
        return self.holds(node) if isinstance(node, Condition) else self.value(node)

    def seen(self, node: Value) -> Any:
        """The value as callers see it."""
        return shown(node.kind, self.value(node))

    def _defined(self, definition: Definition, at: Frame | None) -> Any:
        home = self.items[at] if at else self._case
        value = home.known.get(definition, _NOT_YET)
        if value is _NOT_YET:
            value = home.known[definition] = home.of(definition.body)
        return value

    def rows(self, over: Sequence[Frame], condition: Condition = nodes.TRUE) -> Iterator[Evaluation]:
        """A view for each row of the nested frames in which the condition holds."""
        if not over:
            if self.holds(condition):
                yield self
            return
        frame = over[0]
        before, search, condition = steps_of_search(tuple(over), condition)
        if not self.holds(before):
            return
        items = self._items_of(frame)
        if (
            search
            and (self.items or isinstance(frame.items, nodes.TableRows))
            and not self.holds(search.waived)
        ):
            places = self._index(frame, search, items).find(
                *(self.value(link.probe) for link in search.links)
            )
        else:
            places = range(len(items))
        if self.items and frame is not frame.items.frame:
            self._case._tried += len(places)
            if self._case._tried > MOST_MATCHES:
                raise too_many_matches()
        for place in places:
            yield from self._on(frame, items[place]).rows(over[1:], condition)

    def _on(self, frame: Frame, item: Evaluation) -> Evaluation:
        view = object.__new__(type(self))
        view.__dict__ = self.__dict__ | {"items": {**self.items, frame: item}}
        return view

    def _items_of(self, frame: Frame) -> Sequence[Evaluation]:
        items, holder = frame.items, self.items[frame.holder] if frame.holder else self._case
        if items not in holder.known:
            if isinstance(items, nodes.TableRows):
                holder.known[items] = _Rows(items, holder)
            else:
                made = holder._made(items) if isinstance(items, nodes.NewItems) else None
                given = (holder._given.get(items.attribute.slot) or ()) if made is None else made
                holder.known[items] = [holder._item(items, each, place) for place, each in enumerate(given)]
        found: Sequence[Evaluation] = holder.known[items]
        return found

    def _item(self, items: nodes.Items, given: Given, place: int) -> Evaluation:
        item = Evaluation(given)
        item._case, item.items, item.position = self._case, {**self.items, items.frame: item}, place + 1
        return item

    def _made(self, items: nodes.NewItems) -> list[Given]:
        return [
            {slot: view.value(value) for slot, value in made.values.items()}
            for made in items.creations
            for view in self.rows(made.over, made.condition)
        ]

    def _index(self, frame: Frame, search: Search, items: Sequence[Evaluation]) -> RowIndex[int]:
        """A table's index serves every case."""
        kept = frame.items.indexes if isinstance(frame.items, nodes.TableRows) else self._case.known
        key = search if isinstance(frame.items, nodes.TableRows) else (search, id(items))
        if key not in kept:
            if isinstance(frame.items, nodes.TableRows):
                values: Iterable[Any] = zip(
                    *(column_of(frame.items, link.own) for link in search.links), strict=True
                )
            else:
                views = (self._on(frame, item) for item in items)
                values = ([view.value(link.own) for link in search.links] for view in views)
            kept[key] = RowIndex(search.shape, range(len(items)), values)
        index: RowIndex[int] = kept[key]
        return index

    def holds(self, node: Condition) -> bool:
        # The commonest nodes come before the `match`, which is several times slower.
        if isinstance(node, nodes.Compare):
            left = self.value(node.left)
            right = None if left is None else self.value(node.right)
            if node.left.is_list and right is not None:
                left, right = set(left), set(right)
            return right is not None and RELATIONS[node.relation](left, right)
        if isinstance(node, nodes.Among):
            subject = self.value(node.subject)
            return subject is not None and (subject in node.members) != node.negated
        match node:
            case nodes.All():
                return all(map(self.holds, node.parts))
            case nodes.AnyOf():
                return any(map(self.holds, node.parts))
            case nodes.Missing():
                return self.value(node.value) is None
            case nodes.Holds():
                return bool(self._defined(node.definition, node.at))
            case nodes.Not():
                return not self.holds(node.condition)
            case nodes.Truth():
                return node.value
            case nodes.Exists():
                return any(self.rows(node.over, node.condition))
            case nodes.Has():
                return any(
                    self.holds_with(node.test, node.element, each) for each in self.value(node.items) or ()
                )
            case _:
                assert_never(node)

    def holds_with(self, test: Condition, element: nodes.Element, value: Any) -> bool:
        self.known[element] = value
        return self.holds(test)

    def value(self, node: Value) -> Any:
        if isinstance(node, nodes.Read):
            return self._defined(node.definition, node.at)
        if isinstance(node, nodes.Constant):
            return node.value
        match node:
            case nodes.Sum() | nodes.Product() | nodes.Apply():
                return work_out(node, [*map(self.value, node.operands)])
            case nodes.Choose():
                return self.value(node.chosen if self.holds(node.condition) else node.otherwise)
            case nodes.Input():
                given = self._given.get(node.attribute.slot)
                return float(len(given)) if node.attribute.items and given is not None else given
            case nodes.Position():
                return float(self.items[node.at].position)
            case nodes.First():
                return next((float(at) for at, each in enumerate(node.conditions) if self.holds(each)), None)
            case nodes.Pick():
                place = self.value(node.place)
                return None if place is None else self.value(node.values[int(place)])
            case nodes.Pool():
                views = ((arm, view) for arm in node.arms for view in self.rows(arm.over, arm.condition))
                return pooled(node, (view.value(arm.value) for arm, view in views))
            case (
                nodes.Spelled()
                | nodes.Folded()
                | nodes.Mixed()
                | nodes.Written()
                | nodes.Length()
                | nodes.Appended()
            ):
                return work_out(node, [self.value(operand) for operand in operands(node)])
            case nodes.Nearest():
                return nearest_place(node.nearness, [*map(self.value, node.values)])
            case nodes.Element() | nodes.Variable():
                return self.known[node]
            case nodes.Final():
                return self.rounds(node.variable.loop)[-1].value(node.variable)
            case _:
                assert_never(node)

    def rounds(self, loop: Loop) -> list[_Round]:
        """The state before each round of a loop, and after the last."""
        if loop not in self.known:
            rounds = self.known[loop] = [_Round(self, loop, [])]
            while rounds[-1].holds(loop.again):
                rounds.append(_Round(self, loop, rounds.copy()))
        found: list[_Round] = self.known[loop]
        return found


class _Rows(Sequence[Evaluation]):
    """A table's rows, each made when it is asked for."""

    def __init__(self, table: nodes.TableRows, case: Evaluation) -> None:
        self._table, self._case = table, case

    def __len__(self) -> int:
        return self._table.count

    def __getitem__(self, place: Any) -> Any:
        cells = {slot: column[place] for slot, column in self._table.columns.items()}
        return self._case._item(self._table, cells, place)


def column_of(table: nodes.TableRows, value: Value) -> Sequence[Any]:
    """In each row, a value that reads nothing but that row."""
    if isinstance(value, nodes.Read) and isinstance(value.definition.body, nodes.Input):
        return table.columns[value.definition.body.attribute.slot]
    if isinstance(value, Strict):
        columns = [column_of(table, operand) for operand in operands(value)]
        return [work_out(value, list(row)) for row in zip(*columns, strict=True)]
    case, frames = Evaluation({}), frames_read(value) - {None}
    return [
        reduce(lambda view, frame: view._on(frame, row), filter(None, frames), case).value(value)
        for row in _Rows(table, case)
    ]


class _Round(Evaluation):
    def __init__(self, outer: Evaluation, loop: Loop, earlier: list[_Round]) -> None:
        super().__init__({})
        self._case, self._loop, self._earlier = outer, loop, earlier

    def _defined(self, definition: Definition, at: Frame | None) -> Any:
        if definition.loop is not self._loop:
            return super()._defined(definition, at)
        if definition not in self.known:
            self.known[definition] = self.of(definition.body)
        return self.known[definition]

    def value(self, node: Value) -> Any:
        if type(node) is Variable and node not in self.known:
            # From the latest round that knows it, without recursion, as there may be many rounds.
            rounds = [*self._earlier, self]
            start = next((at for at in reversed(range(len(rounds))) if node in rounds[at].known), 0)
            if node not in rounds[0].known:
                rounds[0].known[node] = self._case.value(node.start)
            for before, after in zip(rounds[start:], rounds[start + 1 :], strict=False):
                after.known[node] = before.value(node.following)
        return super().value(node)


Strict = (
    nodes.Formula | nodes.Spelled | nodes.Folded | nodes.Mixed | nodes.Written | nodes.Length | nodes.Appended
)


def work_out(node: Strict, operands: list[Any]) -> Any:
    """The value of a node that is null if any operand is."""
    if None in operands:
        return None
    match node:
        case nodes.Formula():
            try:
                return node.work_out(FLOATS, operands)
            except UNDEFINED:
                return None
        case nodes.Spelled():
            return node.vocabulary.spell(operands[0])
        case nodes.Folded():
            return matching_key(operands[0], node.vocabularies)
        case nodes.Mixed():
            return among_mixed(operands[0], node.value.kind)
        case nodes.Written():
            parts = zip(operands, node.parts, strict=True)
            return "".join(
                written(shown(part.kind, held), node.language, digits) for held, (part, digits) in parts
            )
        case nodes.Length():
            return float(len(operands[0]))
        case nodes.Appended():
            return (*operands[0], operands[1])
        case _:
            assert_never(node)


def pooled(node: nodes.Pool, counted: Iterator[Any]) -> Any:
    if node.pooling == "first":
        return next(counted, node.empty.value)
    values = list(counted)
    if not values or None in values:
        return None if values else node.empty.value
    if node.pooling == "distinct":
        return tuple(dict.fromkeys(values))
    if node.pooling != "total":
        return (min if node.pooling == "least" else max)(values)
    try:
        return add_items(values) if node.over_items else add(FLOATS, values, [False] * len(values))
    except UNDEFINED:
        return None
