"""Places the boxes of a dependency graph in columns, so that edges run left to right between them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

GAP = 0.9
LANE = 0.35
SWEEPS = 6


@dataclass(eq=False)
class Box:
    """A node, or with no height a lane by which one node's edges cross a column. `top` grows downwards."""

    column: int
    height: float
    top: float = 0.0
    neighbours: list[Box] = field(default_factory=list, repr=False)

    @property
    def middle(self) -> float:
        return self.top + self.height / 2


def lay_out(
    boxes: Mapping[Hashable, Box], edges: Sequence[tuple[Hashable, Hashable]]
) -> dict[tuple[Hashable, int], Box]:
    """Sets each box's top, and gives the lane of each source in each column that its edges cross."""
    lanes: dict[tuple[Hashable, int], Box] = {}
    for source, target in edges:
        previous = boxes[source]
        for column in range(previous.column + 1, boxes[target].column + 1):
            box = (
                boxes[target]
                if column == boxes[target].column
                else lanes.setdefault((source, column), Box(column, 0.0))
            )
            if previous not in box.neighbours:
                box.neighbours.append(previous)
                previous.neighbours.append(box)
            previous = box
    every = [*boxes.values(), *lanes.values()]
    columns = [
        [box for box in every if box.column == column] for column in sorted({box.column for box in every})
    ]
    for stacked in columns:
        _stack(stacked, [0.0] * len(stacked))
    for sweep in range(SWEEPS):
        for stacked in columns[::-1] if sweep % 2 else columns:
            wanted = {box: fmean(other.middle for other in box.neighbours or [box]) for box in stacked}
            stacked.sort(key=wanted.__getitem__)
            _stack(stacked, [wanted[box] for box in stacked])
    return lanes


def _stack(column: list[Box], middles: list[float]) -> None:
    """Keeps the order, and moves each run of touching boxes to where its members want to be on average."""
    offsets, offset = [], 0.0
    for box, following in zip(column, [*column[1:], column[-1]], strict=True):
        offsets.append(offset)
        offset += box.height + (GAP if box.height or following.height else LANE)
    runs: list[list[float]] = []
    for box, middle, offset in zip(column, middles, offsets, strict=True):
        runs.append([middle - box.height / 2 - offset])
        while len(runs) > 1 and sum(runs[-2]) / len(runs[-2]) > sum(runs[-1]) / len(runs[-1]):
            last = runs.pop()
            runs[-1] += last
    shifts = [shift for run in runs for shift in [sum(run) / len(run)] * len(run)]
    for box, shift, offset in zip(column, shifts, offsets, strict=True):
        box.top = shift + offset
