"""Writes imputed values into a column, and leaves its other cells as they were."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.originals import Formatted, objects
from ruleengine.data.table import Table
from ruleengine.distance.terms import Integers
from ruleengine.language.values import Kind, plain_number

if TYPE_CHECKING:
    from ruleengine.data.read import Loaded


def with_cells(cells: pl.Series, rows: Integers, values: pl.Series) -> pl.Series:
    """The values take the cells' type, so a column of integers gets whole numbers."""
    if cells.dtype == pl.Object:
        return _among_originals(cells, rows, values)
    if cells.dtype == pl.Null:
        cells = cells.cast(values.dtype)
    if cells.dtype.is_integer() and values.dtype.is_float():
        values = values.round()
    elif cells.dtype in (pl.String, pl.Enum, pl.Categorical):
        values = as_text(values)
        if isinstance(cells.dtype, pl.Enum) and not values.is_in(cells.dtype.categories.implode()).all():
            cells = cells.cast(pl.String)
    places = pl.int_range(len(cells), eager=True).scatter(
        rows, len(cells) + pl.int_range(len(rows), eager=True)
    )
    return pl.concat(
        [cells, (values if values.dtype == cells.dtype else values.cast(cells.dtype)).alias(cells.name)]
    ).gather(places)


def _among_originals(cells: pl.Series, rows: Integers, values: pl.Series) -> pl.Series:
    """In a workbook, the values take the column's number format."""
    originals = cells.to_list()
    model = next((cell for cell in originals if isinstance(cell, Formatted)), None)
    for row, value in zip(rows, values.to_list(), strict=True):
        plain = plain_number(value) if isinstance(value, float) else value
        originals[row] = model._replace(value=plain) if model and values.dtype != pl.Object else plain
    return objects(cells.name, originals)


def written_with(loaded: Loaded, before: Table, after: Table) -> pl.DataFrame:
    """A file's cells as written, with those that `after` fills spelled as their neighbours are."""
    written = loaded.written
    for old, new in zip(before.columns, after.columns, strict=True):
        rows = np.flatnonzero(old.missing & ~new.missing)
        if not len(rows):
            continue
        cells, values = written[old.name], new.to_polars().gather(rows)
        is_spelled = cells.dtype == pl.String or getattr(cells.dtype, "time_zone", None)
        if old.nominal or (old.kind is Kind.DATE and is_spelled):
            # A date is spelled as the closest one in the column, since its format or zone is not known here.
            known = np.flatnonzero(~old.missing)
            distinct, firsts = np.unique(old.values[known], return_index=True)
            closest = np.searchsorted((distinct[1:] + distinct[:-1]) / 2, new.values[rows])
            values = cells.gather(known[firsts[closest]])
        elif cells.dtype == pl.Object and old.kind is not Kind.DATE:
            values = values if (old.values[~old.missing] % 1).any() else values.round()
        elif cells.dtype == pl.String:
            # Text has no types, so a column of whole numbers stands for one of integers.
            values = as_text(values if (old.values[~old.missing] % 1).any() else values.round())
            values = values.str.replace(".", loaded.dialect.decimal if loaded.dialect else ".", literal=True)
        written = written.with_columns(with_cells(cells, rows, values))
    return written
