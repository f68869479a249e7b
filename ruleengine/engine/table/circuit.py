"""Works out many conditions at once, as lines of bits.

Each distinct test or gate gets one line, and gates of one shape run together. Tests that fit no index, such
as arithmetic, are worked out last, and only in the rows that the tests around them let through.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ruleengine.core import nodes
from ruleengine.core.graph import operands
from ruleengine.core.nodes import Condition, Node, Value
from ruleengine.engine.table.bits import Array, Bits
from ruleengine.engine.table.codebooks import Books
from ruleengine.engine.table.comparisons import Comparisons
from ruleengine.language.parser import collector_paused
from ruleengine.plan.model import Relation

if TYPE_CHECKING:
    from ruleengine.engine.table.rows import Rows

MOST_VALUES_COMPARED = 8
# A formula that this many tests compare with constants is worked out once, in all rows.
USES_WORTH_SHARING = 4
MOST_TESTS_SHARED = 256
SCRATCH_BYTES = 1 << 19


def is_plain(node: Node) -> bool:
    """Whether the value is available with no computation."""
    return isinstance(node, (nodes.Read, nodes.Constant, nodes.Variable))


@dataclass(slots=True, eq=False)
class _Line:
    """A gate that `join`s its inputs, or a test."""

    test: Condition | None = None
    join: np.ufunc | None = None
    inputs: tuple[_Line, ...] = ()
    # It is, or reads, a test that fits no index.
    late: bool = False
    height: int = 0
    number: int = 0
    # It matters only in rows where all of these lines are true.
    guards: frozenset[_Line] | None = field(default=None)


@dataclass(eq=False)
class _Index:
    """The tests of one value against constants, in the order of their lines."""

    subject: Value
    tests: list[tuple[Relation, Any]]
    comparisons: Comparisons
    lines: slice
    # The same with the tests of other circuits too, and where these are among those.
    shared: tuple[Comparisons, Array] | None = None

    def fill(self, rows: Rows, lines: Bits) -> None:
        values, nullable = rows.value(self.subject), self.subject.nullable
        if self.shared is None or rows is not rows.chunk.case:
            self.comparisons.fill(values, lines, rows.everything, nullable)
            return
        comparisons, places = self.shared
        if comparisons not in rows.shared:
            rows.shared[comparisons] = np.empty((len(comparisons.order), lines.shape[1]), np.uint64)
            comparisons.fill(values, rows.shared[comparisons], rows.everything, nullable)
        rows.shared[comparisons].take(places, 0, lines, "wrap")


def share_tests(circuits: Iterable[Circuit]) -> None:
    """Lets circuits make their tests of one input together, so that its column is read only once."""
    alike = defaultdict(list)
    for index in (index for circuit in circuits for index in circuit.indexes):
        if isinstance(index.subject, nodes.Read) and isinstance(index.subject.definition.body, nodes.Input):
            alike[index.subject, index.tests[0][0] in ("=", "!=")].append(index)
    for indexes in alike.values():
        tests = list(dict.fromkeys(test for index in indexes for test in index.tests))
        if len(indexes) > 1 and len(tests) <= MOST_TESTS_SHARED:
            comparisons = Comparisons(tests)
            line_of = {tests[at]: line for line, at in enumerate(comparisons.order)}
            for index in indexes:
                index.shared = comparisons, np.array([line_of[test] for test in index.tests])


class Circuit:
    """`books` have the codes that every run shares."""

    @collector_paused()
    def __init__(self, conditions: Sequence[Condition], books: Books) -> None:
        self._books = books
        self._lines: dict[Hashable, _Line] = {}
        self._compared: dict[tuple[Value, bool], dict[_Line, tuple[Relation, Any]]] = defaultdict(dict)
        roots = [*map(self._line, conditions)]
        self.size = 0
        self.indexes: list[_Index] = []
        indexed: set[_Line] = set()
        for (subject, _), tests in self._compared.items():
            if is_plain(subject) or len(tests) >= USES_WORTH_SHARING:
                comparisons, lines = Comparisons(list(tests.values())), list(tests)
                in_order = [lines[at] for at in comparisons.order]
                self.indexes.append(
                    _Index(subject, [tests[line] for line in in_order], comparisons, self._number(in_order))
                )
                indexed.update(lines)
        lines = [line for line in dict.fromkeys(self._lines.values()) if line not in indexed]
        shapes: dict[tuple[bool, int, np.ufunc | None, int], list[_Line]] = defaultdict(list)
        for line in lines:
            if line.test:
                line.late = not all(map(is_plain, operands(line.test)))
            else:
                line.late = any(each.late for each in line.inputs)
                line.height = 1 + max([each.height for each in line.inputs])
            shapes[line.late, line.height, line.join, len(line.inputs)].append(line)
        self._find_guards(roots, lines)
        self.has_late_tests = any(root.late for root in roots)
        self._levels: list[
            tuple[slice, np.ufunc, Array] | tuple[list[int], None, list[tuple[int, Condition]]]
        ] = []
        for (_, _, join, _), alike in sorted(shapes.items(), key=lambda shape: shape[0][:2]):
            own = self._number(alike)
            if join:
                self._levels.append(
                    (own, join, np.array([[i.number for i in line.inputs] for line in alike]).T)
                )
                continue
            guarded = defaultdict(list)
            for line in alike:
                assert line.test
                guarded[line.guards or frozenset()].append((line.number, line.test))
            self._levels += (([each.number for each in guards], None, own) for guards, own in guarded.items())
        numbers = [root.number for root in roots]
        self._roots = np.array(numbers, np.intp)
        del self._lines, self._compared

    def _number(self, lines: list[_Line]) -> slice:
        for line in lines:
            line.number, self.size = self.size, self.size + 1
        return slice(self.size - len(lines), self.size)

    def _line(self, node: Condition) -> _Line:
        if node not in self._lines:
            self._lines[node] = self._new_line(node)
        return self._lines[node]

    def _new_line(self, node: Condition) -> _Line:
        if isinstance(node, (nodes.All, nodes.AnyOf)):
            return self._gate(np.bitwise_and if type(node) is nodes.All else np.bitwise_or, node.parts)
        if isinstance(node, nodes.Not):
            return self._gate(np.bitwise_xor, (node.condition, nodes.TRUE))
        if isinstance(node, nodes.Compare) and node.left.numeric and isinstance(node.right, nodes.Constant):
            return self._comparison(node, node.left, node.relation, node.right.value)
        if (
            isinstance(node, nodes.Among)
            and 1 < len(node.values) <= MOST_VALUES_COMPARED
            and is_plain(node.subject)
        ):
            each = [nodes.Among(node.subject, (value,), node.negated) for value in node.values]
            return self._gate(np.bitwise_and if node.negated else np.bitwise_or, each)
        if (
            isinstance(node, nodes.Compare)
            and isinstance(node.right, nodes.Constant)
            and not node.left.is_list
            and node.relation in ("=", "!=")
        ):
            held: Any = node.right.value
            node = nodes.Among(node.left, (held,), node.relation == "!=")
        if isinstance(node, nodes.Among) and len(node.values) == 1:
            held = node.values[0]
            held = held if node.subject.numeric else self._books.of(node.subject).codes.get(held)
            if held is not None:
                return self._comparison(node, node.subject, "!=" if node.negated else "=", held)
        key = (nodes.Missing, node.value) if isinstance(node, nodes.Missing) else node
        return self._lines.setdefault(key, _Line(node))

    def _gate(self, join: np.ufunc, parts: Sequence[Condition]) -> _Line:
        inputs = tuple(map(self._line, parts))
        return self._lines.setdefault((join, inputs), _Line(None, join, inputs))

    def _comparison(self, node: Condition, subject: Value, relation: Relation, held: Any) -> _Line:
        line = self._lines.setdefault((subject, relation, held), _Line(node))
        self._compared[subject, relation in ("=", "!=")][line] = (relation, held)
        return line

    @staticmethod
    def _find_guards(roots: list[_Line], lines: list[_Line]) -> None:
        for root in roots:
            root.guards = frozenset()
        for line in reversed(lines):
            if line.late and line.inputs:
                beside = (each for each in line.inputs if not each.late and line.join is np.bitwise_and)
                guards = frozenset(beside).union(line.guards or ())
                for each in line.inputs:
                    if each.late:
                        each.guards = guards if each.guards is None else each.guards & guards

    def run(self, rows: Rows) -> Bits:
        """A line for each condition."""
        board = np.empty((self.size, len(rows.everything)), np.uint64)
        for index in self.indexes:
            index.fill(rows, board[index.lines])
        for level in self._levels:
            if level[1] is None:
                reached = np.bitwise_and.reduce(board[level[0]]) if level[0] else rows.everything
                holds = rows.tester(reached)
                for number, test in level[2]:
                    board[number] = holds(test)
                continue
            outputs, join, inputs = board[level[0]], level[1], level[2]
            batch = max(1, SCRATCH_BYTES // (board[0].nbytes * len(inputs)))
            for at in range(0, len(outputs), batch):
                join.reduce(board.take(inputs[:, at : at + batch], axis=0), out=outputs[at : at + batch])
        return board.take(self._roots, axis=0)
