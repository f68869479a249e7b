"""The one type that holds a column of originals, for formats whose columns each have one."""

from __future__ import annotations

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ruleengine.data.nested import in_lists, null_where
from ruleengine.data.originals import ABSENT, Absent, SheetError, exact_texts

# Records with more keys than this between them are a mapping, which would make a vast and empty table.
_MOST_FIELDS = 1000
_TYPES: dict[frozenset[type], pl.DataType] = {
    frozenset(): pl.Null(),
    frozenset({bool}): pl.Boolean(),
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
    frozenset({str}): pl.String(),
    frozenset({str, SheetError}): pl.String(),
    frozenset({date}): pl.Date(),
    frozenset({datetime}): pl.Datetime("us"),
    frozenset({date, datetime}): pl.Datetime("us"),
    frozenset({time}): pl.Time(),
    frozenset({timedelta}): pl.Duration("us"),
}


class Shape:
    """The Python types in a column, at any depth, gathered chunk by chunk."""

    def __init__(self) -> None:
        self._types: set[type] = set()
        self._largest_integer = 0
        self._only_text = False
        self._items: Shape | None = None
        self._fields: dict[str, Shape] = defaultdict(Shape)

    def add(self, cells: list[Any]) -> None:
        types = set(map(type, cells)) - {type(None), Absent}
        self._types |= types
        if int in types:
            self._largest_integer = max(self._largest_integer, *(abs(n) for n in cells if type(n) is int))
        if datetime in types:
            self._only_text |= any(type(cell) is datetime and cell.tzinfo for cell in cells)
        if list in types:
            self._items = self._items or Shape()
            self._items.add(list(chain.from_iterable(cell for cell in cells if type(cell) is list)))
        if dict in types and not self._only_text:
            by_key = defaultdict(list)
            for key, inner in chain.from_iterable(cell.items() for cell in cells if type(cell) is dict):
                by_key[key].append(inner)
            for key, inners in by_key.items():
                self._fields[key].add(inners)
            self._only_text = len(self._fields) > _MOST_FIELDS

    @property
    def dtype(self) -> pl.DataType | None:
        """None if only text can hold every cell."""
        if self._only_text or self._largest_integer >= (2**53 if float in self._types else 2**63):
            return None
        if self._types == {list}:
            inner = self._items.dtype if self._items else None
            return None if inner is None else pl.List(inner)
        if self._types == {dict}:
            fields = {key: dtype for key, shape in self._fields.items() if (dtype := shape.dtype) is not None}
            return pl.Struct(fields) if fields and len(fields) == len(self._fields) else None
        return _TYPES.get(frozenset(self._types))


def in_type(originals: pl.Series, dtype: pl.DataType | None) -> pl.Series:
    if dtype is None:
        return exact_texts(originals)
    cells = [None if cell is ABSENT else cell for cell in originals.to_list()]
    return _built(cells, dtype).alias(originals.name)


def _built(cells: list[Any], dtype: Any) -> pl.Series:
    """A level at a time, as Polars guesses at what is nested."""
    if not dtype.is_nested() or not cells:
        return pl.Series(cells, dtype=dtype, strict=False)
    if dtype == pl.Struct:
        fields = {
            field.name: _built([cell.get(field.name) if cell else None for cell in cells], field.dtype)
            for field in dtype.fields
        }
        built = pl.DataFrame(fields).to_struct()
    else:
        items = _built(list(chain.from_iterable(filter(None, cells))), dtype.inner)
        built = in_lists(items, np.array([len(cell or ()) for cell in cells], np.intp))
    return null_where(built, pl.Series([cell is None for cell in cells]))


def in_own_type(originals: pl.Series) -> pl.Series:
    shape = Shape()
    shape.add(originals.to_list())
    return in_type(originals, shape.dtype)
