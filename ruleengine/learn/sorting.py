"""A stable sort for kernels. Numba takes several times as long to compile its own."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import kernel


@kernel
def stable_order(keys: NDArray[np.float64]) -> NDArray[np.int64]:
    """The positions of the keys from least to greatest, by merging runs of doubling width."""
    count, width = len(keys), 1
    order, merged = np.empty(count, np.int64), np.empty(count, np.int64)
    for position in range(count):
        order[position] = position
    while width < count:
        left = right = middle = end = 0
        for place in range(count):
            if place == end:
                middle, end = min(place + width, count), min(place + 2 * width, count)
                left, right = place, middle
            if right == end or (left < middle and keys[order[left]] <= keys[order[right]]):
                merged[place], left = order[left], left + 1
            else:
                merged[place], right = order[right], right + 1
        order, merged, width = merged, order, 2 * width
    return order
