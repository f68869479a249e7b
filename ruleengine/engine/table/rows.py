"""Works out the core's nodes over some rows: a value as an array, and a condition as a bitmap."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.evaluation import Strict, work_out
from ruleengine.core.graph import Need, Rounds, operands
from ruleengine.core.nodes import Condition, Definition, Frame, Node, Value
from ruleengine.engine.table import estimates
from ruleengine.engine.table.arrays import ARRAYS, in_stretches
from ruleengine.engine.table.bits import (
    Array,
    Bits,
    all_rows,
    first_line,
    groups,
    pack,
    pack_rows,
    rows_in,
    unpack,
)
from ruleengine.engine.table.circuit import Circuit, is_plain
from ruleengine.engine.table.codebooks import put
from ruleengine.engine.table.flags import passes
from ruleengine.engine.table.matches import matches
from ruleengine.engine.table.nearest import nearest
from ruleengine.engine.table.pools import pooled
from ruleengine.language.values import Kind

if TYPE_CHECKING:
    from ruleengine.engine.table.chunk import Chunk

PARTS_WORTH_A_CIRCUIT = 6
MOST_BOARD_BITS = 1 << 28
# A first match drops the rows that are decided after each band of this many costly conditions.
BAND = 128
MOST_VALUES_KEPT = 24


class Rows:
    """Some cases or items; each is also the row of a `parent` at `index`. No array that it gives may be changed."""

    def __init__(
        self, chunk: Chunk, count: int, parent: Rows | None = None, index: Array | slice = slice(None)
    ) -> None:
        self.chunk, self.count, self.parent, self.index = chunk, count, parent, index
        self.everything = all_rows(count)
        # The frame that these rows add to their parent's, and the item that it is on: in all rows, or in each.
        self.frame: Frame | None = None
        self._items: Array | int | None = None
        # These rows add a frame or a loop's variables, so their parent cannot compute their values.
        self.is_apart = False
        self._defined: dict[tuple[Need, Frame | None], Array] = {}
        # The values that were used last, and for each formula how many rows its subsets have worked it out in.
        self._recent: dict[Hashable, Array] = {}
        self._spent: dict[Hashable, int] = {}
        self._sizes: dict[Value, float] = {}
        # The lines of tests that several circuits make.
        self.shared: dict[Hashable, Bits] = {}

    @cached_property
    def numbers(self) -> Array:
        return np.arange(self.count)

    @property
    def holders(self) -> Array:
        """For the rows of all the items of a list, the number of the case or item that has each."""
        assert isinstance(self.index, np.ndarray)
        return self.index

    @property
    def is_on_items(self) -> bool:
        return bool(self.frame or (self.parent and self.parent.is_on_items))

    def subset(self, index: Array) -> Rows:
        return self if len(index) == self.count else Rows(self.chunk, len(index), self, index)

    def on_items(self, frame: Frame, index: Array | slice, items: Array | int) -> Rows:
        rows = Rows(self.chunk, self.count if isinstance(index, slice) else len(index), self, index)
        rows.frame, rows._items, rows.is_apart = frame, items, True
        return rows

    def item_numbers(self, frame: Frame | None) -> Array:
        """Which of all the items of its list the frame is on in each row; with no frame, which case."""
        if self.parent and (frame is None or frame is not self.frame):
            return self._own(self.parent.item_numbers(frame))
        return self.numbers if self._items is None else np.broadcast_to(self._items, self.count)

    def places(self, frame: Frame) -> Array:
        """The place, from 1, of the item that the frame is on."""
        numbers, items = self.item_numbers(frame), frame.items.attribute.items
        return (
            numbers + 1
            if items not in self.chunk.starts
            else numbers + 1 - self.chunk.starts[items][self.item_numbers(frame.holder)]
        )

    def where(self, bits: Bits) -> Array:
        return self.numbers if bits is self.everything else rows_in(bits, self.count)

    def define(self, step: Definition) -> None:
        body = step.body
        self._defined[step, step.frame] = (
            self.holds(body) if isinstance(body, Condition) else self.value(body)
        )

    def forget(self, names: Sequence[Need]) -> None:
        self._recent, self._spent, self._sizes = {}, {}, {}
        for name in names:
            self._defined.pop((name, name.frame if isinstance(name, Definition) else None), None)

    def _read(self, name: Need, at: Frame | None = None) -> Array:
        found = self._defined.get((name, at))
        if found is None:
            source, index, whole = self.parent, self.index, None
            if at and at is self.frame:
                source, index = self.chunk.home(at), self._items  # type: ignore[assignment]
            assert source
            whole = source._read(name, at if source is self.parent and index is self.index else source.frame)
            is_bits = isinstance(name, Definition) and isinstance(name.body, Condition)
            whole = unpack(whole, source.count) if is_bits else whole
            found = np.full(self.count, whole[index]) if isinstance(index, int) else _taken(whole, index)
            found = self._defined[name, at] = pack(found) if is_bits else found
        return found

    def _own(self, whole: Array) -> Array:
        return _taken(whole, self.index)

    def holds(self, node: Condition) -> Bits:
        if not self.count:
            return self.everything
        match node:
            case nodes.Holds():
                return self._read(node.definition, node.at)
            case nodes.Not():
                opposite: Bits = self.holds(node.condition) ^ self.everything
                return opposite
            case nodes.All() | nodes.AnyOf():
                return self._joined(node)
            case nodes.Truth():
                return self.everything if node.value else np.zeros_like(self.everything)
            case nodes.Compare(left=nodes.First(conditions=few), relation="<") if (
                len(few) < PARTS_WORTH_A_CIRCUIT
            ):
                # Only the conditions before that place need a try.
                bound, before = self.value(node.right), np.zeros_like(self.everything)
                for place, condition in enumerate(few):
                    before |= self._unsettled(
                        condition.parts if isinstance(condition, nodes.All) else (condition,),
                        True,
                        pack(bound > place),
                    )
                return before
            case nodes.Compare() | nodes.Among() | nodes.Missing() | nodes.Has():
                return pack(passes(self, node))
            case nodes.Exists():
                found = np.zeros(self.count, bool)
                for index, _ in matches(self, node.over, node.condition, found):
                    found[index] = True
                return pack(found)
            case _:
                assert_never(node)

    def _joined(self, node: nodes.All | nodes.AnyOf) -> Bits:
        every = isinstance(node, nodes.All)
        if len(node.parts) >= PARTS_WORTH_A_CIRCUIT and not every:
            return self.lines((node,)).ravel()
        unsettled = self._unsettled(node.parts, every, self.everything)
        return unsettled if every else unsettled ^ self.everything

    def _unsettled(self, parts: Sequence[Condition], outcome: bool, rows: Bits) -> Bits:
        """Those of the rows in which every part has this outcome."""
        for part in parts:
            if not np.count_nonzero(rows):
                break
            found = self.holds(part) if self.chunk.is_cheap(part) else self.tester(rows)(part)
            rows = rows & (found if outcome else ~found)
        return rows

    def tester(self, wanted: Bits) -> Callable[[Condition], Bits]:
        """As `holds`, but right only in the wanted rows."""
        if (
            wanted is self.everything
            or 2 * np.count_nonzero(flags := unpack(wanted, self.count)) > self.count
        ):
            return self.holds
        index = np.flatnonzero(flags)
        if not len(index):
            return lambda node: wanted
        some, nowhere = self.subset(index), np.zeros_like(wanted)

        def holds(node: Condition) -> Bits:
            bits = some.holds(node)
            return pack_rows(index[some.where(bits)], self.count) if np.count_nonzero(bits) else nowhere

        return holds

    def lines(self, conditions: tuple[Condition, ...]) -> Bits:
        if (len(conditions) < 3 and all(map(self.chunk.is_cheap, conditions))) or not self.count:
            return np.array([*map(self.holds, conditions)])
        circuit = self.chunk.circuit(conditions)
        return self._in_blocks(circuit, circuit.run)

    def _in_blocks(self, circuit: Circuit, work: Callable[[Rows], Array]) -> Array:
        """Bounds the memory that a large circuit takes."""
        blocks = -(-self.count * circuit.size // MOST_BOARD_BITS)
        if blocks < 2:
            return work(self)
        size = -(-self.count // (blocks * 1024)) * 1024
        spans = (slice(at, min(at + size, self.count)) for at in range(0, self.count, size))
        return np.concatenate([work(Rows(self.chunk, s.stop - s.start, self, s)) for s in spans], axis=-1)

    def value(self, node: Value) -> Array:
        if type(node) is nodes.Read:
            return self._read(node.definition, node.at)
        if not self.count:
            return self.chunk.books.nulls(node, 0)
        key = (node.text, node.vocabularies) if isinstance(node, nodes.Folded) else node
        found, parent = self._recent.pop(key, None), None if self.is_apart else self.parent
        if found is None and parent and not is_plain(node):
            spent = parent._spent[key] = parent._spent.get(key, 0) + self.count
            if key in parent._recent or spent > parent.count:
                found = self._own(parent.value(node))
        found = self._recent[key] = self._value(node) if found is None else found
        if len(self._recent) > MOST_VALUES_KEPT:
            del self._recent[next(iter(self._recent))]
        return found

    def size(self, node: Value) -> float:
        """An upper bound on the size of the numbers in these rows."""
        if node not in self._sizes:
            self._sizes[node] = (
                node.size if isinstance(node, nodes.Constant) else estimates.size_of(self.value(node))
            )
        return self._sizes[node]

    def operand(self, node: Value) -> Any:
        return (
            self.chunk.books.array(node, [node.value])[0]
            if isinstance(node, nodes.Constant)
            else self.value(node)
        )

    def _value(self, node: Value) -> Array:
        match node:
            case nodes.Sum() | nodes.Product() | nodes.Apply():
                is_arithmetic = node.numeric and all(each.numeric for each in node.operands)
                return self._arithmetic(node) if is_arithmetic else self._by_distinct(node)
            case nodes.Constant():
                return np.full(self.count, self.operand(node))
            case nodes.Choose():
                chosen = unpack(self.holds(node.condition), self.count)
                most, rest = node.chosen, node.otherwise
                if 2 * np.count_nonzero(chosen) < self.count:
                    most, rest, chosen = rest, most, ~chosen
                values, index = self.value(most), np.flatnonzero(~chosen)
                return put(values.copy(), index, self.subset(index).value(rest)) if len(index) else values
            case nodes.First():
                places = self._first(node.conditions).astype(float)
                return np.where(places < len(node.conditions), places, np.nan) if node.nullable else places
            case nodes.Pick():
                return self._picked(node)
            case nodes.Pool():
                return pooled(self, node)
            case nodes.Input():
                given = self.chunk.inputs.get(node.attribute.slot)
                return self.chunk.books.nulls(node, self.count) if given is None else given
            case nodes.Read():
                return self._read(node.definition, node.at)
            case nodes.Variable():
                return self._read(node)
            case nodes.Final():
                return self._read(node.variable)
            case (
                nodes.Spelled()
                | nodes.Folded()
                | nodes.Mixed()
                | nodes.Written()
                | nodes.Length()
                | nodes.Appended()
            ):
                return self._by_distinct(node)
            case nodes.Nearest():
                return nearest(node, [*map(self.value, node.values)], self.chunk.books, self.count)
            case nodes.Position():
                return self.places(node.at).astype(float)
            case nodes.Element():
                raise AssertionError("only the test of a list reads its elements")
            case _:
                assert_never(node)

    def _arithmetic(self, node: nodes.Sum | nodes.Product | nodes.Apply) -> Array:
        arrays = [*map(self.operand, node.operands)]
        whole = estimates.whole_result(node, arrays)
        if whole is not None and sum(map(self.size, node.operands)) < estimates.MOST_EXACT:
            return whole
        values: Array = in_stretches(partial(node.work_out, ARRAYS), arrays, self.count)
        if isinstance(node, nodes.Apply) and len(arrays) > 1:  # A function need not read every argument.
            for operand, array in zip(node.operands, arrays, strict=True):
                if operand.nullable:
                    values[np.isnan(array)] = np.nan
        return values

    def _by_distinct(self, node: Strict) -> Array:
        parts = operands(node)
        varying: Sequence[Value] = [part for part in parts if not isinstance(part, nodes.Constant)] or parts[
            :1
        ]

        def one(values: list[Any]) -> Any:
            given = dict(zip(varying, values, strict=True))
            return work_out(
                node, [each.value if isinstance(each, nodes.Constant) else given[each] for each in parts]
            )

        books = self.chunk.books
        if len(varying) == 1 and varying[0].kind is Kind.TEXT and not (varying[0].is_list or node.numeric):
            return books.mapped(
                node.vocabularies if isinstance(node, nodes.Folded) else node,
                self.value(varying[0]),
                lambda text: books.of(node).code(one([text])),
                books.fixed_codes(node),
            )
        found, which = books.by_distinct(one, [(each, self.value(each)) for each in varying])
        return books.array(node, found).take(which)

    def _first(self, conditions: tuple[Condition, ...]) -> Array:
        """The place of the first that is true, or their number."""
        if len(conditions) <= 2:
            places, left = np.zeros(self.count, np.uint8), self.everything
            for condition in conditions:
                left = left & ~self.holds(condition)
                places += unpack(left, self.count).view(np.uint8)
            return places
        circuit = self.chunk.circuit(conditions)
        if not circuit.has_late_tests or len(conditions) <= BAND:
            return self._in_blocks(circuit, lambda rows: first_line(circuit.run(rows), rows.count))
        places, index, rows = np.full(self.count, len(conditions)), np.arange(self.count), self
        for start in range(0, len(conditions), BAND):
            band = conditions[start : start + BAND]
            found = rows._first(band).astype(np.intp)
            hits = np.flatnonzero(found < len(band))
            places[index[hits]] = np.minimum(places[index[hits]], found[hits] + start)
            waiting = np.flatnonzero(places == len(conditions))
            if not len(waiting):
                break
            if 4 * len(waiting) < 3 * len(index):
                index, rows = waiting, self.subset(waiting)
        return places

    def _picked(self, node: nodes.Pick) -> Array:
        places = np.fmin(self.value(node.place), len(node.values)).astype(np.int32)
        constants, computed = self.chunk.constants(node)
        values = (
            constants.take(places)
            if len(computed) < len(node.values) or node.place.nullable
            else np.empty(self.count, constants.dtype)
        )
        for place, index in groups(places, computed):
            values = put(values, index, self.subset(index).value(node.values[place]))
        return values

    def repeat(self, rounds: Rounds, each_round: Callable[[Rows, Array], None] | None = None) -> None:
        """Defines a loop's variables as they end. A row drops out once it is done."""
        state = {variable: self.value(variable.start) for variable in rounds.variables}
        finals, index = {variable: values.copy() for variable, values in state.items()}, np.arange(self.count)
        while len(index):
            now = Rows(self.chunk, len(index), self, index)
            now.is_apart = True
            now._defined = {(variable, None): values for variable, values in state.items()}
            for definition in rounds.definitions:
                now.define(definition)
            if each_round:
                each_round(now, index)
            going = now.where(now.holds(rounds.loop.again))
            index = index[going]
            for variable in rounds.variables if len(index) else ():
                state[variable] = now.value(variable.following).take(going)
                finals[variable] = put(finals[variable], index, state[variable])
        self._defined |= {(variable, None): values for variable, values in finals.items()}


def is_cheap(node: Node) -> bool:
    if isinstance(node, (nodes.Not, nodes.All, nodes.AnyOf)):
        return len(parts := operands(node)) < PARTS_WORTH_A_CIRCUIT and all(map(is_cheap, parts))
    return all(map(is_plain, operands(node)))


def _taken(whole: Array, index: Array | slice) -> Array:
    return whole[index] if isinstance(index, slice) else whole.take(index)
