"""Formulas worked out on many sample inputs at once, in the engine's own arithmetic."""

from __future__ import annotations

import dataclasses
import math
import random
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.check.limits import Clock
from ruleengine.check.space import Point
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, bottom_up, box, conjuncts, is_box
from ruleengine.check.symbolic.values import Values
from ruleengine.check.symbolic.variables import MISSING, Flag, Quantity, Variable, cells_in
from ruleengine.engine.table import arrays
from ruleengine.language.arithmetic import add, multiply
from ruleengine.language.values import Kind

# A variable's cell in each sample and, for a quantity, its number.
Column = tuple[NDArray[np.intp], NDArray[np.float64]]

ARRAYS = dataclasses.replace(arrays.ARRAYS, exp=np.exp, ln=np.log)
_MOST_KEPT_BYTES = 150_000_000
_MOST_STEPS_TO_AIM, _MOST_WAYS_TO_AIM = 30, 8
_ROUND_NUMBERS = sorted(
    {
        float(f"{digits}e{power}")
        for digits in (10, 12, 15, 20, 25, 30, 40, 50, 60, 75)
        for power in range(-2, 5)
    }
    | {*map(float, range(-3, 10)), -10.0, -100.0, 0.01, 0.05}
    # Numbers that divide nothing evenly.
    | {13.0, 47.0, 101.0, 103.0, 997.0, 1013.0, 30_011.0}
)
# New Year's Day and some other days, from 1930 to 2030.
_ROUND_DAYS = [
    float(round(year * 365.25) + day) for year in range(-40, 61, 2) for day in (0, 45 + year * 37 % 320)
]
_COMMON = {
    Kind.DATE: _ROUND_DAYS,
    Kind.DATETIME: [(day + at % 24 / 24) * 86_400 // 1 for at, day in enumerate(_ROUND_DAYS)],
    Kind.TIME: [half_hour * 1800.0 for half_hour in range(48)],
}


class Samples:
    """A formula's value is an integer with one bit for each sample."""

    def __init__(self, count: int, column_of: Callable[[Variable], Column], clock: Clock) -> None:
        self.count, self._column_of, self._clock = count, column_of, clock
        self._columns: dict[Variable, Column] = {}
        self._everywhere = (1 << count) - 1
        self._done: dict[Node, Any] = {TRUE: self._everywhere, FALSE: 0}
        self._arrays = 0

    def _kept_bytes(self) -> float:
        return (len(self._done) / 8 + self._arrays * 8) * self.count

    def _make_room(self) -> None:
        """The latest go first: they served single questions, while the earliest serve them all."""
        while self._kept_bytes() > _MOST_KEPT_BYTES * 0.8:
            self._arrays -= self._done.popitem()[0].operation in ("if", "apply", "tally")

    def _column(self, variable: Variable) -> Column:
        if variable not in self._columns:
            self._columns[variable] = self._column_of(variable)
        return self._columns[variable]

    def point(self, sample: int, *, plain: bool = False) -> Point:
        """One sample. If `plain`, each number is replaced by the roundest one of its cell."""

        def value(variable: Variable) -> Any:
            cells, numbers = self._column(variable)
            cell = int(cells[sample])
            exact = cell and isinstance(variable, Quantity) and not plain
            return float(numbers[sample]) if exact else variable.usual(cell)

        return value

    def met_by(self, sample: int, formulas: Iterable[Node]) -> list[int]:
        bit, done = 1 << sample, self._done
        return [
            at for at, each in enumerate(formulas) if (done[each] if each in done else self.where(each)) & bit
        ]

    def where(self, node: Node, order: Iterable[Node] = ()) -> Any:
        """`order` has the nodes in it, if the caller has listed them."""
        if node in self._done:
            return self._done[node]
        if self._kept_bytes() > _MOST_KEPT_BYTES:
            self._make_room()
        done = self._done
        with np.errstate(all="ignore"):
            for each in filterfalse(done.__contains__, order) if order else bottom_up(node, done):
                if each.operation == "and":
                    bits = self._everywhere
                    for part in each.parts:
                        bits &= done[part]
                    done[each] = bits
                elif each.operation == "not":
                    done[each] = self._everywhere ^ done[each.parts[0]]
                else:
                    self._clock.tick()
                    done[each] = self._work_out(each, [done[part] for part in each.parts])
        return done[node]

    def _work_out(self, node: Node, parts: list[Any]) -> Any:
        if node.operation == "in":
            variable, cells = node.data
            return self._bits(_flags(cells, len(variable.choices) + 1)[self._column(variable)[0]])
        if node.operation in ("<", "=", "outvoted"):
            return self._bits(parts[0] == parts[1] if node.operation == "=" else parts[0] < parts[1])
        if node.operation == "constant":
            return np.float64(node.data[1])
        if node.operation == "input":
            return self._column(node.data)[1]
        self._arrays += 1
        if node.operation == "if":
            return np.where(_flags(parts[0], self.count), parts[1], parts[2])
        if node.operation == "tally":
            votes = [_flags(bits, self.count) * weight for bits, weight in zip(parts, node.data, strict=True)]
            return add(ARRAYS, votes, [False] * len(votes))
        if isinstance(node.data, tuple):
            if node.data[0] == "sum":
                return add(ARRAYS, parts, *node.data[1:])
            return multiply(ARRAYS, parts, node.data[1])
        return parts[0] if node.data == "held" else node.data.apply(ARRAYS, *parts)

    def _bits(self, flags: Any) -> int:
        if not np.ndim(flags):
            return self._everywhere * bool(flags)
        return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _flags(bits: int, count: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(bits.to_bytes((count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


def samples_at(points: Sequence[Point], clock: Clock) -> Samples:
    def column_of(variable: Variable) -> Column:
        given = [point(variable) for point in points]
        if isinstance(variable, Quantity):
            cells = [0 if number is None else variable.cell_of(number) for number in given]
            return np.array(cells), np.array([number or 0.0 for number in given])
        cells = [0 if choice is None else variable.choices.index(choice) + 1 for choice in given]
        return np.array(cells), np.zeros(0)

    return Samples(len(points), column_of, clock)


def samples_near(
    targets: Sequence[Node],
    count: int,
    values: Values,
    seed: int = 0,
    hints: Mapping[Node, dict[Variable, Any]] | None = None,
    seldom_given: Collection[Variable] = (),
) -> Samples:
    """Seeded random inputs, most of them steered towards one of the targets. The last quarter has gaps."""
    draws, generator, clock = random.Random(seed), np.random.default_rng(seed), values.clock
    # Numbers that arithmetic brings together should be of one size, near that of what they are compared with.
    scales = generator.choice(sorted(values.scales) or [0.0], count) * (generator.random(count) < 0.7)
    aimed: dict[Variable, dict[int, list[int]]] = {}
    pinned: dict[Variable, dict[int, float]] = {}
    ways = min(_MOST_WAYS_TO_AIM, count // max(len(targets), 1) + 1)
    boxes = [[_aim(target, draws) for _ in range(1 if is_box(target) else ways)] for target in targets]
    for sample in range(count) if targets else ():
        if sample % 16:
            at = (sample - sample // 16) % len(targets)
            for variable, cells in boxes[at][sample // len(targets) % len(boxes[at])].items():
                aimed.setdefault(variable, {}).setdefault(cells, []).append(sample)
            for variable, number in (hints or {}).get(targets[at], {}).items():
                if isinstance(variable, Quantity) and number is not None and draws.random() < 0.9:
                    pinned.setdefault(variable, {})[sample] = number
        else:
            clock.tick()

    def drawn(mask: int, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        given = np.array(_given_cells(mask))
        cells = given[generator.integers(len(given), size=len(samples))]
        if mask & MISSING:
            cells[(samples >= count * 3 // 4) & (generator.random(len(samples)) < 0.3)] = 0
        return cells

    def column_of(variable: Variable) -> Column:
        cells = drawn(variable.domain, np.arange(count))
        if isinstance(variable, Flag) and not variable.hidden:
            cells[generator.random(count) < np.linspace(1, 0, count)] = 1
        elif len(variable.choices) == 1 and variable.domain & MISSING and not isinstance(variable, Quantity):
            cells[generator.random(count) < generator.random(count)] = 0
        if variable in seldom_given and variable.domain & MISSING:
            cells[generator.random(count) < 0.85] = 0
        for mask, samples in aimed.get(variable, {}).items():
            cells[samples] = drawn(mask, np.array(samples))
        if not isinstance(variable, Quantity):
            return cells, np.zeros(0)
        numbers = _numbers_in(variable, cells, scales, generator)
        for sample, number in pinned.get(variable, {}).items():
            cells[sample], numbers[sample] = variable.cell_of(number), number
        return cells, numbers

    return Samples(count, column_of, clock)


def _numbers_in(
    variable: Quantity, cells: NDArray[np.intp], scales: NDArray[np.float64], generator: np.random.Generator
) -> NDArray[np.float64]:
    usual = {variable.usual(cell) or 0.0 for cell in range(1, len(variable.cuts) + 2)}
    common = _COMMON.get(variable.kind, _ROUND_NUMBERS)
    pool = np.array(sorted(usual.union(number for number in common if not (variable.whole and number % 1))))
    starts = np.searchsorted(pool, [-math.inf, -math.inf, *variable.cuts, math.inf])
    picks = starts[cells] + generator.random(len(cells)) * (starts[cells + 1] - starts[cells])
    scaled = np.round(scales * generator.random(len(cells)) ** 2)
    fits = (scales > 0) & (np.searchsorted(variable.cuts, scaled, "right") + 1 == cells)
    return np.where(
        fits & (variable.kind is Kind.NUMBER), scaled, pool.take(picks.astype(np.intp), mode="clip")
    )


@lru_cache(maxsize=4096)
def _given_cells(mask: int) -> list[int]:
    return cells_in(mask & ~MISSING) or [0]


def point_near(guide: Node, draws: random.Random) -> Point:
    """Plain values, drawn where the guide is likely to hold."""
    return point_in(_aim(guide, draws), draws)


def point_in(aimed: Mapping[Variable, int], draws: random.Random) -> Point:
    """Plain values, drawn from these cells."""
    drawn: dict[Variable, Any] = {}

    def value(variable: Variable) -> Any:
        if variable not in drawn:
            drawn[variable] = variable.usual(draws.choice(_given_cells(aimed.get(variable, variable.domain))))
        return drawn[variable]

    return value


def _aim(target: Node, draws: random.Random) -> dict[Variable, int]:
    """Cells that help a formula to hold, found by one random descent."""
    cells = box(target)
    waiting = [(part, True) for part in conjuncts(target) if part.operation != "in"]
    for _ in range(_MOST_STEPS_TO_AIM):
        if not waiting:
            break
        node, wanted = waiting.pop(0)
        if node.operation == "in":
            variable, mask = node.data
            if shared := cells.get(variable, variable.domain) & (mask if wanted else ~mask):
                cells[variable] = shared
        elif node.operation == "not":
            waiting.append((node.parts[0], not wanted))
        elif node.operation == "and":
            waiting += [(part, wanted) for part in (node.parts if wanted else [draws.choice(node.parts)])]
    return cells
