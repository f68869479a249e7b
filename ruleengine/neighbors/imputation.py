"""Missing cells filled from the nearest rows that have them, never from other filled cells."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.data.table import Column, Table
from ruleengine.distance.index import Index
from ruleengine.distance.metrics import Space
from ruleengine.distance.statistics import identifiers
from ruleengine.distance.terms import Integers
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

_ROWS_AT_ONCE = 2**15


def impute(space: Space, donors: Table, table: Table, count: int) -> Table:
    """Each gap as the mean or mode of its `count` nearest donors. Empty columns and identifiers stay."""
    stored, points = space.points(donors), space.points(table)
    unfilled = identifiers(donors)
    fillable = [
        place
        for place, column in enumerate(donors.columns)
        if table.columns[place].missing.any() and not column.missing.all() and column.name not in unfilled
    ]
    if not fillable:
        return table
    gaps = {place: table.columns[place].missing for place in fillable}
    present = {place: ~donors.columns[place].missing for place in fillable}
    filled = [column.values.copy() for column in table.columns]
    incomplete = np.flatnonzero(np.logical_or.reduce(list(gaps.values())))
    # A missing cell is equally far from every row, so one search serves all the gaps of a row.
    index = Index(space.terms, stored)
    with progress.task(msg("Filling cells"), len(incomplete)) as advance:
        for first in range(0, len(incomplete), _ROWS_AT_ONCE):
            rows = incomplete[first : first + _ROWS_AT_ONCE]
            near = index.nearest(points[rows], 4 * count + 8).rows
            for place in fillable:
                asking = np.flatnonzero(gaps[place][rows])
                usable = present[place][near[asking]]
                enough = usable.sum(axis=1) >= count
                usable &= (usable.cumsum(axis=1) <= count) & enough[:, None]
                done = rows[asking[enough]]
                if len(done):
                    filled[place][done] = _typical(
                        donors.columns[place], near[asking][usable].reshape(-1, count)
                    )
                gaps[place][done] = False
            advance(len(rows))
    for place in fillable:
        if gaps[place].any():
            having = np.flatnonzero(present[place])
            near = having[Index(space.terms, stored[having]).nearest(points[gaps[place]], count).rows]
            filled[place][gaps[place]] = _typical(donors.columns[place], near)
    columns = (replace(column, values=values) for column, values in zip(table.columns, filled, strict=True))
    return replace(table, columns=tuple(columns))


def _typical(column: Column, donors: Integers) -> NDArray[Any]:
    values = column.values[donors]
    if column.nominal:
        votes = np.stack(
            [(values == values[:, [rank]]).sum(axis=1) for rank in range(values.shape[1])], axis=1
        )
        modes: NDArray[Any] = values[np.arange(len(values)), votes.argmax(axis=1)]
        return modes
    # Twelve digits leave out the noise of the sum: 0.3, not 0.30000000000000004.
    means = np.array([float(f"{mean:.12g}") for mean in values.mean(axis=1).tolist()])
    means = means.clip(values.min(axis=1), values.max(axis=1))
    return means.round() if column.kind is Kind.DATE else means
