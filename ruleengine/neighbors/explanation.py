"""The neighbours behind one prediction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ruleengine.data.records import table_text
from ruleengine.data.table import Table
from ruleengine.distance.grid import figure
from ruleengine.distance.search import TIED_ROWS
from ruleengine.distance.terms import pair_totals
from ruleengine.neighbors.model import Model

_MOST_SHOWN = 30


@dataclass(frozen=True)
class Neighbour:
    """`row` is a position in the training table. `terms` has what each attribute added, before any root."""

    row: int
    target: Any
    distance: float
    weight: float
    terms: dict[str, float]


@dataclass(frozen=True, repr=False)
class Explanation:
    target: str
    prediction: Any
    metric: str
    neighbours: tuple[Neighbour, ...]

    def __repr__(self) -> str:
        shown = self.neighbours[:_MOST_SHOWN]
        names = [name for name in shown[0].terms if any(near.terms[name] for near in shown)]
        table = table_text(
            ["row", self.target, "vote", "distance", *names],
            [
                [
                    near.row,
                    near.target,
                    *map(figure, (near.weight, near.distance, *(near.terms[n] for n in names))),
                ]
                for near in shown
            ],
        )
        count = len(self.neighbours)
        title = (
            f"{self.target} = {self.prediction}, from {count} neighbour{'s' * (count != 1)} by {self.metric}"
        )
        more = f"\n… and {count - len(shown)} more" if count > len(shown) else ""
        return f"{title}\n{table.rstrip()}{more}"


def neighbours_of(model: Model, row: Table, targets: Any) -> tuple[Neighbour, ...]:
    """Every row that votes on a table's only row. `targets` has each stored row's class or number."""
    point, terms = model.space.points(row), model.space.terms
    found = model.index.nearest(point, model.count)
    found = model.index.nearest(point, model.count + int(found.tied[0, TIED_ROWS]))
    rows = found.rows[0]
    near = model.index.stored.points[model.index.slots[rows]]
    parts = np.concatenate([pair_totals(terms, point, near, place) for place in range(len(row.columns))])
    return tuple(
        Neighbour(position, target, distance, weight, dict(zip(row.names, own, strict=True)))
        for position, target, distance, weight, own in zip(
            model.examples.rows[rows].tolist(),
            targets[rows].tolist(),
            model.space.distances(found.totals[0]).tolist(),
            model.strengths(found)[0].tolist(),
            parts.T.tolist(),
            strict=True,
        )
    )
