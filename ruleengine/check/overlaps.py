"""An index of formulas by their boxes. A box has, for some variables, the cells that each may be in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ruleengine.check.symbolic.logic import FALSE, Node, box
from ruleengine.check.symbolic.variables import MISSING, Variable, runs_in

Box = Mapping[Variable, int]
_MOST_SPLITS = 400


class NeedsSolverError(Exception):
    """Boxes alone do not settle the question, or not quickly."""


def intersection(first: Box, second: Box) -> Box | None:
    """None if it is empty."""
    shared = dict(first)
    for variable, cells in second.items():
        shared[variable] = cells = cells & shared.get(variable, cells)
        if not cells:
            return None
    return shared


def difference(whole: Box, removed: Box) -> Iterator[Box]:
    """Disjoint boxes that together make up the rest."""
    for variable, cells in removed.items():
        own = whole.get(variable, variable.domain)
        if own & ~cells:
            yield {**whole, variable: own & ~cells}
        if not own & cells:
            return
        whole = {**whole, variable: own & cells}


def _first_cell(cells: int) -> int:
    given = cells & ~MISSING or cells
    return given & -given


def _last_cell(cells: int) -> int:
    return 1 << cells.bit_length() - 1


class _Axis:
    """The boxes that confine one variable, in two segment trees: of the cells inside each box, and outside it.

    Node 1 spans all cells, and node `n` has the halves `2n` and `2n + 1`. A tree notes for each node the boxes
    that take all of its span, and those that take some.
    """

    def __init__(self, variable: Variable) -> None:
        self._domain, self._leaves = variable.domain, 1 << variable.domain.bit_length().bit_length()
        self._trees = [([0] * 2 * self._leaves, [0] * 2 * self._leaves) for _ in range(2)]
        self._nodes: dict[int, tuple[list[int], set[int]]] = {}
        self._answers: dict[int, tuple[int, int]] = {}
        self.boxes = 0

    def _spanning(self, cells: int) -> tuple[list[int], set[int]]:
        """The fewest nodes that span just these cells, and the nodes above those."""
        if cells not in self._nodes:
            exact, above = self._nodes[cells] = list[int](), set[int]()
            for start, stop in runs_in(cells << 1):
                low, high = self._leaves + start - 1, self._leaves + stop - 1
                while low < high:
                    exact += [low] * (low & 1) + [high - 1] * (high & 1)
                    low, high = (low + 1) >> 1, high >> 1
            for node in exact:
                while (node := node >> 1) and node not in above:
                    above.add(node)
        return self._nodes[cells]

    def toggle(self, cells: int, boxes: int) -> None:
        """Adds boxes that have these cells, or takes them away if they are there."""
        self.boxes ^= boxes
        self._answers.clear()
        for (take_all, take_some), side in zip(self._trees, (cells, self._domain & ~cells), strict=True):
            exact, above = self._spanning(side)
            for node in exact:
                take_all[node] ^= boxes
            for node in (*exact, *above):
                take_some[node] ^= boxes

    def against(self, cells: int) -> tuple[int, int]:
        """The boxes that have none of these cells, and those that lack some."""
        if cells not in self._answers:
            (exact, above), found = self._spanning(cells), []
            for take_all, take_some in self._trees:
                boxes = 0
                for node in exact:
                    boxes |= take_some[node]
                for node in above:
                    boxes |= take_all[node]
                found.append(boxes)
            self._answers[cells] = self.boxes & ~found[0], found[1]
        return self._answers[cells]


class Overlaps:
    """Formulas go by their position, and a set of them is a bitmask, so that one operation tests them all."""

    def __init__(self, formulas: Iterable[Node]) -> None:
        self.boxes: list[Box] = []
        self._possible = 0
        alike: dict[Variable, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for position, formula in enumerate(formulas):
            self.boxes.append(box(formula))
            self._possible |= (formula is not FALSE) << position
            for variable, cells in self.boxes[-1].items():
                alike[variable][cells] |= 1 << position
        self._axes = {variable: _Axis(variable) for variable in alike}
        for variable, own in alike.items():
            for cells, boxes in own.items():
                self._axes[variable].toggle(cells, boxes)

    def put(self, position: int, formula: Node) -> None:
        bit, new = 1 << position, box(formula)
        for variable, cells in self.boxes[position].items() ^ new.items():
            if variable not in self._axes:
                self._axes[variable] = _Axis(variable)
            self._axes[variable].toggle(cells, bit)
        self.boxes[position] = new
        self._possible = self._possible & ~bit if formula is FALSE else self._possible | bit

    def meeting(self, region: Box) -> int:
        apart = 0
        for variable, cells in region.items():
            if axis := self._axes.get(variable):
                apart |= axis.against(cells)[0]
        return self._possible & ~apart

    def uncovered(self, region: Box, boxes: int) -> Box | None:
        """A part of the region that is outside all these boxes, or None if they cover it."""
        if not (boxes := boxes & self.meeting(region)):
            return region
        # A corner is often outside, and trying one takes no splits.
        for cell_in in (_last_cell, _first_cell):
            corner, left = dict(region), boxes
            for variable, axis in self._axes.items():
                if left & axis.boxes:
                    corner[variable] = cell_in(region.get(variable, variable.domain))
                    if not (left := left & ~axis.against(corner[variable])[0]):
                        return corner
        waiting = [(region, boxes)]
        for _ in range(_MOST_SPLITS):
            if not waiting:
                return None
            region, boxes = waiting.pop()
            if not boxes:
                return region
            # The boxes that fall short of the region in at least one, two and three variables.
            once = twice = thrice = 0
            for variable, axis in self._axes.items():
                if short := boxes & axis.boxes:
                    short &= axis.against(region[variable])[1] if variable in region else short
                    once, twice, thrice = once | short, twice | once & short, thrice | twice & short
            if once == boxes:
                # Taking away the box that leaves the fewest pieces keeps the search narrow.
                nearest = once & ~twice or twice & ~thrice or thrice
                pieces = difference(region, self.boxes[(nearest & -nearest).bit_length() - 1])
                rest = [(piece, boxes & self.meeting(piece)) for piece in pieces]
                waiting += sorted(rest, key=lambda each: -each[1].bit_count())
        raise NeedsSolverError
