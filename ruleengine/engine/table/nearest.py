"""The nearest rule to each row of a table."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ruleengine.engine.table.bits import Array, pack
from ruleengine.engine.table.chunk import Chunk, Codebook
from ruleengine.engine.table.formulas import Conclusions
from ruleengine.engine.table.resolve import Choice, against
from ruleengine.plan.nearness import Nearness, RangeScale, TableScale

DISTANCES_AT_ONCE = 1 << 15
# A slot with few values has its squares worked out once for each, if they fit in this many cells.
LOOKUP_CELLS = 1 << 19
RULES_WORTH_A_LOOKUP = 32

# One slot's squared deltas, by row and rule.
Term = Callable[[slice], Array]


def nearest(nearness: Nearness, conclusions: Conclusions, chunk: Chunk, book: Codebook | None) -> Choice:
    count = len(nearness.branches)
    winners = np.empty(chunk.rows, np.intp)
    terms = [
        _range_term(scale, chunk) if isinstance(scale, RangeScale) else _table_term(scale, count, chunk)
        for scale in nearness.scales
        if isinstance(scale, TableScale) or scale.span
    ]
    batch = max(1, DISTANCES_AT_ONCE // count)
    for start in range(0, chunk.rows, batch):
        rows = slice(start, start + batch)
        totals = np.zeros((len(winners[rows]), count))
        for term in terms:
            totals += term(rows)
        winners[rows] = totals.argmin(axis=1)
    choice = against(winners, None, conclusions, chunk, book)
    for scale in nearness.scales:
        if (pending := chunk.cells[scale.slot].pending) is not None:
            if choice.blockers is None:
                choice.blockers = np.zeros((len(conclusions.branches), len(chunk.everything)), np.uint64)
            readers = [place for place, branch in enumerate(nearness.branches) if scale.slot in branch.reads]
            choice.blockers[readers] |= pack(pending)
    return choice


def _range_term(scale: RangeScale, chunk: Chunk) -> Term:
    lows, highs = np.array(scale.bounds).T.copy()
    values = chunk.cells[scale.slot].values

    def squares(seen: Array) -> Array:
        gaps: Array = lows - seen[:, None]
        np.maximum(gaps, seen[:, None] - highs, out=gaps)
        np.fmax(gaps, 0.0, out=gaps)
        gaps /= scale.span
        gaps *= gaps
        return gaps

    if len(lows) >= RULES_WORTH_A_LOOKUP:
        distinct, lines = np.unique(values, return_inverse=True)
        if len(distinct) <= min(chunk.rows // 2, LOOKUP_CELLS // len(lows)):
            known = squares(distinct)
            return lambda rows: known.take(lines[rows], axis=0)
    return lambda rows: squares(values[rows])


def _table_term(scale: TableScale, count: int, chunk: Chunk) -> Term:
    cells = chunk.cells[scale.slot]
    distinct, lines = np.unique(cells.values, return_inverse=True)
    labels = [cells.book.labels[v] if cells.book else None if v != v else v for v in distinct.tolist()]
    # Values that neither the table nor a rule names are all equally far.
    named = {*scale.shares, *scale.wanted.values()}
    seen, wanted = Codebook(), Codebook(scale.wanted.values())
    lines = np.array([seen.code(label if label in named else "") for label in labels], np.intp).take(lines)
    zeros = (0.0,) * len(next(iter(scale.shares.values())))
    left, right = (np.array([scale.shares.get(v, zeros) for v in book.labels]) for book in (seen, wanted))
    # The last column is for rules that do not test the slot. Classes add up in order, as for one record.
    squares = np.zeros((len(left), len(right) + 1))
    for ours, theirs in zip(left.T, right.T, strict=False):
        squares[:, :-1] += np.abs(ours[:, None] - theirs)
    squares *= squares
    columns = np.full(count, len(right))
    columns[list(scale.wanted)] = [wanted.code(value) for value in scale.wanted.values()]
    if len(squares) * count <= LOOKUP_CELLS:
        known = squares.take(columns, axis=1)
        return lambda rows: known.take(lines[rows], axis=0)
    return lambda rows: squares.take(lines[rows], axis=0).take(columns, axis=1)
