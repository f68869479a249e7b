"""The nearest rule to each row of a table."""

from __future__ import annotations

import numpy as np

from ruleengine.engine.table.bits import Array, pack
from ruleengine.engine.table.chunk import Chunk, Codebook
from ruleengine.engine.table.formulas import Conclusions
from ruleengine.engine.table.resolve import Choice, against
from ruleengine.plan.nearness import Nearness, RangeScale, TableScale

DISTANCES_AT_ONCE = 1 << 15


def nearest(nearness: Nearness, conclusions: Conclusions, chunk: Chunk, book: Codebook | None) -> Choice:
    count = len(nearness.branches)
    winners = np.empty(chunk.rows, np.intp)
    terms = [(scale, *_prepare(scale, count, chunk)) for scale in nearness.scales]
    batch = max(1, DISTANCES_AT_ONCE // count)
    for start in range(0, chunk.rows, batch):
        rows = slice(start, start + batch)
        totals = np.zeros((len(winners[rows]), count))
        for scale, table, seen in terms:
            if isinstance(scale, TableScale):
                totals += table.take(seen[rows], axis=0)
            elif scale.span:
                values = seen[rows, None]
                totals += np.square(
                    np.fmax(np.maximum(table[0] - values, values - table[1]), 0.0) / scale.span
                )
        winners[rows] = totals.argmin(axis=1)
    choice = against(winners, None, conclusions, chunk, book)
    for scale in nearness.scales:
        if (pending := chunk.cells[scale.slot].pending) is not None:
            if choice.blockers is None:
                choice.blockers = np.zeros((len(conclusions.branches), len(chunk.everything)), np.uint64)
            readers = [place for place, branch in enumerate(nearness.branches) if scale.slot in branch.reads]
            choice.blockers[readers] |= pack(pending)
    return choice


def _prepare(scale: RangeScale | TableScale, count: int, chunk: Chunk) -> tuple[Array, Array]:
    """The rules' bounds and the rows' values; or squared deltas by value and rule, and the rows' lines in them."""
    cells = chunk.cells[scale.slot]
    if isinstance(scale, RangeScale):
        return np.array(scale.bounds).T.copy(), cells.values
    distinct, lines = np.unique(cells.values, return_inverse=True)
    labels = [cells.book.labels[v] if cells.book else None if v != v else v for v in distinct.tolist()]
    # Values that neither the table nor a rule names are all equally far.
    named = {*scale.shares, *scale.wanted.values()}
    kinds, wanted = Codebook(), Codebook(scale.wanted.values())
    lines = np.array([kinds.code(label if label in named else "") for label in labels]).take(lines)
    deltas = np.array([[scale.delta(value, seen) for value in wanted.labels] for seen in kinds.labels])
    squares = np.zeros((len(kinds.labels), count))
    squares[:, list(scale.wanted)] = np.square(deltas)[
        :, [wanted.code(value) for value in scale.wanted.values()]
    ]
    return squares, lines
