"""Applies a function to a column by calling it only for distinct values."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from ruleengine.engine.table.bits import Array

SAMPLED_ROWS = 2000
ROWS_AT_ONCE = 1 << 17
MOST_BUCKET_BITS = 17
MOST_TABLES = 6
_SEED = secrets.randbits(63)

# Gives a small whole number for a value. It may be asked more than once, or about an unused category.
Numbering = Callable[[Any], int]


def numbered(series: pl.Series, number: Numbering) -> Array:
    """The number of each row's value."""
    if series.dtype == pl.Categorical:
        series = series.cast(pl.String)
    if series.dtype == pl.String and len(series):
        return _by_hash(series, number)
    if series.dtype.is_nested() or series.dtype in (pl.Null, pl.Object) or not len(series):
        return _numbers(series.to_list(), number)
    return _by_value(series, number)


def _numbers(values: Iterable[Any], number: Numbering) -> Array:
    numbers = [*map(number, values)]
    return np.array(numbers, np.min_scalar_type(max(numbers, default=0)))


def _by_value(series: pl.Series, number: Numbering) -> Array:
    if series.dtype == pl.Boolean:
        values, places = [False, True], series.cast(pl.UInt8)
    elif isinstance(series.dtype, pl.Enum):
        values, places = series.dtype.categories.to_list(), series.to_physical()
    else:
        distinct = series.drop_nulls().unique(maintain_order=True)
        values = distinct.to_list()
        places = series.replace_strict(distinct, pl.int_range(len(values), eager=True), default=None)
    if series.has_nulls():
        places = places.cast(pl.UInt32).fill_null(len(values))
    return _numbers([*values, *[None] * series.has_nulls()], number).take(places.to_numpy())


def _by_hash(series: pl.Series, number: Numbering) -> Array:
    """A sample usually holds every text, and cells are matched with it by hash, far sooner than by text.

    A bucket holds a known hash XOR its number, so XOR with a cell's hash leaves just the number if they match.
    The seed is secret, and with a few hundred values another text passes for a known one once in 10^16.
    """
    every_hash, stride = series.hash(_SEED).to_numpy(), 1 + len(series) // SAMPLED_ROWS
    known_hashes, firsts = np.unique(every_hash[::stride], return_index=True)
    # In the order of the rows, so that no number depends on the seed.
    order = firsts.argsort()
    known_hashes, known_numbers = (
        known_hashes[order],
        _numbers(series[firsts[order] * stride].to_list(), number),
    )
    bits, highest = min(MOST_BUCKET_BITS, 2 * len(order).bit_length() + 4), known_numbers.max()
    shift = np.uint64(64 - bits)
    # An empty bucket differs from each of its hashes in the top bit.
    buckets = ~(np.arange(1 << bits, dtype=np.uint64) << shift)
    buckets[known_hashes >> shift] = known_hashes ^ known_numbers
    numbers, missed = np.empty(len(series), known_numbers.dtype), []
    for start in range(0, len(series), ROWS_AT_ONCE):
        hashes = every_hash[start : start + ROWS_AT_ONCE]
        found = buckets.take((hashes >> shift).view(np.intp), mode="wrap")
        found ^= hashes
        numbers[start : start + len(found)] = found
        if found.max() > highest:
            missed.append(start + np.flatnonzero(found > highest))
    if missed:
        rest = np.concatenate(missed)
        others = _by_value(series.gather(rest), number)
        numbers = numbers.astype(np.promote_types(numbers.dtype, others.dtype))
        numbers[rest] = others
    return numbers


class KnownTexts:
    """Finds cells among many texts by their hashes, which are seeded as above."""

    def __init__(self, texts: list[str | None]) -> None:
        self._hashes = pl.Series(texts, dtype=pl.String).hash(_SEED).to_numpy()
        # Texts that lose their bucket go to a further table, which takes other bits of the hash.
        self._tables: list[Array] = []
        left = np.arange(1, len(texts))
        while len(left) and len(self._tables) < MOST_TABLES:
            table = np.zeros(2 << len(left).bit_length(), np.int32)
            buckets = self._buckets(self._hashes[left], table, len(self._tables))
            table[buckets] = left
            self._tables.append(table)
            left = left[table[buckets] != left]

    @staticmethod
    def _buckets(hashes: Array, table: Array, turn: int) -> Array:
        return (hashes >> np.uint64(8 * turn)).view(np.intp) & (len(table) - 1)

    def places(self, cells: pl.Series) -> Array:
        """Each cell's place among the texts; 0 if it is not there, and for a rare few that are."""
        hashes, places, left = (
            cells.hash(_SEED).to_numpy(),
            np.zeros(len(cells), np.int32),
            np.arange(len(cells)),
        )
        for turn, table in enumerate(self._tables):
            found = table.take(self._buckets(hashes, table, turn))
            missed = np.flatnonzero(self._hashes.take(found) != hashes)
            found[missed] = 0
            places[left] = found
            left, hashes = left[missed], hashes[missed]
        return places
