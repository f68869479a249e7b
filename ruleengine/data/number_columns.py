"""Reads a column of text as numbers."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from ruleengine.data.numbers import CURRENCY, OTHER_MARK, TWO_WAYS, grouping_pattern, number_pattern

_KEYBOARD_FORMS = dict(zip("−０１２３４５６７８９．，－", "-0123456789.,-", strict=True))


def read_numbers(texts: pl.Series, decimal: Callable[[], str]) -> pl.Series:
    """Null where a cell is no number. `decimal` is asked only if some cell can be read in two ways."""
    numbers = _floats(texts.str.replace(",", ".", literal=True))
    hard = ((numbers.is_null() & texts.is_not_null()) | texts.str.contains(TWO_WAYS)).arg_true()
    if not len(hard):
        return numbers
    bare, percent = bare_numbers(texts.gather(hard))
    preferred = decimal() if bare.str.contains(TWO_WAYS).any() else "."
    digits = _digits(bare, preferred).fill_null(_digits(bare, OTHER_MARK[preferred]))
    # Moving the point in the text keeps 7.1% exactly 0.071.
    return numbers.scatter(hard, _floats((digits + "e-2").zip_with(percent, digits)))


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
