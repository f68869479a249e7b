"""The core's large nodes as Python statements: first matches, pools, and loops over items."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from math import nan
from operator import add
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.graph import frames_in, walk
from ruleengine.core.joins import RowIndex, Search, search_for
from ruleengine.core.nodes import FALSE, TRUE, Condition, Definition, Frame, Items, Node
from ruleengine.engine.record import runtime
from ruleengine.engine.record.expressions import Expressions, Leaf, null_source
from ruleengine.engine.record.formulas import Formulas, bare
from ruleengine.engine.record.masks import BLOCK_BITS, Block, Lookup, blocks_for
from ruleengine.engine.record.module import Lines, Module
from ruleengine.plan.model import Branch

# Python nests each `elif` in the one before, and limits nesting.
_MOST_IN_A_CHAIN = 100
POSITION = "position"
_BITS = [0, *(1 << bit for bit in range(BLOCK_BITS))]


@dataclass
class Shared:
    """What all the functions of one module share. An item is a list, with what is kept of it at `offsets`."""

    module: Module
    formulas: Formulas
    offsets: dict[Items, dict[object, int]] = field(default_factory=dict)
    table_rows: dict[nodes.TableRows, list[tuple[Any, ...]]] = field(default_factory=dict)

    def rows_of(self, table: nodes.TableRows) -> list[tuple[Any, ...]]:
        if table not in self.table_rows:
            self.offsets[table] = {POSITION: 0} | {slot: at for at, slot in enumerate(table.columns, 1)}
            columns = (
                [nan if cell is None else cell for cell in cells] if slot in table.numeric else cells
                for slot, cells in table.columns.items()
            )
            self.table_rows[table] = list(zip(map(float, range(1, table.count + 1)), *columns, strict=True))
        return self.table_rows[table]


class Statements(Expressions):
    """Writes one function. `names` has the local that holds each definition, variable, list or frame's item."""

    def __init__(self, shared: Shared, outer: Statements | None = None) -> None:
        super().__init__(shared.module, shared.formulas)
        self.shared, self.lines = shared, Lines()
        self.names: dict[object, str] = {}
        self._outer = outer
        self._parameters: dict[str, None] = {}
        # The name of the definition being written.
        self.about: str = outer.about if outer else ""
        # How many loops over items enclose the line being written.
        self.depth: int = outer.depth if outer else 0

    def temporary(self, about: str) -> str:
        return self.module.name(about)

    def find(self, key: object) -> str | None:
        if key in self.names or not self._outer:
            return self.names.get(key)
        name = self._outer.find(key)
        if name:
            self._parameters[name] = None
        return name

    def held(self, key: object, at: Frame | None) -> str:
        """What is kept under a key for the case, or for the item that a frame is on."""
        if name := self.find((key, at)):
            return name
        assert at
        if isinstance(at.items, nodes.TableRows) and isinstance(key, Definition):
            assert isinstance(key.body, nodes.Input)
            key = key.body.attribute.slot
        return f"{self.find(at)}[{self.shared.offsets[at.items][key]}]"

    def leaf(self, node: Leaf) -> str:
        if isinstance(node, (nodes.Read, nodes.Holds)):
            return self.held(node.definition, node.at)
        if isinstance(node, nodes.Position):
            return self.held(POSITION, node.at)
        name = self.find(node.variable if isinstance(node, nodes.Final) else node)
        assert name
        return name

    def outlined(self, node: nodes.First | nodes.Pool | nodes.Has | nodes.Exists) -> str:
        inner, name = (
            Statements(self.shared, self),
            self.module.global_name(f"{type(node).__name__.lower()} for {self.about}"),
        )
        inner.assign("found", node)
        inner.lines.add("return found")
        self.module.functions.append(inner.lines.function(name, list(inner._parameters)))
        return f"{name}({', '.join(inner._parameters)})"

    def assign(self, target: str, node: Node) -> None:
        match node:
            case nodes.First():
                self.first_match(target, node, None)
            case nodes.Pool():
                self._pool(target, node)
            case nodes.Exists():
                self._first_of(
                    target, [nodes.Arm(node.condition, make.constant(True, None), node.over)], "False"
                )
            case nodes.Has() if not isinstance(node.test, (nodes.Truth, nodes.Among)) or self._outer:
                element = self.names[node.element] = self.temporary("element")
                self.lines.add(f"{target} = False")
                with (
                    self.lines.block(f"for {element} in {self.value(node.items)} or ()"),
                    self._if(node.test),
                ):
                    self.lines.add(f"{target} = True", "break")
            case _:
                self.lines.add(f"{target} = {bare(self.of(node))}")

    @contextmanager
    def _if(self, condition: Condition, branch: Branch | None = None) -> Iterator[None]:
        if condition is TRUE:
            yield
            return
        with self.lines.block(
            f"if {bare(self.condition(condition))}", self.module.remark(branch.name) if branch else ""
        ):
            yield

    def blocks(self, conditions: Sequence[Condition], first_only: bool) -> list[Block] | None:
        if not self.module.is_tuned or any(frames_in(*conditions)):
            return None
        return blocks_for(conditions, first_only)

    def first_match(self, target: str, node: nodes.First, picked: nodes.Pick | None) -> None:
        """Assigns the place of the first condition that holds, or the value that is `picked` by that place."""
        if not picked and (blocks := self.blocks(node.conditions, first_only=True)):
            self.lines.add(f"{target} = nan")
            for block in blocks:
                with ExitStack() as nested:
                    if block.start:
                        nested.enter_context(self.lines.block(f"if {target} is nan"))
                    with self._survivors(block) as found:
                        self.lines.add(f"{target} = {found}", "break")
            return
        live = [place for place, condition in enumerate(node.conditions) if condition is not FALSE]
        if TRUE in node.conditions:
            live = [place for place in live if place <= node.conditions.index(TRUE)]
        long = len(live) > _MOST_IN_A_CHAIN
        with self.lines.block("while True") if long else ExitStack():
            for place in live:
                condition = node.conditions[place]
                word = "if" if long or place == live[0] else "elif"
                header = (
                    "else"
                    if condition is TRUE and word == "elif"
                    else f"{word} {bare(self.condition(condition))}"
                )
                with self.lines.block(
                    header, self.module.remark(node.branches[place].name) if node.branches else ""
                ):
                    self.lines.add(
                        f"{target} = {bare(self.value(picked.values[place])) if picked else place}",
                        *["break"] * long,
                    )
            if node.nullable:
                with ExitStack() if long else self.lines.block("else"):
                    self.lines.add(f"{target} = {null_source(picked or node)}", *["break"] * long)

    def _mask(self, lookup: Lookup) -> str:
        ref, value = self.module.ref, self.value(lookup.subject)
        otherwise, if_null = ref(lookup.otherwise), ref(lookup.if_null)
        if lookup.cuts is None:
            mask = f"{ref(lookup.masks)}.get({value}, {otherwise})"
        else:
            mask = f"{ref(lookup.masks)}[{ref(bisect_right)}({ref(lookup.cuts)}, {value})]"
        nan_is_null = lookup.subject.numeric and lookup.subject.nullable
        return f"({mask} if {value} == {value} else {if_null})" if nan_is_null else mask

    @contextmanager
    def _survivors(self, block: Block) -> Iterator[str]:
        """A loop whose body runs for each condition of the block that holds, in order. It gives the place."""
        count, ref = len(block.rest), self.module.ref
        alive, bit = self.temporary("alive"), self.temporary("bit")
        live = sum(1 << (count - 1 - place) for place, rest in enumerate(block.rest) if rest is not FALSE)
        masks = [f"({' | '.join(map(self._mask, group))})" for group in block.lookups]
        if not masks or live != (1 << count) - 1:
            masks.append(ref(live))
        self.lines.add(f"{alive} = {' & '.join(masks)}")
        unchecked = [rest for rest in block.rest if not isinstance(rest, nodes.Truth)]
        if unchecked:
            leaves = [
                node
                for node in walk(*unchecked)
                if isinstance(node, Leaf) and not isinstance(node, nodes.Element)
            ]
            sources = {node: self.leaf(node) for node in leaves}
            places = {source: place for place, source in enumerate(dict.fromkeys(sources.values()))}
            values = self.temporary("values")
            self.lines.add(f"{values} = ({', '.join(places)},)")
            checks = _lazy_checks(
                self.shared, block.rest, {node: places[source] for node, source in sources.items()}
            )
        with self.lines.block(f"while {alive}"):
            self.lines.add(f"{bit} = {alive}.bit_length()")
            with self.lines.block(f"if {ref(checks)}[{bit}]({values})") if unchecked else ExitStack():
                yield f"{block.start + count} - {bit}"
            self.lines.add(f"{alive} ^= {ref(_BITS)}[{bit}]")

    def _pool(self, target: str, node: nodes.Pool) -> None:
        empty = self.value(node.empty)
        if node.pooling == "first":
            self._first_of(target, node.arms, empty)
            return
        ref, values = self.module.ref, self.temporary("values")
        self.lines.add(f"{values} = []")
        flat = not any(arm.over for arm in node.arms)
        if flat and (blocks := self.blocks([arm.condition for arm in node.arms], first_only=False)):
            by_place = nodes.Pick(
                node.empty, tuple(arm.value for arm in node.arms), **make.type_of(node.arms[0].value)
            )
            for block in blocks:
                with self._survivors(block) as place:
                    name = self.temporary("place")
                    self.lines.add(
                        f"{name} = {place}", f"{values}.append({self.pick(by_place, name, name, False)})"
                    )
        else:
            for arm in node.arms:
                with self.matches(arm.over, arm.condition, arm.branch):
                    self.lines.add(f"{values}.append({bare(self.value(arm.value))})")
        nulls = any(arm.value.nullable for arm in node.arms)
        if node.pooling == "total" and all(arm.value is make.number(1) for arm in node.arms):
            joined = f"float(len({values}))"
        elif node.pooling == "total":
            joined = self.formulas.tidy(
                f"{ref(reduce, 'reduce')}({ref(add, 'add')}, {values})", f"max(map(abs, {values}))"
            )
        elif node.pooling == "distinct":
            joined = (
                f"{ref(runtime.distinct, 'distinct')}({values})"
                if nulls
                else f"tuple(dict.fromkeys({values}))"
            )
        else:
            choose = "min" if node.pooling == "least" else "max"
            joined = (
                f"{ref(runtime.extreme, 'extreme')}({choose}, {values})" if nulls else f"{choose}({values})"
            )
        self.lines.add(f"{target} = {joined} if {values} else {empty}")

    def _first_of(self, target: str, arms: Sequence[nodes.Arm], empty: str) -> None:
        if len(arms) == 1 and len(arms[0].over) == 1:
            self.lines.add(f"{target} = {empty}")
            with self.matches(arms[0].over, arms[0].condition, arms[0].branch):
                self.lines.add(f"{target} = {bare(self.value(arms[0].value))}", "break")
            return
        # Only a return leaves several loops at once.
        inner, name = Statements(self.shared, self), self.module.global_name(f"first for {self.about}")
        for arm in arms:
            with inner.matches(arm.over, arm.condition, arm.branch):
                inner.lines.add(f"return {bare(inner.value(arm.value))}")
        inner.lines.add(f"return {empty}")
        self.module.functions.append(inner.lines.function(name, list(inner._parameters)))
        self.lines.add(f"{target} = {name}({', '.join(inner._parameters)})")

    def items_of(self, frame: Frame) -> str:
        if isinstance(frame.items, nodes.TableRows):
            return self.module.ref(self.shared.rows_of(frame.items), frame.items.attribute.name)
        return self.held(frame.items, frame.holder)

    @contextmanager
    def each(self, frame: Frame, items: str) -> Iterator[None]:
        """A loop over items. What is named inside it is forgotten after it."""
        names, item = self.names.copy(), self.temporary(frame.name)
        self.names[frame] = item
        self.depth += 1
        with self.lines.block(f"for {item} in {items}"):
            yield
        self.depth -= 1
        self.names = names

    @contextmanager
    def matches(
        self, over: Sequence[Frame], condition: Condition, branch: Branch | None = None
    ) -> Iterator[None]:
        """Its body runs for each row of the nested frames in which the condition holds."""
        with ExitStack() as nested:
            for place, frame in enumerate(over):
                items, search = self.items_of(frame), search_for(frame, over[place + 1 :], condition)
                is_table = isinstance(frame.items, nodes.TableRows)
                # A case's list is worth an index only if it is searched again and again.
                repeated = self.depth > 0 and not (frame.holder and frame is frame.items.frame)
                if search and (is_table or repeated):
                    items, condition = self._found(frame, items, search), search.rest
                if repeated and not (is_table and search and search.keys and search.waived is FALSE):
                    items = f"{self.find(runtime.Matches)}.counted({items})"
                nested.enter_context(self.each(frame, items))
            with self._if(condition, branch):
                yield

    def _found(self, frame: Frame, items: str, search: Search) -> str:
        module, own = self.module, Statements(self.shared)
        own.names[frame], name = "item", module.global_name("links")
        own.lines.add(f"return ({', '.join(own.value(link.own) for link in search.links)},)")
        module.functions.append(own.lines.function(name, ["item"]))
        probes = ", ".join(bare(self.value(link.probe)) for link in search.links)
        if isinstance(frame.items, nodes.TableRows):
            rows = self.shared.rows_of(frame.items)
            index = RowIndex(search, rows, map(module.build(name), rows))
            if len(search.links) == len(search.keys):
                found = f"{module.ref(index.by_key, 'by_key')}.get(({probes}), ())"
            else:
                found = f"{module.ref(index, 'index')}.find({probes})"
        else:
            found = f"{self.find(runtime.Matches)}.index({module.ref(search, 'search')}, {items}, {name}).find({probes})"
        return (
            found if search.waived is FALSE else f"({items} if {self.condition(search.waived)} else {found})"
        )


