"""Sets of rows as bitmaps: 64 rows to a word, and one line of words per set."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bits = NDArray[np.uint64]


def pack(flags: Array) -> Bits:
    packed = np.packbits(flags, axis=-1, bitorder="little")
    if spare := -packed.shape[-1] % 8:
        packed = np.concatenate([packed, np.zeros((*packed.shape[:-1], spare), np.uint8)], axis=-1)
    return packed.view(np.uint64)


def unpack(bits: Bits, rows: int) -> Array:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=rows, bitorder="little").view(bool)


def pack_rows(chosen: Array, rows: int) -> Bits:
    flags = np.zeros(rows, bool)
    flags[chosen] = True
    return pack(flags)


def union(lines: Bits) -> Bits:
    joined: Bits = np.bitwise_or.reduce(lines, axis=0)
    return joined


def pairs(lines: Bits, rows: int) -> tuple[Array, Array]:
    """Each line and row whose bit is set, by line and then by row."""
    return np.divmod(np.flatnonzero(unpack(lines, rows)), rows)


def first_line(lines: Bits, rows: int) -> Array:
    """For each row, the first line that has it, or the number of lines if none does.

    Neighbouring lines play a knockout; each round settles one more binary digit of the winner's number.
    """
    count = len(lines)
    present, digits = lines, np.empty((0, *lines.shape), np.uint64)
    while len(present) > 1:
        half = len(present) // 2
        later_wins = present[1::2] & ~present[0 : 2 * half : 2]
        merged = np.empty((len(digits) + 1, len(present) - half, lines.shape[1]), np.uint64)
        merged[:-1] = digits[:, 0::2]
        merged[:-1, :half] |= digits[:, 1::2] & later_wins
        merged[-1, :half], merged[-1, half:] = later_wins, 0
        present, digits = present[0::2].copy(), merged
        present[:half] |= later_wins
    kind = np.min_scalar_type(count).type
    numbers = ~unpack(union(present), rows) * kind(count)
    for position, digit in enumerate(digits):
        numbers += unpack(digit[0], rows) * kind(1 << position)
    return numbers.astype(np.intp)


def groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct key, which is a small whole number, and where it stands."""
    counts = np.bincount(keys)
    # NumPy sorts narrow integers by radix.
    order = np.argsort(keys.astype(np.min_scalar_type(len(counts))), kind="stable")
    ends = np.cumsum(counts)
    for key in np.flatnonzero(counts).tolist():
        yield key, order[ends[key] - counts[key] : ends[key]]
