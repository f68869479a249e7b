"""Orders rows as a k-d tree would, and cuts them into leaves that vector instructions can scan."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.distance.sketch import Singles
from ruleengine.distance.terms import Integers
from ruleengine.jit import inner_kernel, kernel

# Rows in a leaf, and leaves in a branch.
WIDTH = 64
_SPREAD_SAMPLE = 48


def spatial_order(coordinates: Singles) -> Integers:
    """An order in which each aligned run of `WIDTH` rows, or of `WIDTH` such runs, lies close together."""
    rows, axes = coordinates.shape
    order = np.arange(rows)
    if rows > WIDTH and axes:
        _split_all.sized(rows * (axes + 30))(coordinates, order, np.empty(rows, np.float32))
    return order


def stacked(values: NDArray[Any], padding: float) -> NDArray[Any]:
    """Rows by axes, as blocks by axes by `WIDTH`."""
    whole, rest = divmod(len(values), WIDTH)
    blocks = np.empty((whole + (rest > 0), values.shape[1], WIDTH), values.dtype)
    blocks[:whole] = values[: whole * WIDTH].reshape(whole, WIDTH, values.shape[1]).transpose(0, 2, 1)
    blocks[whole:] = padding
    blocks[whole:, :, :rest] = values[whole * WIDTH :].T
    return blocks


@kernel
def _split_all(coordinates: Singles, order: Integers, keys: Singles) -> None:
    pending = np.empty((128, 2), np.int64)
    pending[0, 0], pending[0, 1] = 0, len(order)
    waiting = 1
    while waiting:
        waiting -= 1
        first, last = pending[waiting, 0], pending[waiting, 1]
        while last - first > WIDTH:
            unit = WIDTH * WIDTH if last - first > WIDTH * WIDTH else WIDTH
            middle = first + (last - first + unit - 1) // unit // 2 * unit
            axis = _widest_axis(coordinates, order, first, last)
            for position in range(first, last):
                key = coordinates[order[position], axis]
                keys[position] = key if key == key else np.inf
            _select(keys, order, first, last, middle)
            pending[waiting, 0], pending[waiting, 1] = middle, last
            waiting += 1
            last = middle


@kernel
def _widest_axis(coordinates: Singles, order: Integers, first: int, last: int) -> int:
    moments = np.zeros((2, coordinates.shape[1]))
    count = 0
    for position in range(first, last, (last - first) // _SPREAD_SAMPLE):
        count += 1
        row = order[position]
        for axis in range(coordinates.shape[1]):
            value: float = np.float64(coordinates[row, axis])
            value = value if value == value else 0.0
            moments[0, axis] += value
            moments[1, axis] += value * value
    widest, most = 0, 0.0
    for axis in range(coordinates.shape[1]):
        spread = moments[1, axis] * count - moments[0, axis] * moments[0, axis]
        if spread > most:
            widest, most = axis, spread
    return widest


@inner_kernel
def _select(keys: Singles, order: Integers, first: int, last: int, middle: int) -> None:
    """Quickselect: no key before `middle` exceeds one from there on."""
    draw = last
    while last - first > 1:
        draw = (draw * 48271 + 1) % 2147483647
        pivot = keys[first + draw % (last - first)]
        split = _partition(keys, order, first, last, pivot, False)
        if split == first:
            split = _partition(keys, order, first, last, pivot, True)
            if split >= middle:
                return
        if split == middle:
            return
        if split < middle:
            first = split
        else:
            last = split


@inner_kernel
def _partition(keys: Singles, order: Integers, first: int, last: int, pivot: float, equal_too: bool) -> int:
    """Swaps on every step, which is quicker than a branch that cannot be predicted."""
    split = first
    for position in range(first, last):
        key, row = keys[position], order[position]
        keys[position], order[position] = keys[split], order[split]
        keys[split], order[split] = key, row
        split += int((key < pivot) | (equal_too & (key == pivot)))
    return split
