"""The primitives of arithmetic over arrays, where NaN stands for no value."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np

from ruleengine.language.arithmetic import DECADES, UNITS, Numbers

# By binary exponent: the place among the decades of its least float. At most one decade starts above that.
_PLACES = np.searchsorted(DECADES, (np.arange(2048, dtype=np.int64) << 52).view(np.float64), "right")
_NEXT_DECADE, _UNITS = np.array([*DECADES, np.inf]).take(_PLACES), np.array([*UNITS, 1.0])
_UNIT_PAIRS = np.column_stack([_UNITS.take(_PLACES), _UNITS.take(_PLACES + 1)]).ravel()
# With fewer, threads would spend their time handing the GIL to each other.
ROWS_IN_THE_CACHE = 1 << 16
_LARGEST_EXPONENT = 709.782712893384


def _unit(scale: Any) -> Any:
    scale = np.asarray(scale, np.float64)
    # Where all are of one order of magnitude, as in `1 + rate`, one unit serves them.
    low, high = (scale.min(), scale.max()) if scale.size > 1 else (math.nan, math.nan)
    if low <= high and (decade := bisect_right(DECADES, low)) == bisect_right(DECADES, high):
        return UNITS[decade]
    place = scale.view(np.int64) >> 52
    above = scale >= _NEXT_DECADE.take(place, mode="clip")
    place += place
    place += above
    return _UNIT_PAIRS.take(place, mode="clip")


def _finite(values: Any) -> Any:
    return values + (values - values)


def _power(base: Any, exponent: Any) -> Any:
    # Unlike np.power this is the C library's pow, as for one record. That gives 1 for NaN ^ 0.
    return _finite(np.float_power(base, exponent)) + (base - base) + (exponent - exponent)


def _each(function: Callable[[float], float], values: Any, defined: Any) -> Any:
    """NumPy's own `exp` and `log` can differ from a record's in the last bit."""
    values = np.where(defined, values, np.nan)
    return np.fromiter(map(function, values.ravel().tolist()), float, values.size).reshape(values.shape)


def in_stretches(formula: Callable[[list[Any]], Any], operands: list[Any], count: int) -> Any:
    """Each step of a long formula then finds the one before it in the processor's cache."""
    values = np.empty(count)
    for at in range(0, count, ROWS_IN_THE_CACHE):
        span = slice(at, at + ROWS_IN_THE_CACHE)
        values[span] = formula([each[span] if each.ndim else each for each in operands])
    return values


ARRAYS = Numbers(
    np.floor, np.rint, np.sqrt, _power, np.minimum, np.maximum, np.where, _unit, _finite,
    exp=lambda values: _each(math.exp, values, values <= _LARGEST_EXPONENT),
    ln=lambda values: _each(math.log, values, values > 0),
)  # fmt: skip
