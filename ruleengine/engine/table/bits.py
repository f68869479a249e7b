"""Sets of rows as bitmaps: 64 rows to a word, and one line of words per set."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bits = NDArray[np.uint64]
# To find more keys than this, sorting is quicker than a pass for each.
MOST_KEYS_SOUGHT = 12
OCTETS_AT_ONCE = 1 << 19
_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)


def pack(flags: Array) -> Bits:
    packed = np.packbits(flags, axis=-1, bitorder="little")
    if spare := -packed.shape[-1] % 8:
        padded = np.zeros((*packed.shape[:-1], packed.shape[-1] + spare), np.uint8)
        padded[..., :-spare] = packed
        return padded.view(np.uint64)
    return packed.view(np.uint64)


def unpack(bits: Bits, rows: int) -> Array:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=rows, bitorder="little").view(bool)


def pack_rows(chosen: Array, rows: int) -> Bits:
    if len(chosen) < rows >> 9:
        bits = np.zeros(-(-rows // 64), np.uint64)
        np.bitwise_or.at(bits, chosen >> 6, _BIT.take(chosen & 63))
        return bits
    flags = np.zeros(rows, bool)
    flags[chosen] = True
    return pack(flags)


def union(lines: Bits) -> Bits:
    joined: Bits = np.bitwise_or.reduce(lines, axis=0)
    return joined


def all_rows(rows: int) -> Bits:
    bits = np.full(-(-rows // 64), ~np.uint64(0))
    bits[-1:] >>= np.uint64(-rows % 64)
    return bits


def rows_in(bits: Bits, rows: int) -> Array:
    return unpack(bits, rows).nonzero()[0]


def pairs(lines: Bits) -> Iterator[tuple[Array, Array]]:
    """In batches, each line and row whose bit is set, by line and then by row."""
    octets = lines.view(np.uint8).ravel()
    for start in range(0, len(octets), OCTETS_AT_ONCE):
        some = octets[start : start + OCTETS_AT_ONCE]
        if len(used := np.flatnonzero(some != 0)):
            found = np.flatnonzero(np.unpackbits(some.take(used), bitorder="little").view(bool))
            yield np.divmod((used.take(found >> 3) + start) * 8 + (found & 7), 64 * lines.shape[1])


def first_line(lines: Bits, rows: int) -> Array:
    """For each row, the first line that has it, or the number of lines if none does.

    It finds the first band of lines that has the row, and then the first line within that band.
    """
    count, width = len(lines), 1 << (len(lines).bit_length() + 1) // 2
    bands = np.empty((count // width + 1, lines.shape[1]), np.uint64)
    within = np.zeros((width, lines.shape[1]), np.uint64)
    left = np.full(lines.shape[1], ~np.uint64(0))
    for band, own in enumerate(bands):
        some = lines[band * width : (band + 1) * width]
        np.bitwise_and(union(some), left, out=own)
        left ^= own
        within[: len(some)] |= some & own
    bands[-1] |= left
    within[count % width] |= left
    left[:] = ~np.uint64(0)
    for own in within:
        own &= left
        left ^= own
    numbers = np.zeros(rows, np.min_scalar_type(count))
    for exclusive in (bands, within):
        for digit in reversed(range((len(exclusive) - 1).bit_length())):
            numbers += numbers
            numbers += unpack(union(exclusive[np.arange(len(exclusive)) >> digit & 1 == 1]), rows).view(
                np.uint8
            )
    return numbers


def groups(keys: Array, wanted: Sequence[int] | None = None) -> Iterator[tuple[int, Array]]:
    """Each distinct key, which is a small whole number, with its positions; if there are `wanted` keys, only those."""
    if not len(keys):
        return
    if wanted is not None and len(wanted) <= MOST_KEYS_SOUGHT:
        yield from ((key, where) for key in wanted if len(where := np.flatnonzero(keys == key)))
        return
    counts = np.bincount(keys)
    # NumPy sorts narrow integers by radix.
    order = np.argsort(keys.astype(np.min_scalar_type(len(counts))), kind="stable")
    ends, found = np.cumsum(counts), np.flatnonzero(counts)
    for key in (found if wanted is None else np.intersect1d(found, wanted)).tolist():
        yield key, order[ends[key] - counts[key] : ends[key]]
