"""Finds the rows where each of some conditions holds, or may hold.

Each distinct test becomes one bitmap of rows, made once however many rules use it. Conditions are ANDs and
ORs of those bitmaps, 64 rows to an operation, and gates of one shape run together. Tests that fit no
index, such as arithmetic, are worked out last, and only in the rows that the rest lets through.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ruleengine.engine.record.conditions import predicate
from ruleengine.engine.table.bits import Array, Bits, pack, pack_rows, union, unpack
from ruleengine.engine.table.chunk import Cells, Chunk, Codebook
from ruleengine.engine.table.formulas import compared
from ruleengine.plan import model
from ruleengine.plan.model import Branch, Condition, Relation
from ruleengine.plan.operators import RELATIONS

MOST_VALUES_COMPARED = 8
USES_WORTH_SHARING = 4
# Scratch space that stays within a core's cache.
SCRATCH_BYTES = 1 << 19

# A slot compared with a constant or a code, or a test of one slot that needs a lookup.
Leaf = tuple[int, Relation, Any] | model.Member | model.Contains | model.Known


@dataclass(eq=False)
class _Gate:
    """An AND or an OR; or, with `computed`, a test that fits no index."""

    parts: list[Leaf | _Gate] = field(default_factory=list)
    every: bool = True
    computed: model.Compare | None = None
    height: int = 0

    def below(self) -> Iterator[_Gate]:
        """The gates under this one, and then itself."""
        for part in self.parts:
            if isinstance(part, _Gate):
                yield from part.below()
        yield self


@dataclass(frozen=True)
class Verdicts:
    """A line for each branch. `possible` is `holds` itself when nothing is in doubt."""

    holds: Bits
    possible: Bits
    nodes: Bits


class Circuit:
    def __init__(self, branches: Sequence[Branch], books: Mapping[int, Codebook], lists: set[int]) -> None:
        self.branches, self._books, self._lists = branches, books, lists
        roots = [self._gate([branch.condition], every=True) for branch in branches]
        gates = [gate for root in roots for gate in root.below()]
        leaves = dict.fromkeys(part for gate in gates for part in gate.parts if not isinstance(part, _Gate))
        self._line: dict[Any, int] = {}

        comparisons: dict[tuple[int, Relation], list[Any]] = defaultdict(list)
        for leaf in leaves:
            if isinstance(leaf, tuple):
                comparisons[leaf[:2]].append(leaf)
        self._comparisons = [
            (slot, relation, np.array([leaf[2] for leaf in group])[:, None], self._number(group))
            for (slot, relation), group in comparisons.items()
        ]
        self._lookups = [(leaf, self._number([leaf]).start) for leaf in leaves if not isinstance(leaf, tuple)]

        shapes: dict[tuple[int, bool, int], list[_Gate]] = defaultdict(list)
        for gate in gates:
            shapes[gate.height, gate.every, len(gate.parts)].append(gate)
        self._levels = [
            (
                self._number(shapes[shape]),
                shape[1],
                np.array([self._inputs(gate) for gate in shapes[shape]], np.intp),
            )
            for shape in sorted(shapes)
        ]
        self._roots = np.array([self._line[root] for root in roots], np.intp)
        self._deferred = [
            (place, list(root.below()))
            for place, root in enumerate(roots)
            if any(g.computed for g in root.below())
        ]
        uses = Counter(gate.computed.left for gate in gates if gate.computed)
        self._shared = {left for left, count in uses.items() if count >= USES_WORTH_SHARING}
        parents: dict[int, list[int]] = defaultdict(list)
        for gate in gates:
            for part in gate.parts:
                if not isinstance(part, (_Gate, model.Known)):
                    parents[part[0] if isinstance(part, tuple) else part.slot].append(self._line[gate])
        self._parents_of_slot = {slot: np.unique(lines) for slot, lines in parents.items()}
        self._slots = {slot for slot, *_ in self._comparisons} | {leaf.slot for leaf, _ in self._lookups}

    @property
    def lines(self) -> int:
        return len(self._line)

    def _number(self, nodes: Sequence[Any]) -> slice:
        start = len(self._line)
        self._line.update(zip(nodes, range(start, start + len(nodes)), strict=True))
        return slice(start, len(self._line))

    def _inputs(self, gate: _Gate) -> list[int]:
        return [self._line[part] for part in gate.parts]

    def _gate(self, conditions: Sequence[Condition], every: bool) -> _Gate:
        gate = _Gate(every=every)
        for part in map(self._part, conditions):
            same_kind = (
                isinstance(part, _Gate)
                and not part.computed
                and (part.every == every or len(part.parts) == 1)
            )
            gate.parts += part.parts if same_kind and isinstance(part, _Gate) else [part]
        gate.height = 1 + max((part.height for part in gate.parts if isinstance(part, _Gate)), default=0)
        return gate

    def _part(self, condition: Condition) -> Leaf | _Gate:
        if isinstance(condition, model.Compare):
            bound = model.threshold(condition)
            return (bound[0], condition.relation, bound[1]) if bound else _Gate(computed=condition)
        if isinstance(condition, (model.All, model.AnyOf)):
            return self._gate(condition.parts, every=isinstance(condition, model.All))
        if not isinstance(condition, model.Member):
            return condition
        slot, book = condition.slot, self._books.get(condition.slot)
        if slot in self._lists or len(condition.values) > MOST_VALUES_COMPARED:
            return condition
        relation: Relation = "!=" if condition.negated else "="
        leaves: list[Leaf | _Gate] = [(slot, relation, book.code(v) if book else v) for v in condition.values]
        return leaves[0] if len(leaves) == 1 else _Gate(leaves, every=condition.negated, height=1)

    def evaluate(self, chunk: Chunk, first_wins: bool = False) -> Verdicts:
        """With `first_wins`, a branch may be passed over in rows where an earlier one holds."""
        doubts = bool(self._deferred) or any(chunk.cells[slot].pending is not None for slot in self._slots)
        nodes = np.empty((self.lines, 1 + doubts, len(chunk.everything)), np.uint64)
        for slot, relation, constants, lines in self._comparisons:
            cells = chunk.cells[slot]
            _compare(cells, relation, constants, nodes[lines, 0])
            if doubts:
                nodes[lines, 1] = (
                    nodes[lines, 0] if cells.pending is None else nodes[lines, 0] | pack(cells.pending)
                )
        for test, line in self._lookups:
            nodes[line] = _look_up(test, chunk)[: 1 + doubts]
        for lines, every, inputs in self._levels:
            _combine(nodes, lines, every, inputs, chunk)
        taken, checked = np.zeros_like(chunk.everything), 0
        for place, gates in self._deferred:
            if first_wins and "held" not in chunk.keeps:
                taken |= union(nodes[self._roots[checked:place], 0])
                checked = place
            self._work_out(gates, nodes, taken, chunk)
        chunk.worked_out.clear()
        holds = nodes[self._roots, 0]
        possible = nodes[self._roots, 1] if doubts else holds
        chunk.note_held(self.branches, holds)
        return Verdicts(holds, holds if doubts and np.array_equal(holds, possible) else possible, nodes)

    def _work_out(self, gates: list[_Gate], nodes: Bits, taken: Bits, chunk: Chunk) -> None:
        rows = np.flatnonzero(unpack(nodes[self._line[gates[-1]], 1] & ~taken, chunk.rows))
        for gate in gates:
            line = self._line[gate]
            if not len(rows):
                nodes[line] = 0
            elif gate.computed:
                holds, doubtful = compared(gate.computed, chunk, rows, gate.computed.left in self._shared)
                nodes[line] = pack_rows(rows[holds], chunk.rows)
                if doubtful.any():
                    nodes[line, 1] |= pack_rows(rows[doubtful], chunk.rows)
            else:
                nodes[line] = (np.bitwise_and if gate.every else np.bitwise_or).reduce(
                    nodes[self._inputs(gate)]
                )

    def blame(self, chunk: Chunk, verdicts: Verdicts, blockers: Bits) -> None:
        """Notes what keeps each branch in doubt, in the rows where it blocks a decision."""
        if verdicts.possible is verdicts.holds:
            return
        nodes = verdicts.nodes
        # A gate matters where it is in doubt, and so is every gate above it.
        matters = np.zeros((self.lines, len(chunk.everything)), np.uint64)
        matters[self._roots] = blockers
        first_gate = self._levels[0][0].start
        for lines, _, inputs in reversed(self._levels):
            matters[lines] &= nodes[lines, 1] & ~nodes[lines, 0]
            parents, columns = np.nonzero(inputs >= first_gate)
            matters[inputs[parents, columns]] = matters[lines.start + parents]
        for slot, parents in self._parents_of_slot.items():
            if (pending := chunk.cells[slot].pending) is not None:
                chunk.blame_slot(slot, union(matters[parents]) & pack(pending))
        for place, gates in self._deferred:
            for gate in gates:
                if gate.computed and (rows := matters[self._line[gate]]).any():
                    unexplained = rows.copy()
                    for slot in model.slots_in(gate.computed):
                        unexplained &= ~chunk.blame_slot(slot, rows)
                    chunk.note_missing(self.branches[place].name, unexplained)


def _compare(cells: Cells, relation: Relation, constants: Array, lines: Bits) -> None:
    values = cells.values
    if cells.book:
        constants = constants.astype(values.dtype)
    batch = max(1, SCRATCH_BYTES // len(values))
    for start in range(0, len(constants), batch):
        lines[start : start + batch] = pack(RELATIONS[relation](values, constants[start : start + batch]))
    if relation == "!=":
        lines &= pack(cells.present)


def _look_up(test: model.Member | model.Contains | model.Known, chunk: Chunk) -> Bits:
    """The rows where the test holds, and those where it may."""
    cells, attribute = chunk.cells[test.slot], chunk.plan.slots[test.slot]
    doubtful = cells.pending
    if isinstance(test, model.Known):
        known = (
            cells.book.mapped("known", bool).take(cells.values)
            if cells.book and attribute.is_list
            else cells.present
        )
        doubtful = cells.undecided
        holds = known if not test.negated else ~known if doubtful is None else ~(known | doubtful)
    elif cells.book:
        holds = cells.book.mapped(test, predicate(test, attribute)).take(cells.values)
    else:
        assert isinstance(test, model.Member)
        holds = np.isin(cells.values, test.values, invert=test.negated) & cells.present
    return pack(np.stack([holds, holds if doubtful is None else holds | doubtful]))


def _combine(nodes: Bits, lines: slice, every: bool, inputs: Array, chunk: Chunk) -> None:
    if not inputs.shape[1]:
        nodes[lines] = chunk.everything
        return
    join = np.bitwise_and if every else np.bitwise_or
    batch = max(1, SCRATCH_BYTES // (nodes[0].nbytes * inputs.shape[1]))
    for start in range(0, len(inputs), batch):
        some = inputs[start : start + batch]
        join.reduce(
            nodes.take(some.T, axis=0), out=nodes[lines.start + start : lines.start + start + len(some)]
        )
