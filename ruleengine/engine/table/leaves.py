"""The bitmaps of tests that read one slot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ruleengine.engine.table.bits import Array, Bits, pack
from ruleengine.engine.table.chunk import Chunk
from ruleengine.engine.table.comparisons import Comparisons
from ruleengine.engine.table.old import predicate
from ruleengine.plan import model
from ruleengine.plan.model import Relation

Lookup = model.Member | model.Contains | model.Known
# A slot compared with a constant or a code, or a test that needs a lookup.
Leaf = tuple[int, Relation, Any] | Lookup


def slot_of(leaf: Leaf) -> int:
    return leaf[0] if isinstance(leaf, tuple) else leaf.slot


class Leaves:
    """Gives each distinct test a line, from `start` on, with the tests of one slot side by side."""

    def __init__(self, leaves: Iterable[Leaf], start: int) -> None:
        alike: dict[tuple[int, object], list[Any]] = defaultdict(list)
        for leaf in dict.fromkeys(leaves):
            alike[slot_of(leaf), leaf[1] in ("=", "!=") if isinstance(leaf, tuple) else leaf].append(leaf)
        self.line: dict[Leaf, int] = {}
        self._groups: list[tuple[int, Comparisons | Lookup, slice]] = []
        for (slot, _), group in alike.items():
            first = start + len(self.line)
            tests = Comparisons([leaf[1:] for leaf in group]) if isinstance(group[0], tuple) else group[0]
            order = tests.order if isinstance(tests, Comparisons) else [0]
            self.line.update((group[place], line) for line, place in enumerate(order, first))
            self._groups.append((slot, tests, slice(first, first + len(group))))
        self.end = start + len(self.line)

    def fill(self, chunk: Chunk, holds: Bits) -> None:
        for slot, tests, lines in self._groups:
            if isinstance(tests, Comparisons):
                tests.fill(chunk.cells[slot], holds[lines], chunk.everything)
            else:
                holds[lines] = pack(_look_up(tests, chunk))

    def fill_doubts(self, chunk: Chunk, holds: Bits, possible: Bits) -> None:
        for slot, tests, lines in self._groups:
            cells = chunk.cells[slot]
            doubtful = cells.undecided if isinstance(tests, model.Known) else cells.pending
            np.bitwise_or(
                holds[lines], np.uint64(0) if doubtful is None else pack(doubtful), out=possible[lines]
            )


def _look_up(test: Lookup, chunk: Chunk) -> Array:
    cells, attribute = chunk.cells[test.slot], chunk.plan.slots[test.slot]
    if isinstance(test, model.Known):
        known = (
            cells.book.mapped("known", bool).take(cells.values)
            if cells.book and attribute.is_list
            else cells.present
        )
        return (
            known if not test.negated else ~known if cells.undecided is None else ~(known | cells.undecided)
        )
    if cells.book:
        return cells.book.mapped(test, predicate(test, attribute)).take(cells.values)
    assert isinstance(test, model.Member)
    return np.isin(cells.values, test.values, invert=test.negated) & cells.present
