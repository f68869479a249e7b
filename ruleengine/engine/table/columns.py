"""A table's columns as the cells of a plan's slots.

Arrays check what they can. Each distinct value that they cannot pass goes through the conversion of single
values, so a table and a record agree on every input.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ruleengine.engine.conversion import apparent_kind, convert
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.chunk import Cells, Codebook
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute

SAMPLED_ROWS = 2000
ROWS_AT_ONCE = 1 << 17
_SEED = secrets.randbits(63)
# Some rows, and the fault in any one of them.
Faults = tuple[Array, Callable[[int], RuleError]]


def read_column(
    series: pl.Series, attribute: Attribute, labels: list[Any], basket: bool
) -> tuple[Cells, Faults]:
    """`labels` start the column's book, so that the codes which the rules mention are fixed."""
    if attribute.numeric:
        values, doubtful = _as_numbers(series, attribute)
        if not len(doubtful):
            return Cells(values, None), (doubtful, _never)
        codes, converted, (places, fault) = _convert_distinct(series.gather(doubtful), attribute)
        values = values.copy()
        values[doubtful] = np.array(converted, float).take(codes)
        return Cells(values, None), (doubtful[places], lambda row: fault(int(np.searchsorted(doubtful, row))))
    codes, converted, faults = _convert_distinct(series, attribute)
    book = Codebook(labels)
    recoded = [book.code((value or None) if basket else value) for value in converted]
    return Cells(_looked_up(np.array(recoded, np.min_scalar_type(len(book.labels))), codes), book), faults


def _looked_up(table: Array, places: Array) -> Array:
    if table.itemsize == places.itemsize == 1:
        # NumPy would first widen every place to eight bytes.
        return np.frombuffer(places.tobytes().translate(table.tobytes().ljust(256)), np.uint8)
    return table.take(places)


def apparent_kinds(series: pl.Series) -> set[Kind | None]:
    values = series.drop_nulls()
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return {apparent_kind(values.min()), apparent_kind(values.max())}
    return set(map(apparent_kind, _factorize(values)[1]))


def _never(row: int) -> RuleError:
    raise AssertionError


def _as_numbers(series: pl.Series, attribute: Attribute) -> tuple[Array, Array]:
    """The column as floats, and the rows that need a closer look."""
    dtype = series.dtype
    if attribute.kind is Kind.DATE and dtype in (pl.Date, pl.Datetime):
        values = series.dt.date().to_physical().cast(pl.Float64).to_numpy()
    elif attribute.kind is Kind.NUMBER and (dtype.is_float() or dtype.is_integer() or dtype == pl.String):
        values = series.cast(pl.Float64, strict=False).to_numpy()
    else:
        return np.empty(len(series)), np.arange(len(series))
    low, high = attribute.bounds or (-np.inf, np.inf)
    # From 2^53 on, a whole number may have lost digits on its way to a float.
    limit = np.finfo(float).max if dtype.is_float() else 2.0**53 - 1
    low, high = max(low, -limit), min(high, limit)
    if (
        not (attribute.whole or attribute.closed)
        and low <= values.min(initial=high) <= values.max(initial=low) <= high
    ):
        return values, np.empty(0, np.intp)
    passes = (values >= low) & (values <= high)
    if attribute.whole and not dtype.is_integer():
        passes &= np.floor(values) == values
    if attribute.closed:
        passes &= np.isin(values, attribute.listed)
    if series.has_nulls() and not attribute.required:
        passes |= series.is_null().to_numpy()
    return values, np.empty(0, np.intp) if passes.all() else np.flatnonzero(~passes)


def _convert_distinct(series: pl.Series, attribute: Attribute) -> tuple[Array, list[Any], Faults]:
    codes, distinct = _factorize(series)
    converted: list[Any] = []
    errors: dict[int, RuleError] = {}
    for code, value in enumerate(distinct):
        try:
            converted.append(convert(attribute, value))
        except RuleError as error:
            converted.append(None)
            errors[code] = error
    rows = np.flatnonzero(np.isin(codes, list(errors))) if errors else np.empty(0, np.intp)
    return codes, converted, (rows, lambda row: errors[int(codes[row])])


def _factorize(series: pl.Series) -> tuple[Array, list[Any]]:
    """Each row's place among some values that include the column's distinct ones."""
    if series.dtype == pl.Categorical:
        series = series.cast(pl.String)
    if series.dtype == pl.String and len(series):
        return _factorize_text(series)
    if isinstance(series.dtype, pl.Enum):
        return _enum_codes(series), [*series.dtype.categories, None]
    if series.dtype in (pl.Boolean, pl.Null):
        return series.cast(pl.UInt8).fill_null(2).to_numpy(), [False, True, None]
    if series.dtype.is_nested() or not len(series):
        return np.arange(len(series)), series.to_list()
    distinct = series.drop_nulls().unique()
    places = pl.int_range(len(distinct), eager=True)
    return series.replace_strict(distinct, places, default=len(distinct)).to_numpy(), [*distinct, None]


def _enum_codes(series: pl.Series) -> Array:
    assert isinstance(series.dtype, pl.Enum)
    codes = series.to_physical()
    return (
        codes.cast(pl.UInt32).fill_null(len(series.dtype.categories)) if codes.has_nulls() else codes
    ).to_numpy()


def _factorize_text(series: pl.Series) -> tuple[Array, list[Any]]:
    """A sample usually holds every value, and cells are matched with it by hash, far sooner than by text.

    The hash has 64 bits and a secret seed, so another text passes for a known one once in 10^19.
    """
    known = series.gather_every(1 + len(series) // SAMPLED_ROWS).unique(maintain_order=True)
    shift = 64 - min(20, 2 * len(known).bit_length() + 4)
    known_hashes = known.hash(_SEED).to_numpy()
    places = np.zeros(1 << (64 - shift), np.min_scalar_type(len(known)))
    places[known_hashes >> shift] = np.arange(len(known))
    expected = known_hashes.take(places)
    codes, missed = np.empty(len(series), places.dtype), [np.empty(0, np.intp)]
    every_hash = series.hash(_SEED).to_numpy()
    for start in range(0, len(series), ROWS_AT_ONCE):
        hashes = every_hash[start : start + ROWS_AT_ONCE]
        buckets = (hashes >> shift).view(np.intp)
        codes[start : start + len(hashes)] = places.take(buckets)
        missed.append(start + np.flatnonzero(expected.take(buckets) != hashes))
    distinct, rest = known.to_list(), np.concatenate(missed)
    if len(rest):
        others = series.gather(rest)
        fresh = others.drop_nulls().unique(maintain_order=True)
        codes = codes.astype(np.uint32)
        codes[rest] = _enum_codes(others.cast(pl.Enum(fresh))).astype(np.uint32) + len(distinct)
        distinct += [*fresh, None]
    return codes, distinct
