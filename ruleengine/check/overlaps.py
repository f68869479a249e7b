"""Which of some rules can meet a region, judged by their intervals alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ruleengine.check.symbolic.logic import FALSE, Node, box
from ruleengine.check.symbolic.variables import Variable


class Overlaps:
    """Formulas go by their position, and a set of them is a bitmask."""

    def __init__(self, formulas: Iterable[Node]) -> None:
        self._boxes: dict[int, dict[Variable, int]] = {}
        self._confined: dict[Variable, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._possible = 0
        for position, formula in enumerate(formulas):
            self.put(position, formula)

    def put(self, position: int, formula: Node) -> None:
        bit = 1 << position
        for variable, cells in self._boxes.get(position, {}).items():
            self._confined[variable][cells] &= ~bit
        self._boxes[position] = box(formula)
        for variable, cells in self._boxes[position].items():
            self._confined[variable][cells] |= bit
        self._possible = self._possible & ~bit if formula is FALSE else self._possible | bit

    def meeting(self, region: Mapping[Variable, int]) -> int:
        apart = 0
        for variable, wanted in region.items():
            for cells, formulas in self._confined[variable].items():
                if not cells & wanted:
                    apart |= formulas
        return self._possible & ~apart
