"""What a distance learns about each attribute from the training rows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import equal_frequency_cuts, interval_codes
from ruleengine.data.identifiers import is_identifier, is_serial_number
from ruleengine.data.table import Column, Table
from ruleengine.distance.terms import Floats, Integers

# Where classes are needed, a numeric target is cut into bands with equally many rows.
BAND_NAMES = ("band 1", "band 2", "band 3", "band 4", "band 5")
_FEW_VALUES = 20
_ROWS_FOR_A_SHARE = 3


def known_values(column: Column) -> Floats:
    absent = column.missing
    return column.values[~absent] if absent.any() else column.values


def extent(column: Column) -> tuple[float, float]:
    """A numeric column's least and greatest value; zeros if it has none."""
    known = known_values(column)
    return (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)


def deviation(column: Column) -> float:
    """The population deviation, exactly 0 for a constant."""
    low, high = extent(column)
    # Squares of very large or very small numbers would leave the range of a float.
    size = max(abs(low), abs(high))
    return float((known_values(column) / size).std()) * size if high > low else 0.0


def value_count(column: Column) -> int:
    """How many values of a nominal column occur."""
    return int(np.count_nonzero(np.bincount(known_values(column))))


def identifiers(table: Table) -> set[str]:
    """The columns that only name the rows. Row numbers are kept if the table has no other column."""
    named = {column.name for column in table.columns if is_identifier(column)}
    numbered = {column.name for column in table.columns if is_serial_number(column)}
    alone = all(column.name in numbered or column.missing.all() for column in table.columns)
    return named if alone else named | numbered


def has_rare_values(column: Column) -> bool:
    """Whether a nominal column's values have so few rows that their class shares only repeat the labels."""
    return column.nominal and value_count(column) > max(
        _FEW_VALUES, len(known_values(column)) / _ROWS_FOR_A_SHARE
    )


def class_counts(
    codes: NDArray[np.integer], values: int, classes: Integers, weights: Floats | None = None
) -> Floats:
    """Rows by value and class. The last row is for the missing value, whose code is -1."""
    width = int(classes.max()) + 1
    cells = np.where(codes < 0, values, codes).astype(np.int64) * width + classes
    return np.bincount(cells, weights, (values + 1) * width).reshape(-1, width).astype(np.float64)


def shares_of(counts: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    shares: Floats = counts / np.where(totals > 0, totals, 1)
    return shares


def bands(numbers: Floats) -> Integers:
    """Classes that stand for a numeric target."""
    return interval_codes(numbers, equal_frequency_cuts(numbers, len(BAND_NAMES))).astype(np.int64)
