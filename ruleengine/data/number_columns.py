"""Reads a column of text as numbers: `numbers.number_digits` for many cells at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import polars as pl

from ruleengine.data.numbers import (
    CURRENCY,
    KEYBOARD_FORMS,
    OTHER_MARK,
    TWO_WAYS,
    grouping_pattern,
    number_pattern,
)

_MAY_BE_A_NUMBER = r"^[^\p{L}]*\d(?:[^\p{L}]|[eE])*$"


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
        unread = (numbers.is_null() & texts.is_not_null()).arg_true()
        hard = pl.concat([hard, unread.filter(texts.gather(unread).str.contains(_MAY_BE_A_NUMBER))]).sort()
    if not len(hard):
        return numbers
    bare, percent = bare_numbers(texts.gather(hard))
    preferred = decimal() if bare.str.contains(TWO_WAYS).any() else "."
    digits = _digits(bare, preferred).fill_null(_digits(bare, OTHER_MARK[preferred]))
    # Moving the point in the text keeps 7.1% exactly 0.071.
    return numbers.scatter(hard, _floats((digits + "e-2").zip_with(percent, digits)))


def numbers_and_two_ways(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The numbers under a decimal point, and the rows that a decimal comma would read otherwise."""
    asked = []

    def point() -> str:
        asked.append(True)
        return "."

    numbers = read_numbers(texts, point)
    if not asked:
        return numbers, pl.Series(dtype=pl.UInt32)
    rows = texts.str.contains(r"[.,．，]\d{3}(?:\D|$)").arg_true()
    return numbers, rows.filter(bare_numbers(texts.gather(rows))[0].str.contains(TWO_WAYS))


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
    bare = texts.str.replace_many(KEYBOARD_FORMS).str.strip_chars().str.replace(CURRENCY, "${1}")
    return bare.str.strip_suffix("%").str.strip_chars_end(), bare.str.ends_with("%")


def _digits(bare: pl.Series, decimal: str) -> pl.Series:
    cell = pl.first()
    digits = cell.str.replace_all(grouping_pattern(decimal), "").str.replace(",", ".", literal=True)
    return (
        bare.to_frame().select(pl.when(cell.str.contains(number_pattern(decimal))).then(digits)).to_series()
    )


def _floats(texts: pl.Series) -> pl.Series:
    return texts.cast(pl.Float64, strict=False)
