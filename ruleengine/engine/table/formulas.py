"""Expressions, and the values that branches conclude, over arrays of rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ruleengine.engine.formulas import compiled
from ruleengine.engine.table.bits import Array, Bits, groups, pack
from ruleengine.engine.table.chunk import Chunk, Codebook, present
from ruleengine.engine.table.old import text_key
from ruleengine.language.values import Kind, Tagged
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Branch, Expression, slots_in
from ruleengine.plan.operators import DECADES, RELATIONS, UNITS, Numbers

_DECADES, _UNITS = np.array([*DECADES, np.inf]), np.array([*UNITS, 1.0])
# The place among the decades of the least float with each binary exponent; at most one decade starts above it.
_PLACE_OF_EXPONENT = np.searchsorted(
    DECADES, (np.arange(2048, dtype=np.int64) << 52).view(np.float64), "right"
)
_PLACE_OF_EXPONENT[-1] = len(DECADES)


def _unit(scale: Any) -> Any:
    scale = np.asarray(scale, np.float64)
    place = _PLACE_OF_EXPONENT.take(scale.view(np.int64) >> 52, mode="clip")
    return _UNITS.take(place + (scale >= _DECADES.take(place)))


def _finite(values: Any) -> Any:
    return values + (values - values)


def _power(base: Any, exponent: Any) -> Any:
    # Unlike np.power this is the C library's pow, as for one record. That gives 1 for NaN ^ 0.
    return _finite(np.float_power(base, exponent)) + (base - base) + (exponent - exponent)


ARRAYS = Numbers(np.floor, np.rint, np.sqrt, _power, np.minimum, np.maximum, np.where, _unit, _finite)


def numbers(expression: Expression, chunk: Chunk, rows: Array | slice) -> Any:
    """An expression's value in these rows, NaN where it cannot be worked out; one float if it is constant."""
    columns = {slot: chunk.cells[slot].values[rows] for slot in slots_in(expression)}
    return compiled(ARRAYS, expression, np.float64)(columns)


def compared(test: model.Compare, chunk: Chunk, rows: Array, shared: bool) -> tuple[Array, Array]:
    """The rows where a test that fits no index holds, and those in doubt. Other tests use a `shared` left side."""
    if test.kind in (Kind.NUMBER, Kind.DATE):
        if shared and test.left not in chunk.worked_out:
            chunk.worked_out[test.left] = np.broadcast_to(numbers(test.left, chunk, slice(None)), chunk.rows)
        left = chunk.worked_out[test.left][rows] if shared else numbers(test.left, chunk, rows)
        right = numbers(test.right, chunk, rows)
        lacking = np.broadcast_to(np.isnan(left) | np.isnan(right), len(rows))
    else:
        left, right = (_keys(side, test, chunk, rows) for side in (test.left, test.right))
        lacking = np.zeros(len(rows), bool)
        for slot in slots_in(test):
            lacking |= chunk.cells[slot].values[rows] == 0
    holds = RELATIONS[test.relation](left, right) & ~lacking
    doubtful = np.flatnonzero(lacking)
    for slot in slots_in(test) if len(doubtful) else ():
        cells, own = chunk.cells[slot], rows[doubtful]
        known = present(cells.values[own])
        doubtful = doubtful[known if cells.pending is None else known | cells.pending[own]]
    return rows[holds], rows[doubtful]


def _keys(side: Expression, test: model.Compare, chunk: Chunk, rows: Array) -> Any:
    key: Any = text_key(test, chunk.plan.slots) if test.kind is Kind.TEXT else bool
    if isinstance(side, model.Constant):
        return key(side.value)
    assert isinstance(side, model.Read)
    cells = chunk.cells[side.slot]
    assert cells.book
    return cells.book.mapped(test, key, object).take(cells.values[rows])


def constant_of(branch: Branch, attribute: Attribute) -> Any:
    """A constant conclusion as its slot holds it, or None."""
    return (
        _as_held(branch, attribute, branch.value.value) if isinstance(branch.value, model.Constant) else None
    )


def _as_held(branch: Branch, attribute: Attribute, value: Any) -> Any:
    if value is None or value != value:
        return None
    if branch.kind is Kind.TEXT:
        return attribute.vocabulary.spell(value)
    return Tagged(branch.kind, value) if attribute.kind is None and branch.kind is not Kind.NUMBER else value


class Conclusions:
    """The values of some branches of one attribute. A place past the last branch stands for none."""

    def __init__(self, branches: Sequence[Branch], attribute: Attribute, book: Codebook | None) -> None:
        self.branches, self._attribute = branches, attribute
        constants = [constant_of(branch, attribute) for branch in branches] + [None]
        self.computed = np.array([constant is None for constant in constants[:-1]] + [False])
        self._computed_places: list[int] = np.flatnonzero(self.computed).tolist()
        # Every book that these values go into starts with the same labels, so the codes of constants are fixed.
        book = Codebook() if attribute.is_list else book
        self.labels = book.labels if book else []
        narrow = (
            np.min_scalar_type(len(self.labels) + len(constants)) if not self.computed.any() else np.int32
        )
        self.constants = (
            np.array([*map(book.code, constants)], narrow) if book else np.array(constants, float)
        )

    def of(self, chosen: Array, rows: Array | None, chunk: Chunk, book: Codebook | None) -> Array:
        """The value of each chosen branch in the row beside it; with no `rows`, there is one choice per row."""
        values = self.constants.take(chosen)
        for place, where in groups(chosen, self._computed_places):
            values[where] = self._work_out(
                self.branches[place], where if rows is None else rows[where], chunk, book
            )
        return values

    def _work_out(self, branch: Branch, rows: Array, chunk: Chunk, book: Codebook | None) -> Any:
        values = numbers(branch.value, chunk, rows)
        if book is None:
            return values
        source = chunk.cells[branch.value.slot].book if isinstance(branch.value, model.Read) else None
        return book.encode(
            np.broadcast_to(values, len(rows)),
            lambda value: _as_held(branch, self._attribute, source.labels[value] if source else value),
        )

    def blame(self, chunk: Chunk, blockers: Bits, holds: Bits) -> None:
        """Notes what keeps the values of the branches that block a decision from being worked out."""
        for place in self._computed_places:
            branch, unexplained = self.branches[place], blockers[place] & holds[place]
            if not blockers[place].any():
                continue
            for slot in slots_in(branch.value):
                unexplained &= ~chunk.blame_slot(slot, blockers[place])
            if unexplained.any() and branch.kind in (Kind.NUMBER, Kind.DATE):
                values = np.broadcast_to(numbers(branch.value, chunk, slice(None)), chunk.rows)
                chunk.note_missing(branch.name, unexplained & pack(np.isnan(values)))
