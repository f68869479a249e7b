"""Reads a column of text as numbers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import polars as pl

from ruleengine.data.numbers import CURRENCY, OTHER_MARK, TWO_WAYS, grouping_pattern, number_pattern

_KEYBOARD_FORMS = dict(zip("−０１２３４５６７８９．，－", "-0123456789.,-", strict=True))


def read_numbers(texts: pl.Series, decimal: Callable[[], str], *, only_points: bool = False) -> pl.Series:
    """Null where a cell is no number. `decimal` is asked only if some cell can be read in two ways.

    `only_points` promises that it would answer with a point.
    """
    pointed = texts
    if not only_points and texts.str.contains(",", literal=True).any():
        pointed = texts.str.replace(",", ".", literal=True)
    numbers = _floats(pointed)
    hard = pl.Series(dtype=pl.UInt32) if only_points else _two_ways(texts, numbers)
    if numbers.null_count() > texts.null_count():
        hard = pl.concat([hard, (numbers.is_null() & texts.is_not_null()).arg_true()]).sort()
    if not len(hard):
        return numbers
    bare, percent = bare_numbers(texts.gather(hard))
    preferred = decimal() if bare.str.contains(TWO_WAYS).any() else "."
    digits = _digits(bare, preferred).fill_null(_digits(bare, OTHER_MARK[preferred]))
    # Moving the point in the text keeps 7.1% exactly 0.071.
    return numbers.scatter(hard, _floats((digits + "e-2").zip_with(percent, digits)))


def _two_ways(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The rows of cells like `1.250`. Their length beside their value rules out most cells cheaply."""
    size = np.abs(numbers.to_numpy())
    beyond_point = texts.str.len_bytes().to_numpy() - (size >= 10) - (size >= 100)
    rows = pl.Series(
        np.flatnonzero((size >= 1) & (size < 1000) & (beyond_point >= 5) & (beyond_point <= 6)),
        dtype=pl.UInt32,
    )
    return rows.filter(texts.gather(rows).str.contains(TWO_WAYS)) if len(rows) else rows


def bare_numbers(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Cells without spaces around them or signs of currency and percent; and which were percentages."""
    bare = texts.str.replace_many(_KEYBOARD_FORMS).str.strip_chars().str.replace(CURRENCY, "${1}")
    return bare.str.strip_suffix("%").str.strip_chars_end(), bare.str.ends_with("%")


def _digits(bare: pl.Series, decimal: str) -> pl.Series:
    cell = pl.first()
    digits = cell.str.replace_all(grouping_pattern(decimal), "").str.replace(",", ".", literal=True)
    return (
        bare.to_frame().select(pl.when(cell.str.contains(number_pattern(decimal))).then(digits)).to_series()
    )


def _floats(texts: pl.Series) -> pl.Series:
    return texts.cast(pl.Float64, strict=False)
