"""Formulas, each made once, so that equal ones are one object.

Tests on one variable merge into one set of cells, which settles most questions by intervals alone.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, TypeVar

from ruleengine.check.limits import Clock
from ruleengine.check.symbolic.variables import Flag, Variable

# What a node, or anything under it, involves.
ARITHMETIC = 1
# Something that the formulas do not spell out, so that answers need confirming.
HIDDEN = 2

_MOST_FLATTENED, _MOST_UNEVEN_LEVELS = 24, 40
# A member of a list that `merged` joins. Its first node is the formula under which it counts.
Part = TypeVar("Part", bound="tuple[Node, ...]")
Vertex = TypeVar("Vertex")
_serial = attrgetter("serial")


class Node:
    """A formula (`true false in and not < = outvoted`) or a value (`constant if input apply tally unknown`)."""

    __slots__ = ("constants", "data", "operation", "opposite", "parts", "serial", "shape", "traits")

    def __init__(self, operation: str, parts: tuple[Node, ...], data: Any, serial: int, traits: int) -> None:
        self.operation, self.parts, self.data, self.serial = operation, parts, data, serial
        for part in parts:
            traits |= part.traits
        self.traits: int = traits
        self.opposite: Node | None = None
        # For a value: the codes of the constants that it may be, and the bits that `values` defines.
        self.constants = self.shape = 0


TRUE, FALSE = Node("true", (), None, 0, 0), Node("false", (), None, 1, 0)
TRUE.opposite, FALSE.opposite = FALSE, TRUE


class Logic:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._merged: dict[tuple[Any, ...], Any] = {}
        self._hidden: dict[Hashable, Node] = {}

    def node(
        self, operation: str, parts: tuple[Node, ...], data: Any = None, traits: int = 0, salt: int = 0
    ) -> Node:
        key = (operation, parts, data, salt)
        node = self._nodes.get(key)
        if node is None:
            serial = len(self._nodes) + 2
            if not serial & 255:
                self.clock.tick()
            node = self._nodes[key] = Node(operation, parts, data, serial, traits)
        return node

    def within(self, variable: Variable, cells: int) -> Node:
        cells &= variable.domain
        if cells == variable.domain:
            return TRUE
        if not cells:
            return FALSE
        # Python hashes integers modulo 2^61 - 1, under which long masks of few runs collide.
        return self.node("in", (), (variable, cells), HIDDEN * variable.hidden, salt=cells % 1_000_003)

    def within_box(self, cells: Mapping[Variable, int]) -> Node:
        return self.all(*(self.within(*each) for each in cells.items()))

    def no(self, formula: Node) -> Node:
        if formula.opposite is None:
            if formula.operation == "in":
                opposite = self.within(formula.data[0], ~formula.data[1])
            else:
                opposite = self.node("not", (formula,))
            formula.opposite, opposite.opposite = opposite, formula
        return formula.opposite

    def all(self, *formulas: Node) -> Node:
        if FALSE in formulas:
            return FALSE
        if TRUE in formulas:
            formulas = tuple([formula for formula in formulas if formula is not TRUE])
        if len(formulas) < 2:
            return formulas[0] if formulas else TRUE
        tests: dict[Variable, Node] = {}
        others: set[Node] = set()
        for formula in formulas:
            flat = formula.operation == "and" and len(formula.parts) <= _MOST_FLATTENED
            if flat and formula.opposite in formulas:
                return FALSE
            for part in formula.parts if flat else (formula,):
                if part.operation == "in":
                    variable, cells = part.data
                    earlier = tests.setdefault(variable, part)
                    if earlier is not part:
                        tests[variable] = shared = self.within(variable, cells & earlier.data[1])
                        if shared is FALSE:
                            return FALSE
                elif part.opposite in others:
                    return FALSE
                else:
                    others.add(part)
        parts = sorted((*tests.values(), *others), key=_serial)
        return parts[0] if len(parts) == 1 else self.node("and", tuple(parts))

    def any(self, *formulas: Node) -> Node:
        if TRUE in formulas:
            return TRUE
        return self.no(self.all(*[self.no(formula) for formula in formulas if formula is not FALSE]))

    def hidden(self, key: Hashable) -> Node:
        """A truth that is not worked out, but is the same wherever its key is."""
        if key not in self._hidden:
            self._hidden[key] = self.within(Flag(hidden=True), Flag.YES)
        return self._hidden[key]

    def merged(self, join: Callable[[Part, Part], Part], parts: tuple[Part, ...], depth: int = 0) -> Part:
        """Joins a list by halves. It is cut where a hash of the formulas is greatest, and not in the middle, so
        that two lists which differ in a few parts share most of their joins.
        """
        if len(parts) == 1:
            return parts[0]
        whole: Part | None = self._merged.get((join, parts))
        if whole is None:
            lots = [part[0].serial * 2654435761 & 0xFFFFFFFF for part in parts[1:]]
            most = max(lots)
            even = depth >= _MOST_UNEVEN_LEVELS or lots.count(most) > 2
            cut = len(parts) // 2 if even else lots.index(most) + 1
            halves = self.merged(join, parts[:cut], depth + 1), self.merged(join, parts[cut:], depth + 1)
            whole = self._merged[join, parts] = join(*halves)
        return whole

    def some(self, formulas: Iterable[Node]) -> Node:
        """As `any`, for a long list that is asked about again with a few formulas changed."""
        parts = tuple([(formula,) for formula in formulas])
        if (TRUE,) in parts:
            return TRUE
        return self.merged(self._either_holds, parts)[0] if parts else FALSE

    def _either_holds(self, early: tuple[Node], late: tuple[Node]) -> tuple[Node]:
        return (self.any(early[0], late[0]),)

    def unless(self, formula: Node, exception: Node) -> Node:
        return FALSE if formula is exception else self.all(formula, self.no(exception))

    def either(self, condition: Node, then: Node, otherwise: Node) -> Node:
        if then is otherwise:
            return then
        if then is TRUE:
            return self.any(condition, otherwise)
        if otherwise is TRUE:
            return self.any(self.no(condition), then)
        return self.any(self.all(condition, then), self.unless(otherwise, condition))

    def differ(self, first: Node, second: Node) -> Node:
        return self.any(self.unless(first, second), self.unless(second, first))

    def firsts(self, formulas: Iterable[Node]) -> list[Node]:
        """For each formula: it holds, and none before it does."""
        firsts, none_yet = [], TRUE
        for formula in formulas:
            firsts.append(self.all(formula, none_yet))
            none_yet = self.unless(none_yet, formula)
        return firsts

    def at_most(self, count: int, formulas: Iterable[Node]) -> Node:
        more_than = [FALSE] * (count + 1)
        for formula in formulas:
            fewer = [TRUE, *more_than]
            more_than = [self.any(more, self.all(formula, fewer[at])) for at, more in enumerate(more_than)]
        return self.no(more_than[count])


def conjuncts(formula: Node) -> tuple[Node, ...]:
    return formula.parts if formula.operation == "and" else (formula,)


def implies(formula: Node, other: Node) -> bool:
    """Whether the formulas' structure alone shows that the first implies the second."""
    return other is TRUE or other is formula or {*conjuncts(other)} <= {*conjuncts(formula)}


def box(formula: Node) -> dict[Variable, int]:
    """The cells to which the formula's structure confines each variable."""
    return dict(part.data for part in conjuncts(formula) if part.operation == "in")


def is_box(formula: Node) -> bool:
    """Whether the formula equals its box. Such a formula can hold, and no other box means the same."""
    return formula is TRUE or all(part.operation == "in" for part in conjuncts(formula))


def nodes_in(root: Node) -> dict[Node, None]:
    """The node and all those under it, each after its parts."""
    seen: dict[Node, None] = {}
    for node in bottom_up(root, seen):
        seen[node] = None
    return seen


def bottom_up(
    root: Vertex, done: Container[Vertex], below: Callable[[Vertex], Iterable[Vertex]] = attrgetter("parts")
) -> Iterator[Vertex]:
    """The nodes that are not done, each after those below it. The caller marks each as done in turn."""
    waiting = [root]
    while waiting:
        node = waiting[-1]
        if node in done:
            waiting.pop()
        elif unmet := [part for part in below(node) if part not in done]:
            waiting += unmet
        else:
            yield waiting.pop()
