"""One run over a chunk of cases."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from ruleengine.core import make, nodes
from ruleengine.core.graph import Need
from ruleengine.core.nodes import Condition, Definition, Frame, Value
from ruleengine.engine.table.bits import (
    Array,
)
from ruleengine.engine.table.circuit import Circuit
from ruleengine.engine.table.codebooks import Books
from ruleengine.engine.table.estimates import Estimate
from ruleengine.engine.table.items import Starts, starts_of
from ruleengine.engine.table.matches import matches
from ruleengine.engine.table.rows import Rows, is_cheap
from ruleengine.engine.table.search import ItemIndex


@dataclass(frozen=True)
class ProgramCache:
    """What one program keeps for all its runs. `cells` are those of the rules' own tables, by slot."""

    circuit: Callable[[tuple[Condition, ...]], Circuit]
    cells: Mapping[int, Array]
    indexes: dict[Hashable, ItemIndex] = field(default_factory=dict)
    estimate: Callable[[Value], Estimate] = field(default_factory=lambda: cache(Estimate))
    is_cheap: Callable[[Condition], bool] = field(default_factory=lambda: cache(is_cheap))
    constants: dict[nodes.Pick, tuple[Array, list[int]]] = field(default_factory=dict)


class Chunk:
    """One chunk of cases, and the rows of all the items of each of its lists."""

    def __init__(
        self, kept: ProgramCache, books: Books, inputs: Mapping[int, Array], starts: Starts, count: int
    ) -> None:
        self.circuit, self.table_indexes, self.books = kept.circuit, kept.indexes, books
        self.estimate, self.is_cheap, self._constants = kept.estimate, kept.is_cheap, kept.constants
        self.inputs, self.starts = {**kept.cells, **inputs}, dict(starts)
        self.indexes: dict[Hashable, ItemIndex] = {}
        self.over_the_limit = np.zeros(count, bool)
        self.case = Rows(self, count)
        self._homes: dict[nodes.Items, Rows] = {}

    def home(self, frame: Frame | None) -> Rows:
        """The rows in which definitions about the frame's items are worked out."""
        if frame is None:
            return self.case
        if (source := frame.items) not in self._homes:
            if isinstance(source, nodes.TableRows):
                rows = Rows(self, source.count)
            else:
                holder, items = self.home(source.frame.holder), source.attribute.items
                assert items
                lengths = np.diff(self.starts.setdefault(items, np.zeros(holder.count + 1, np.intp)))
                rows = Rows(self, int(lengths.sum()), holder, np.repeat(holder.numbers, lengths))
            rows.frame, rows.is_apart = source.frame, True
            self._homes[source] = rows
        return self._homes[source]

    def define(self, step: Definition | nodes.NewItems) -> None:
        if isinstance(step, Definition):
            self.home(step.frame).define(step)
            return
        holder, made, items = self.home(step.frame.holder), [], step.attribute.items
        slots = {slot: value for each in step.creations for slot, value in each.values.items()}
        for each in step.creations:
            for index, rows in matches(holder, each.over, each.condition):
                made.append(
                    (index, {s: rows.value(each.values.get(s, make.null(v))) for s, v in slots.items()})
                )
        if made and items:
            holders = np.concatenate([index for index, _ in made])
            order = np.argsort(holders, kind="stable")
            self.starts[items] = starts_of(np.bincount(holders, minlength=holder.count))
            self.inputs |= {slot: np.concatenate([own[slot] for _, own in made])[order] for slot in slots}

    def constants(self, node: nodes.Pick) -> tuple[Array, list[int]]:
        """The value at each place and then a null, and the places whose values are not constants."""
        if (found := self._constants.get(node)) is None:
            values = (each.value if isinstance(each, nodes.Constant) else None for each in node.values)
            computed = [at for at, each in enumerate(node.values) if not isinstance(each, nodes.Constant)]
            found = self.books.array(node, [*values, None]), computed
            if node.numeric or found[0].max() < self.books.fixed_codes(node):
                self._constants[node] = found
        return found

    def forget(self, names: Sequence[Need]) -> None:
        for rows in (self.case, *self._homes.values()):
            rows.forget(names)

    def close(self) -> None:
        """Frees its arrays at once. The rows refer back to the run, which would delay that."""
        vars(self).clear()
