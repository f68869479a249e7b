"""The nearest rule to each row of a table."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ruleengine.core.nodes import Nearest, Value
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.codebooks import Books, Codebook, distinct
from ruleengine.plan.nearness import RangeScale, TableScale

DISTANCES_AT_ONCE = 1 << 15
# A slot with few values has its squares worked out once for each, if they fit in this many cells.
LOOKUP_CELLS = 1 << 19
RULES_WORTH_A_LOOKUP = 32

# One slot's squared deltas, by row and rule.
Term = Callable[[slice], Array]


def nearest(node: Nearest, arrays: list[Array], books: Books, row_count: int) -> Array:
    count = len(node.nearness.branches)
    winners = np.empty(row_count)
    terms = [
        _range_term(scale, array)
        if isinstance(scale, RangeScale)
        else _table_term(scale, count, value, array, books)
        for scale, value, array in zip(node.nearness.scales, node.values, arrays, strict=True)
        if isinstance(scale, TableScale) or scale.span
    ]
    batch = max(1, DISTANCES_AT_ONCE // count)
    for start in range(0, row_count, batch):
        rows = slice(start, start + batch)
        totals = np.zeros((len(winners[rows]), count))
        for term in terms:
            totals += term(rows)
        winners[rows] = totals.argmin(axis=1)
    return winners


def _range_term(scale: RangeScale, values: Array) -> Term:
    lows, highs = np.array(scale.bounds).T.copy()

    def squares(seen: Array) -> Array:
        gaps: Array = lows - seen[:, None]
        np.maximum(gaps, seen[:, None] - highs, out=gaps)
        np.fmax(gaps, 0.0, out=gaps)
        gaps /= scale.span
        gaps *= gaps
        return gaps

    if len(lows) >= RULES_WORTH_A_LOOKUP:
        seen, lines = distinct(values)
        if len(seen) <= min(len(values) // 2, LOOKUP_CELLS // len(lows)):
            known = squares(seen)
            return lambda rows: known.take(lines[rows], axis=0)
    return lambda rows: squares(values[rows])


def _table_term(scale: TableScale, count: int, value: Value, array: Array, books: Books) -> Term:
    labels, lines = books.by_distinct(lambda row: row[0], [(value, array)])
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
