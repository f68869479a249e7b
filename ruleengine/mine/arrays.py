"""Array types and small array helpers that the miners share."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.jit import inner_kernel
from ruleengine.threads import thread_count

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Less work than this, in steps of about a nanosecond, is not worth a thread.
_STEPS_PER_JOB = 3_000_000


@inner_kernel
def popcount(word: int) -> int:
    """The bits set in 64. LLVM knows this sequence, and compiles it to one instruction."""
    word = int(word)
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F
    return ((word * 0x0101010101010101) >> 56) & 0xFF


def offsets_of(sizes: NDArray[Any]) -> Longs:
    """Where each of some consecutive runs starts, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def thread_parts(size: int, steps: float, per_thread: int = 1) -> list[slice]:
    """`range(size)` cut into as many equal parts as a job of `steps` can keep threads busy with."""
    if size < 2 or steps < 2 * _STEPS_PER_JOB:
        return [slice(0, size)]
    return equal_parts(size, min(thread_count() * per_thread, int(steps / _STEPS_PER_JOB)))


def equal_parts(size: int, most: int) -> list[slice]:
    parts = max(1, min(size, most))
    return [slice(*ends) for ends in pairwise(size * part // parts for part in range(parts + 1))]
