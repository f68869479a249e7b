"""Unknowns. Each has a few cells, within which no test against a constant can tell values apart."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ruleengine.language.arithmetic import FIRST_DAY, LAST_DAY, SECONDS_IN_A_DAY
from ruleengine.language.values import Kind

# A set of cells is a bitmask. Cell 0 stands for a value that is not given.
MISSING = 1
MOST_VALUES_ONE_BY_ONE = 32
# The least and the greatest that can be given, and an ordinary value: 15 January 2024, at noon.
SPANS = {
    Kind.DATE: (FIRST_DAY, LAST_DAY),
    Kind.DATETIME: (FIRST_DAY * SECONDS_IN_A_DAY, (LAST_DAY + 1) * SECONDS_IN_A_DAY - 0.001),
    Kind.TIME: (0.0, SECONDS_IN_A_DAY - 0.001),
}
# The decimals that a value of each kind can have.
PLACES = {Kind.DATE: 0, Kind.DATETIME: 3, Kind.TIME: 3}
_ORDINARY = {Kind.DATE: 19_737.0, Kind.DATETIME: 19_737.5 * SECONDS_IN_A_DAY, Kind.TIME: SECONDS_IN_A_DAY / 2}

# A number, and whether the cell that it starts begins just above it.
Edge = tuple[float, bool]


def cells_in(mask: int) -> list[int]:
    return [cell for cell, digit in enumerate(bin(mask)[:1:-1]) if digit == "1"]


def bits_in(mask: int) -> Iterator[int]:
    """As `cells_in`, one at a time, which is quicker where few bits are set or needed."""
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def runs_in(mask: int) -> Iterator[tuple[int, int]]:
    """Where each run of given cells starts, and the cell after its last."""
    given = mask & ~MISSING
    return zip(bits_in(given & ~(given << 1)), bits_in(~given & given << 1), strict=True)


@lru_cache(maxsize=4096)
def decimals(number: float) -> int:
    return max(0, -int(Decimal(repr(number)).normalize().as_tuple().exponent))


def shifted(number: float, steps: int, places: int) -> float:
    """The number moved by steps of its last decimal place, without binary noise."""
    return float(Decimal(repr(number)) + Decimal(steps).scaleb(-places))


class Variable:
    """Cell `k` holds `choices[k - 1]`. `domain` has the cells that can occur."""

    def __init__(self, choices: Sequence[Any], *, optional: bool = True, hidden: bool = False) -> None:
        self.choices = choices
        self.domain = (1 << len(choices) + 1) - (1 if optional else 2)
        # It is no input: it stands for an outcome that the formulas do not spell out.
        self.hidden = hidden

    def usual(self, cell: int) -> Any:
        return self.choices[cell - 1] if cell else None


class Flag(Variable):
    YES = 0b100

    def __init__(self, *, hidden: bool = False) -> None:
        super().__init__((False, True), optional=False, hidden=hidden)


class Quantity(Variable):
    """A number, a date, a time or the moment of an instant.

    Cell `k` runs from `cuts[k - 2]` up to `cuts[k - 1]`, which it leaves out.
    """

    def __init__(
        self, kind: Kind, places: int | None, edges: Iterable[Edge], limits: Iterable[Edge], *, optional: bool
    ) -> None:
        """`edges` are thresholds that rules test, and `limits` the ends of what may be given.

        A value has at most `places` decimals, or any number of them if that is None.
        """
        self.kind, self.places, self.whole = kind, places, places == 0
        self._tested = {self.cut(edge): edge for edge in edges}
        by_cut = {self.cut(edge): edge for edge in limits} | self._tested
        self.cuts = sorted(by_cut)
        self.edges = [(cut, False) if self.whole else by_cut[cut] for cut in self.cuts]
        self._position = {cut: position for position, cut in enumerate(self.cuts)}
        self._usual: dict[int, float] = {}
        super().__init__(range(len(self.cuts) + 1), optional=optional)

    def cut(self, edge: Edge) -> float:
        """The least value that lies beyond the edge."""
        number, above = edge
        if self.places:
            nearest = round(number, self.places)
            is_beyond = nearest > number or (nearest == number and not above)
            return nearest if is_beyond else shifted(nearest, 1, self.places)
        least = math.nextafter(number, math.inf) if above else number
        return float(math.ceil(least)) if self.whole and least % 1 > 0 else least

    def beyond(self, edge: Edge) -> int | None:
        """The cells beyond the edge, if it is one of theirs."""
        position = self._position.get(self.cut(edge))
        return None if position is None else (1 << len(self.cuts) + 2) - (1 << position + 2)

    def sets_apart(self, number: float) -> bool:
        return all(self.cut((number, above)) in self._position for above in (False, True))

    def cell_of(self, number: float) -> int:
        return bisect_right(self.cuts, number) + 1

    def ends(self, cell: int) -> tuple[float, float]:
        return (
            self.cuts[cell - 2] if cell > 1 else -math.inf,
            self.cuts[cell - 1] if cell <= len(self.cuts) else math.inf,
        )

    def is_single(self, cell: int) -> bool:
        low, high = self.ends(cell)
        return math.isfinite(low) and high == self.cut((low, True))

    def usual(self, cell: int) -> float | None:
        if cell and cell not in self._usual:
            self._usual[cell] = self._plainest(cell)
        return self._usual.get(cell)

    def _plainest(self, cell: int) -> float:
        """A round value of the cell: on a threshold, or one step from it."""
        low, high = self.ends(cell)
        ends = [(at, way) for at, way in ((cell - 2, 1), (cell - 1, -1)) if 0 <= at < len(self.cuts)]
        tested = [(at, way) for at, way in ends if self.cuts[at] in self._tested]
        ordinary = _ORDINARY.get(self.kind, 1.0)
        if not tested and low <= ordinary < high:
            return ordinary
        edges = [(self.edges[at][0], way) for at, way in tested or ends]
        for number, _ in edges:
            if low <= number < high:
                return number
        number, direction = edges[0]
        for places in range(decimals(number), decimals(number) + 17):
            if low <= (near := shifted(number, direction, places)) < high:
                return near
        return low if cell > 1 else math.nextafter(high, -math.inf)
