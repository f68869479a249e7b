"""Gives the parts of a column one type, which is text where nothing narrower holds them all."""

from __future__ import annotations

import polars as pl

from ruleengine.data.cells import LIST_SEPARATOR, cell_text


def as_text(series: pl.Series) -> pl.Series:
    """Each cell as `cell_text` spells it."""
    dtype = series.dtype
    if dtype.is_float():
        return series.cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Datetime:
        return series.cast(pl.String).str.replace(r"\.0+$", "").str.strip_suffix(" 00:00:00")
    if isinstance(dtype, pl.List) and (dtype.inner == pl.String or dtype.inner.is_integer()):
        return series.cast(pl.List(pl.String)).list.join(LIST_SEPARATOR).replace("", None)
    if dtype.is_nested() or dtype in (pl.Object, pl.Duration, pl.Binary):
        texts = [None if cell is None else cell_text(cell) for cell in series.to_list()]
        return pl.Series(series.name, texts, pl.String)
    return series.cast(pl.String)


def common_type(first: pl.DataType, second: pl.DataType) -> pl.DataType:
    """The type of a column that has these types in two of its chunks."""
    types = {first, second} - {pl.Null()}
    if len(types) < 2:
        return types.pop() if types else first
    if (
        isinstance(first, pl.List)
        and isinstance(second, pl.List)
        and first.inner == pl.Struct == second.inner
    ):
        ours, theirs = (each.inner.to_schema() for each in (first, second))  # type: ignore[union-attr]
        fields = {
            name: common_type(ours.get(name, dtype), dtype) for name, dtype in {**ours, **theirs}.items()
        }
        return pl.List(pl.Struct(fields))
    if pl.List(pl.String) in types:
        return pl.List(pl.String)
    return pl.Float64() if all(dtype.is_numeric() for dtype in types) else pl.String()


def cast_to(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A chunk of a column in the column's `common_type`."""
    if cells.dtype == dtype:
        return cells
    if cells.dtype == pl.Null or dtype.is_numeric() or getattr(dtype, "inner", None) == pl.Struct:
        return cells.cast(dtype)
    texts = as_text(cells)
    if dtype == pl.String:
        return texts
    return pl.Series(cells.name, [[text] if text else None for text in texts.to_list()], dtype)