class _Check(Statements):
    """Writes a function of one tuple, which holds the leaves at their places."""

    def __init__(self, shared: Shared, places: dict[Any, int]) -> None:
        super().__init__(shared)
        self._places = places

    def leaf(self, node: Leaf) -> str:
        return f"values[{self._places[node]}]" if node in self._places else super().leaf(node)

    def outlined(self, node: nodes.First | nodes.Pool | nodes.Has | nodes.Exists) -> str:
        inner, name = _Check(self.shared, self._places), self.module.name("check")
        inner._outer = self
        inner.assign("found", node)
        inner.lines.add("return found")
        self.module.functions.append(inner.lines.function(name, ["values", *inner._parameters]))
        return f"{name}({', '.join(['values', *inner._parameters])})"


def _lazy_checks(
    shared: Shared, rest: Sequence[Condition], places: dict[Any, int]
) -> list[Callable[[Any], Any]]:
    """By bit, from 1. Each is compiled when a record first gets that far, so that loading stays quick."""

    def compile_and_check(bit: int, values: tuple[Any, ...]) -> Any:
        with shared.module.lock:
            check, name = _Check(shared, places), shared.module.name("check")
            check.lines.add(f"return {check.condition(rest[-bit])}")
            shared.module.functions.append(check.lines.function(name, ["values"]))
            checks[bit] = shared.module.build(name)
        return checks[bit](values)

    checks: list[Callable[[Any], Any]] = [bool]
    checks += (
        bool if rest[-bit] is TRUE else partial(compile_and_check, bit) for bit in range(1, len(rest) + 1)
    )
    return checks
